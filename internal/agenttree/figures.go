package agenttree

import (
	"cmp"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// Figures is what Derive works out for an agent.
type Figures struct {
	Tally
	// State is StateRunning while the agent's turn is open and the agent or a descendant has been active lately.
	// Otherwise it is the agent's Outcome.
	State string
	// Silent means that the agent's turn is open and not running, and that Codex may be waiting for a person.
	Silent bool
	// Total and TotalCost add the usage of the agent's descendants to its own.
	Total     event.Tokens
	TotalCost Cost
	// UsageUnknown means that a model answered the agent, and no record has any usage. Own and OwnCost are then unknown, not 0.
	UsageUnknown bool
	// Active is the time in the agent's turns. TotalActive is the time in which the agent or any descendant was in a turn.
	Active, TotalActive time.Duration
	// Working is the part of Active in which the agent waited neither for another agent nor for a decision.
	Working time.Duration
	// ApprovalWait is the time in which the agent's calls waited for a decision.
	ApprovalWait time.Duration
}

// SessionFigures is what Derive works out for a session.
type SessionFigures struct {
	// Prices are those at which the session's costs were worked out.
	Prices price.Table
	// Running and Silent tell whether any of the session's agents is running, or silent.
	Running, Silent bool
	// LastSeen is the latest sign of life of an open turn, or zero if there is none.
	LastSeen time.Time
	// Active is the time in which any of the session's agents was in a turn.
	Active time.Duration
	// Tokens and Cost are the sums for the session's agents.
	Tokens event.Tokens
	Cost   Cost
}

// Derive sets the Figures of every agent and session, and the Cost of every step.
// It can be called again, with other prices or at another time. With the zero time, nothing is running.
func (t *Tree) Derive(prices price.Table, now time.Time) {
	for _, session := range t.Sessions {
		session.derive(prices, now)
	}
}

func (s *Session) derive(prices price.Table, now time.Time) {
	s.SessionFigures = SessionFigures{Prices: prices}
	var active periods
	for _, top := range s.Tops {
		topActive, _ := s.deriveAgent(top, now)
		active = append(active, topActive...)
		s.Tokens = s.Tokens.Plus(top.Total)
		s.Cost = s.Cost.Plus(top.TotalCost)
	}
	s.Active = active.merged().length()
}

// deriveAgent sets the Figures of an agent and its descendants.
// It returns when any of them was in a turn, and the time of the last activity of any of them.
func (s *Session) deriveAgent(a *Agent, now time.Time) (active periods, lastSeen time.Time) {
	a.Figures = Figures{State: a.Outcome, Tally: a.folded.clone()}
	a.deriveUsage(s.Prices, s.Partial)
	active = a.deriveTimes()
	lastSeen = a.LastSeen

	a.Total = a.Own
	a.TotalCost = a.OwnCost
	for _, child := range a.Children {
		childActive, childLastSeen := s.deriveAgent(child, now)
		active = append(active, childActive...)
		lastSeen = latest(lastSeen, childLastSeen)
		a.Total = a.Total.Plus(child.Total)
		a.TotalCost = a.TotalCost.Plus(child.TotalCost)
		// A turn of /review calls no model itself, so the reviewer's usage is all that there is.
		if child.Side == event.Review && !child.UsageUnknown {
			a.UsageUnknown = false
		}
	}
	active = active.merged()
	a.TotalActive = active.length()
	if a.lastTurnIsOpen {
		s.noteOpenTurn(a, lastSeen, now)
	}
	return active, lastSeen
}

// deriveUsage adds the agent's steps to its Tally, and sets their costs. In a partial session, every sum is partial.
func (a *Agent) deriveUsage(prices price.Table, isPartial bool) {
	for i := range a.Steps {
		a.add(&a.Steps[i], prices)
	}
	for i := range a.Steps {
		step := &a.Steps[i]
		if step.Kind == StepTurn {
			step.Cost = a.turnCosts[step.Turn()]
			step.Cost.Partial = isPartial
		}
	}
	a.OwnCost.Partial = isPartial
	a.Model = cmp.Or(a.lastModel, a.Model)
	a.UsageUnknown = a.isUsageUnknown()
}

func (a *Agent) isUsageUnknown() bool {
	if a.OwnCost.Calls() > 0 {
		return false
	}
	// An interrupt takes the usage of the one call that it cuts off. The figures are then too low, and not unknown.
	lostOnlyInterruptedCall := a.Transcribed && a.Outcome == outcomeInterrupted && a.OwnCost.Unmetered == 1
	if lostOnlyInterruptedCall {
		return false
	}
	wasAnswered := a.modelHasAnswered || a.answeredInTranscript || a.Outcome == outcomeCompleted
	return wasAnswered || a.Lacking
}

// deriveTimes sets the agent's own durations, and returns when it was in a turn. The caller may change the returned periods.
func (a *Agent) deriveTimes() periods {
	active := slices.Clone(a.active)
	if len(active) == 0 {
		active = active.with(a.Start, a.End)
	}
	active = active.merged()
	waiting := slices.Concat(a.waits, a.approvals).merged()
	activeOrWaiting := slices.Concat(active, waiting).merged()

	a.Active = active.length()
	a.Working = activeOrWaiting.length() - waiting.length()
	a.ApprovalWait = slices.Clone(a.approvals).merged().length()
	return active
}

package agenttree

import (
	"cmp"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// StateRunning is the State of an agent that is at work. Any other State is an Outcome.
const StateRunning = "running"

// HeardLately is how long an open turn counts as running after the last sign of life.
const HeardLately = 10 * time.Minute

// longContext is the input from which a call that misses the cache is worth a mention.
const longContext = 100_000

// Figures is what Derive works out for an agent.
type Figures struct {
	// State is StateRunning while its turn is open and it or a descendant has
	// been heard lately, and else its Outcome.
	State string
	// Tier and Effort are those of its last model call.
	Tier, Effort string
	// Own is the agent's usage, and Total adds its descendants'.
	Own, Total         event.Tokens
	OwnCost, TotalCost Cost
	// UsageUnknown means that a model answered it, and no record has any usage:
	// Own and OwnCost are then unknown, not 0.
	UsageUnknown bool
	// Background is the usage of its calls that summarise old sessions, which is in no figure above.
	Background     event.Tokens
	BackgroundCost Cost
	// Active is the time in its turns. TotalActive is the time in which it or any descendant was in one.
	Active, TotalActive time.Duration
	// Working is the part of Active in which it waited neither for another agent nor for a decision.
	Working time.Duration
	// ApprovalWait is the time in which its calls waited for a decision.
	ApprovalWait  time.Duration
	TimedOutWaits int
}

// SessionFigures is what Derive works out for a session.
type SessionFigures struct {
	// Running tells whether any of its agents is.
	Running bool
	// Tokens and Cost are the sums for its agents.
	Tokens event.Tokens
	Cost   Cost
	// Polling is the part of Cost in model calls that followed a wait that timed out.
	Polling Cost
	// CacheMisses is the part of Cost in model calls that sent a long context
	// again, and found less than half of it cached. It may overlap with Polling.
	CacheMisses Cost
}

// Derive sets the Figures of every agent and session, and the Cost of every
// step. It can be called again, with other prices or at another time. With
// the zero time, nothing is running.
func (t *Tree) Derive(prices price.Table, now time.Time) {
	for _, session := range t.Sessions {
		session.SessionFigures = SessionFigures{}
		d := deriver{prices: prices, now: now, session: &session.SessionFigures}
		for _, top := range session.Tops {
			d.derive(top)
			session.Tokens, session.Cost = session.Tokens.Plus(top.Total), session.Cost.Plus(top.TotalCost)
		}
	}
}

type deriver struct {
	prices  price.Table
	now     time.Time
	session *SessionFigures
}

// derive returns when the agent or a descendant was in a turn, and when one was last heard.
func (d deriver) derive(a *Agent) (active periods, heard time.Time) {
	a.Figures = Figures{State: a.Outcome}
	d.addModelCalls(a)
	var approvals, waits periods
	var open, answered bool
	for i := range a.Steps {
		step := &a.Steps[i]
		switch step.Kind {
		case StepModel:
		case StepTurn:
			active, open = active.with(step.Start, step.End), step.Open
			answered = answered || step.Outcome == string(event.Completed)
		case StepTool, StepSpawn, StepWait:
			asked := step.Start.Add(step.Queued)
			approvals, answered = approvals.with(asked, asked.Add(step.Approval.Wait)), true
			if step.Kind == StepWait {
				waits = waits.with(step.Start, step.End)
			}
			if step.TimedOut {
				a.TimedOutWaits++
			}
		}
	}
	if len(active) == 0 {
		active = active.with(a.Start, a.End)
	}
	active = active.merged()
	waits = slices.Concat(waits, approvals).merged()
	a.Working = slices.Concat(active, waits).merged().length() - waits.length()
	a.Active, a.ApprovalWait = active.length(), approvals.merged().length()
	a.UsageUnknown = a.OwnCost.Calls() == 0 && (answered || a.Outcome == string(event.Completed))

	a.Total, a.TotalCost, heard = a.Own, a.OwnCost, a.LastHeard
	for _, child := range a.Children {
		childActive, childHeard := d.derive(child)
		active, heard = append(active, childActive...), latest(heard, childHeard)
		// A turn of /review calls no model itself.
		a.UsageUnknown = a.UsageUnknown && (child.Side != event.Review || child.UsageUnknown)
		a.Total, a.TotalCost = a.Total.Plus(child.Total), a.TotalCost.Plus(child.TotalCost)
	}
	active = active.merged()
	a.TotalActive = active.length()
	if open && !d.now.IsZero() && d.now.Sub(heard) < HeardLately {
		a.State, d.session.Running = StateRunning, true
	}
	return active, heard
}

func (d deriver) addModelCalls(a *Agent) {
	turns := map[string]Cost{}
	var lastWait *Step
	var lastInput int64
	for i := range a.Steps {
		step := &a.Steps[i]
		step.Cost = step.Price(d.prices)
		switch {
		case step.Kind == StepWait:
			lastWait = step
		case step.Background:
			a.Background, a.BackgroundCost = a.Background.Plus(step.Tokens), a.BackgroundCost.Plus(step.Cost)
		case step.Unmetered:
			a.OwnCost, turns[step.TurnID] = a.OwnCost.Plus(step.Cost), turns[step.TurnID].Plus(step.Cost)
		case step.Kind == StepModel && step.UsageKnown:
			a.Own, a.OwnCost = a.Own.Plus(step.Tokens), a.OwnCost.Plus(step.Cost)
			a.Model, a.Tier, a.Effort = cmp.Or(step.Name, a.Model), step.Tier, step.Effort
			turns[step.TurnID] = turns[step.TurnID].Plus(step.Cost)
			// The call that asked for the wait can end after the wait began, but not after it timed out.
			if lastWait != nil && step.End.After(lastWait.End) {
				if lastWait.TimedOut && lastWait.TurnID == step.TurnID {
					d.session.Polling = d.session.Polling.Plus(step.Cost)
				}
				lastWait = nil
			}
			if repeated := min(lastInput, step.Tokens.Input); repeated >= longContext && step.Tokens.Cached < repeated/2 {
				d.session.CacheMisses = d.session.CacheMisses.Plus(step.Cost)
			}
			lastInput = step.Tokens.Input
		}
	}
	for i := range a.Steps {
		if step := &a.Steps[i]; step.Kind == StepTurn {
			step.Cost = turns[step.TurnID]
		}
	}
}

type period struct{ start, end time.Time }

type periods []period

func (p periods) with(start, end time.Time) periods {
	if start.IsZero() || !end.After(start) {
		return p
	}
	return append(p, period{start, end})
}

// merged joins the periods that overlap, in place.
func (p periods) merged() periods {
	slices.SortFunc(p, func(a, b period) int { return a.start.Compare(b.start) })
	merged := p[:0]
	for _, next := range p {
		if last := len(merged) - 1; last >= 0 && !next.start.After(merged[last].end) {
			merged[last].end = latest(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

func (p periods) length() time.Duration {
	var sum time.Duration
	for _, each := range p {
		sum += each.end.Sub(each.start)
	}
	return sum
}

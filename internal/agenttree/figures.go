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

// WaitsForPerson is how long a silent turn may be waiting for one, as with agent_trace's interactive_timeout.
const WaitsForPerson = 8 * time.Hour

// Figures is what Derive works out for an agent.
type Figures struct {
	Tally
	// State is StateRunning while its turn is open and it or a descendant has
	// been heard lately, and else its Outcome.
	State string
	// Silent means that its turn is open and not running, and that Codex may be waiting for a person.
	Silent bool
	// Total and TotalCost add its descendants' usage to its own.
	Total     event.Tokens
	TotalCost Cost
	// UsageUnknown means that a model answered it, and no record has any usage:
	// Own and OwnCost are then unknown, not 0.
	UsageUnknown bool
	// Active is the time in its turns. TotalActive is the time in which it or any descendant was in one.
	Active, TotalActive time.Duration
	// Working is the part of Active in which it waited neither for another agent nor for a decision.
	Working time.Duration
	// ApprovalWait is the time in which its calls waited for a decision.
	ApprovalWait time.Duration
}

// SessionFigures is what Derive works out for a session.
type SessionFigures struct {
	// Prices are those that its costs have.
	Prices price.Table
	// Running and Silent tell whether any of its agents is.
	Running, Silent bool
	// LastHeard is the latest sign of life of an open turn, or zero if there is none.
	LastHeard time.Time
	// Active is the time in which any of its agents was in a turn.
	Active time.Duration
	// Tokens and Cost are the sums for its agents.
	Tokens event.Tokens
	Cost   Cost
}

// Derive sets the Figures of every agent and session, and the Cost of every
// step. It can be called again, with other prices or at another time. With
// the zero time, nothing is running.
func (t *Tree) Derive(prices price.Table, now time.Time) {
	for _, session := range t.Sessions {
		session.SessionFigures = SessionFigures{Prices: prices}
		d := deriver{prices: prices, now: now, session: session}
		var all periods
		for _, top := range session.Tops {
			active, _ := d.derive(top)
			all = append(all, active...)
			session.Tokens, session.Cost = session.Tokens.Plus(top.Total), session.Cost.Plus(top.TotalCost)
		}
		session.Active = all.merged().length()
	}
}

// NoteExits ends the open turns of the agents whose Codex is known to be gone, which
// Derive takes to be running or silent. It asks about no other agent.
func (t *Tree) NoteExits(exited func(agent string) bool) {
	for _, session := range t.Sessions {
		if session.Running || session.Silent {
			session.noteExits(exited)
		}
	}
}

func (s *Session) noteExits(exited func(agent string) bool) {
	s.Running = false
	s.Silent = false
	for agent := range s.Agents() {
		// A reviewer may have no lock of its own, and ends with the agent that it serves.
		if (agent.State == StateRunning || agent.Silent) && (exited(agent.ID) || (agent.ServesID != "" && exited(agent.ServesID))) {
			agent.State = agent.Outcome
			agent.Silent = false
		}
		s.Running = s.Running || agent.State == StateRunning
		s.Silent = s.Silent || agent.Silent
	}
}

type deriver struct {
	prices  price.Table
	now     time.Time
	session *Session
}

// derive returns when the agent or a descendant was in a turn, and when one was last heard.
func (d deriver) derive(a *Agent) (active periods, heard time.Time) {
	a.Figures = Figures{State: a.Outcome, Tally: a.earlier.clone()}
	for i := range a.Steps {
		a.add(&a.Steps[i], d.prices)
	}
	for i := range a.Steps {
		if step := &a.Steps[i]; step.Kind == StepTurn {
			step.Cost = a.turns[step.Turn()]
			step.Cost.Partial = d.session.Partial
		}
	}
	a.Model, a.OwnCost.Partial = cmp.Or(a.model, a.Model), d.session.Partial
	if active = slices.Clone(a.active); len(active) == 0 {
		active = active.with(a.Start, a.End)
	}
	active = active.merged()
	waits := slices.Concat(a.waits, a.approvals).merged()
	a.Working = slices.Concat(active, waits).merged().length() - waits.length()
	a.Active, a.ApprovalWait = active.length(), slices.Clone(a.approvals).merged().length()
	a.UsageUnknown = a.OwnCost.Calls() == 0 && (a.Tally.answered || a.answered || a.Lacking || a.Outcome == string(event.Completed))
	if a.Transcribed && a.Outcome == string(event.Interrupted) && a.OwnCost.Unmetered == 1 {
		a.UsageUnknown = false // the interrupt cost it that one call's usage, so its figures are only too low
	}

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
	if a.open {
		d.session.LastHeard = latest(d.session.LastHeard, heard)
		if IsLately(heard, d.now) {
			a.State, d.session.Running = StateRunning, true
		} else if silence := d.now.Sub(heard); silence > 0 && silence < WaitsForPerson && a.Asking.IsZero() && a.Side == "" && !d.session.Tops[0].Unattended {
			a.Silent, d.session.Silent = true, true
		}
	}
	return active, heard
}

// IsLately reports whether a sign of life counts for now. One from the future does not.
func IsLately(heard, now time.Time) bool { return !now.IsZero() && now.Sub(heard).Abs() < HeardLately }

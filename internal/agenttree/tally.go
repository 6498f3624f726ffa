package agenttree

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/project"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// Tally is what an agent's steps add up to.
type Tally struct {
	// Tier and Effort are those of its last model call.
	Tier, Effort string
	// Own is the usage of its own work.
	Own     event.Tokens
	OwnCost Cost
	// Background is the usage of its calls that summarise old sessions, which is in no other figure but Charges.
	Background     event.Tokens
	BackgroundCost Cost
	// Charges has every call that costs money.
	Charges                                   map[Charge]Cost
	TimedOutWaits, FailedTurns, RefusedSpawns int

	steps, turnCount         int
	model                    string
	failures                 failures
	lastTurn                 TurnKey
	turns                    map[TurnKey]Cost
	active, waits, approvals periods
	// turnTokens has the usage of each turn, and projects where turns ran, each once and in order.
	turnTokens map[TurnKey]event.Tokens
	projects   []project.Key
	// unreconciled is the time of the turns that may lack records, and unended that in which a turn may have gone on.
	unreconciled, unended periods
	// open is about its last turn, and answered tells that a model has answered it.
	open, answered bool
}

// Charge is the calls to one model, or to one paid tool, on one local day.
type Charge struct {
	Day         time.Time
	Model, Tier string
	IsTool      bool
}

// clone returns a Tally that can be added to.
func (t Tally) clone() Tally {
	t.Charges = cloneMap(t.Charges)
	t.turns = cloneMap(t.turns)
	t.turnTokens = cloneMap(t.turnTokens)
	t.projects = slices.Clip(t.projects)
	t.failures = t.failures.clone()
	for _, p := range []*periods{&t.active, &t.waits, &t.approvals, &t.unreconciled, &t.unended} {
		*p = slices.Clip(*p)
	}
	return t
}

func cloneMap[K comparable, V any](m map[K]V) map[K]V {
	clone := make(map[K]V, len(m))
	maps.Copy(clone, m)
	return clone
}

// add takes steps in order, and sets the Cost of each call.
func (t *Tally) add(step *Step, prices price.Table) {
	t.steps++
	if step.Kind == StepTurn {
		t.addTurn(step)
		return
	}
	if step.SpawnStatus == string(stamp.Failed) {
		t.RefusedSpawns++
	}
	if step.Cost = step.Price(prices); step.IsCharged() {
		t.addCharge(step)
	}
	if step.Kind == StepModel {
		return
	}
	t.failures.add(step)
	asked := step.Start.Add(step.Queued)
	t.approvals, t.answered = t.approvals.with(asked, asked.Add(step.Approval.Wait)), true
	if step.Kind == StepWait {
		t.waits = t.waits.with(step.Start, step.End)
	}
	if step.TimedOut {
		t.TimedOutWaits++
	}
}

func (t *Tally) addTurn(turn *Step) {
	t.active, t.open = t.active.with(turn.Start, turn.End), turn.Open
	t.lastTurn = turn.Turn()
	t.turnCount++
	if turn.Project != "" && !slices.Contains(t.projects, turn.Project) {
		t.projects = append(t.projects, turn.Project)
	}
	if !turn.Reconciled {
		t.unreconciled = t.unreconciled.with(turn.Start, turn.End)
	}
	if turn.Open || turn.Outcome == string(event.Incomplete) {
		t.unended = t.unended.with(turn.End, turn.End.Add(HeardLately))
	}
	t.answered = t.answered || turn.Outcome == string(event.Completed)
	if turn.Outcome == outcomeFailed {
		t.FailedTurns++
	}
}

func (t *Tally) addCharge(step *Step) {
	charge := Charge{Model: step.ChargedTo(), Tier: step.Tier, IsTool: step.Kind != StepModel}
	if year, month, day := step.End.Local().Date(); !step.End.IsZero() {
		charge.Day = time.Date(year, month, day, 12, 0, 0, 0, time.Local) // some days have no midnight
	}
	t.Charges[charge] = t.Charges[charge].Plus(step.Cost)
	if step.Background {
		t.Background, t.BackgroundCost = t.Background.Plus(step.Tokens), t.BackgroundCost.Plus(step.Cost)
		return
	}
	turn := step.Turn()
	t.Own = t.Own.Plus(step.Tokens)
	t.OwnCost = t.OwnCost.Plus(step.Cost)
	t.turns[turn] = t.turns[turn].Plus(step.Cost)
	t.turnTokens[turn] = t.turnTokens[turn].Plus(step.Tokens)
	if step.Unmetered || step.Summed {
		return
	}
	t.model, t.Tier, t.Effort = cmp.Or(step.Name, t.model), step.Tier, step.Effort
}

// ApprovalWaitDuring returns how much of a period the agent spent waiting for decisions.
func (t *Tally) ApprovalWaitDuring(start, end time.Time) time.Duration {
	var within periods
	for _, wait := range t.approvals {
		if wait.start.Before(end) {
			within = within.with(latest(start, wait.start), slices.MinFunc([]time.Time{end, wait.end}, time.Time.Compare))
		}
	}
	return within.merged().length()
}

package agenttree

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// Tally is what an agent's steps add up to.
//
// It takes each step once, in order, and needs no step again afterwards. That is what lets Builder.Update fold old steps.
// Copies of a Tally share memory, and the zero Tally has no maps, so only a clone may be added to.
// A new field must be saved in checkpoint.go, unless it needs prices or telemetry, which a checkpoint lacks.
type Tally struct {
	// Tier and Effort are those of the agent's last model call.
	Tier, Effort string
	// Own is the usage of the agent's own work.
	Own     event.Tokens
	OwnCost Cost
	// Background is the usage of the calls that summarise old sessions, which is in no other figure but Charges.
	Background     event.Tokens
	BackgroundCost Cost
	// Charges has every call that costs money.
	Charges map[Charge]Cost

	TimedOutWaits int
	FailedTurns   int
	RefusedSpawns int

	stepCount int
	turnCount int
	failures  failures
	// lastModel is the model of the last call that names one.
	lastModel string
	// modelHasAnswered means that a tool call or a completed turn shows an answer from a model, with or without its usage.
	modelHasAnswered bool

	lastTurn       TurnKey
	lastTurnIsOpen bool
	// turnCosts and turnTokens have the sums for the calls of each turn that is not folded itself.
	turnCosts  map[TurnKey]Cost
	turnTokens map[TurnKey]event.Tokens
	// projects has where the turns ran, each once and in order.
	projects []project.Key

	// active is the time in turns, waits the time in waiting for other agents, and approvals the time in waiting for decisions.
	active, waits, approvals periods
	// unreconciled is the time of the turns that may lack records.
	unreconciled periods
	// unended is the time in which a turn with no recorded end may have gone on.
	unended periods
}

// Charge is the calls to one model, or to one paid tool, on one local day.
type Charge struct {
	// Day is noon of the day, since some days have no midnight. It is zero for calls with no time.
	Day         time.Time
	Model, Tier string
	IsTool      bool
}

// clone returns a Tally that can be added to. Its slices are only clipped, so that an append copies them.
func (t Tally) clone() Tally {
	t.Charges = cloneMap(t.Charges)
	t.turnCosts = cloneMap(t.turnCosts)
	t.turnTokens = cloneMap(t.turnTokens)
	t.failures = t.failures.clone()
	t.projects = slices.Clip(t.projects)
	t.active = slices.Clip(t.active)
	t.waits = slices.Clip(t.waits)
	t.approvals = slices.Clip(t.approvals)
	t.unreconciled = slices.Clip(t.unreconciled)
	t.unended = slices.Clip(t.unended)
	return t
}

// cloneMap never returns nil, unlike maps.Clone.
func cloneMap[K comparable, V any](m map[K]V) map[K]V {
	clone := make(map[K]V, len(m))
	maps.Copy(clone, m)
	return clone
}

// add takes an agent's steps in order, and sets the Cost of each call.
func (t *Tally) add(step *Step, prices price.Table) {
	t.stepCount++
	if step.Kind == StepTurn {
		t.addTurn(step)
		return
	}
	if step.SpawnStatus == spawnFailed {
		t.RefusedSpawns++
	}
	step.Cost = step.Price(prices)
	if step.IsCharged() {
		t.addCharge(step)
	}
	if step.isToolCall() {
		t.addToolCall(step)
	}
}

func (t *Tally) addTurn(turn *Step) {
	t.turnCount++
	t.lastTurn = turn.Turn()
	t.lastTurnIsOpen = turn.Open
	t.active = t.active.with(turn.Start, turn.End)
	if turn.Project != "" && !slices.Contains(t.projects, turn.Project) {
		t.projects = append(t.projects, turn.Project)
	}
	if !turn.Reconciled {
		t.unreconciled = t.unreconciled.with(turn.Start, turn.End)
	}
	if turn.Open || turn.Outcome == outcomeIncomplete {
		t.unended = t.unended.with(turn.End, turn.End.Add(RunningWindow))
	}
	switch turn.Outcome {
	case outcomeCompleted:
		t.modelHasAnswered = true
	case outcomeFailed:
		t.FailedTurns++
	}
}

func (t *Tally) addToolCall(call *Step) {
	t.failures.add(call)
	t.modelHasAnswered = true
	askedAt := call.Start.Add(call.Queued)
	t.approvals = t.approvals.with(askedAt, askedAt.Add(call.Approval.Wait))
	if call.Kind == StepWait {
		t.waits = t.waits.with(call.Start, call.End)
	}
	if call.TimedOut {
		t.TimedOutWaits++
	}
}

// addCharge takes a call that costs money, once its Cost is set.
func (t *Tally) addCharge(call *Step) {
	charge := chargeOf(call)
	t.Charges[charge] = t.Charges[charge].Plus(call.Cost)
	if call.Background {
		t.Background = t.Background.Plus(call.Tokens)
		t.BackgroundCost = t.BackgroundCost.Plus(call.Cost)
		return
	}
	turn := call.Turn()
	t.Own = t.Own.Plus(call.Tokens)
	t.OwnCost = t.OwnCost.Plus(call.Cost)
	t.turnCosts[turn] = t.turnCosts[turn].Plus(call.Cost)
	t.turnTokens[turn] = t.turnTokens[turn].Plus(call.Tokens)

	hasOwnUsageRecord := !call.Unmetered && !call.Summed
	if hasOwnUsageRecord {
		t.lastModel = cmp.Or(call.Name, t.lastModel)
		t.Tier = call.Tier
		t.Effort = call.Effort
	}
}

func chargeOf(call *Step) Charge {
	charge := Charge{
		Model:  call.ChargedTo(),
		Tier:   call.Tier,
		IsTool: call.Kind != StepModel,
	}
	if !call.End.IsZero() {
		year, month, day := call.End.Local().Date()
		charge.Day = time.Date(year, month, day, 12, 0, 0, 0, time.Local)
	}
	return charge
}

// ApprovalWaitDuring returns how much of a period the agent spent waiting for decisions.
func (t *Tally) ApprovalWaitDuring(start, end time.Time) time.Duration {
	var within periods
	for _, wait := range t.approvals {
		if wait.start.Before(end) {
			within = within.with(latest(start, wait.start), earliest(end, wait.end))
		}
	}
	return within.merged().length()
}

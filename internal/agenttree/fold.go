package agenttree

import (
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// This file folds old steps: it adds them to their agent's tally, and drops them from both sources.
// Spawns are never folded, since they hold the tree together. Nor is an agent's last turn, which gives the agent its outcome.

// keptSteps is the default of KeptSteps.
const keptSteps = 750

// Folded counts the session's steps that are in its figures, and no longer among its agents' Steps.
func (s *Session) Folded() (steps int) {
	for agent := range s.Agents() {
		steps += agent.folded.stepCount
	}
	return steps
}

// FoldedTurns counts the agent's turns that came before the first among its Steps.
func (a *Agent) FoldedTurns() int { return a.folded.turnCount }

// isFolded reports whether a fold until some time takes a step with this end. It compares whole milliseconds, as transcripts have them.
func isFolded(end, until time.Time) bool {
	return !until.IsZero() && !end.Truncate(time.Millisecond).After(until)
}

func (s *Step) isFoldedBy(until time.Time) bool { return s.Kind != StepSpawn && isFolded(s.End, until) }

func isModelCallFoldedBy(until time.Time) func(rollout.ModelCall) bool {
	return func(call rollout.ModelCall) bool { return isFolded(toTime(call.End), until) }
}

func isToolCallFoldedBy(until time.Time) func(rollout.ToolCall) bool {
	return func(call rollout.ToolCall) bool {
		return call.Tool.Kind != event.SpawnTool && isFolded(toTime(call.End), until)
	}
}

// foldableTelemetryEnds returns the end of each step in the drafts that could be folded.
func (b *Builder) foldableTelemetryEnds() (ends []time.Time) {
	for _, d := range b.drafts {
		for i := range d.steps {
			if d.steps[i].Kind != StepSpawn {
				ends = append(ends, d.steps[i].End)
			}
		}
	}
	return ends
}

// foldableEnds returns the end of each call in the transcripts that could be folded.
func (all transcripts) foldableEnds() (ends []time.Time) {
	for _, t := range all {
		for _, turn := range t.ownTurns {
			for i := range turn.ModelCalls {
				ends = append(ends, toTime(turn.ModelCalls[i].End))
			}
			for i := range turn.ToolCalls {
				call := &turn.ToolCalls[i]
				if call.Tool.Kind != event.SpawnTool {
					ends = append(ends, toTime(call.End))
				}
			}
		}
	}
	return ends
}

// foldOldSteps folds all but the latest steps, if a source has too many. ends has the end of each of that source's foldable steps.
func (b *Builder) foldOldSteps(ends []time.Time, verdicts verdictsByAgent, waiting []agentspan.Span, prices price.Table) {
	// Each agent keeps its last turn, whatever its age.
	allowedSteps := 2*b.KeptSteps + len(verdicts)
	if len(ends) <= allowedSteps {
		return
	}
	slices.SortFunc(ends, time.Time.Compare)
	wantedUntil := ends[len(ends)-b.KeptSteps]

	waitingByAgent := map[lineage.AgentID]draft{}
	addSpans(waitingByAgent, waiting)
	for id := range verdicts {
		waitingSteps := waitingByAgent[id].steps
		until := b.stopBeforeOpenWork(id, wantedUntil, waitingSteps)
		b.drafts[id] = b.foldAgent(id, until, verdicts, waitingSteps, prices)
	}
}

// stopBeforeOpenWork moves the end of a fold back, so that no step lands behind the fold just for having waited.
func (b *Builder) stopBeforeOpenWork(id lineage.AgentID, until time.Time, waiting []Step) time.Time {
	ends := []time.Time{toTime(b.assembler.OldestUnconfirmed(id))}
	for i := range waiting {
		ends = append(ends, waiting[i].End)
	}
	for _, end := range ends {
		if !end.IsZero() && isFolded(end, until) {
			until = end.Truncate(time.Millisecond).Add(-time.Millisecond)
		}
	}
	return until
}

// foldAgent returns the agent's draft, with the steps until a time folded.
func (b *Builder) foldAgent(id lineage.AgentID, until time.Time, verdicts verdictsByAgent, waiting []Step, prices price.Table) draft {
	d := b.drafts[id]
	b.extras.setTurnProjects(d.steps)
	t := b.transcripts[id]
	if t == nil {
		b.lateness.noteFold(id, until)
		d.steps = b.foldInto(&d.folded, id, d.steps, until, prices)
		return d
	}

	until = t.foldBoundary(until)
	if !until.After(d.foldedUntil) {
		return d
	}
	// The steps that wait have a say in which source a turn's calls come from.
	withWaiting := d
	withWaiting.steps = slices.Concat(d.steps, waiting)
	merged, _ := t.merge(withWaiting, verdicts)
	b.foldInto(&d.folded, id, merged, until, prices)
	b.lateness.noteFold(id, until)
	d.foldedUntil = until
	d.foldedTurns = t.countTurnsEndedBy(until)

	// The merged steps are not kept. Each source drops its own share of what was folded.
	d.steps = slices.DeleteFunc(d.steps, func(step Step) bool { return step.isFoldedBy(until) })
	t.dropFoldedCalls(until)
	return d
}

// foldInto adds an agent's steps until a time to its tally, and returns the other steps.
func (b *Builder) foldInto(tally *Tally, id lineage.AgentID, steps []Step, until time.Time, prices price.Table) []Step {
	b.extras.sortSteps(id, steps)
	placeFailures(steps, tally)
	lastTurn := lastTurnOf(steps)
	// The trees of earlier updates share the tally's memory.
	*tally = tally.clone()

	var foldedTurns []TurnKey
	kept := slices.DeleteFunc(steps, func(step Step) bool {
		isLastTurn := step.Kind == StepTurn && step.Turn() == lastTurn
		if isLastTurn || !step.isFoldedBy(until) {
			return false
		}
		tally.add(&step, prices)
		if step.Kind == StepTurn {
			foldedTurns = append(foldedTurns, step.Turn())
		}
		if b.OnFold != nil {
			b.OnFold(string(id), step)
		}
		return true
	})
	// A turn's sums are needed only while the turn itself is a step.
	for _, turn := range foldedTurns {
		delete(tally.turnCosts, turn)
		delete(tally.turnTokens, turn)
	}
	return kept
}

// lastTurnOf returns the key of the last turn among steps that are in order, or the zero key.
func lastTurnOf(steps []Step) (last TurnKey) {
	for i := range steps {
		if steps[i].Kind == StepTurn {
			last = steps[i].Turn()
		}
	}
	return last
}

// foldBoundary moves the end of a fold back to the end of a model call, or returns zero if there is none so early.
// A call's log comes just before that end, so the fold cannot part the two. The last turn always ends after the boundary.
func (t *transcript) foldBoundary(until time.Time) time.Time {
	var boundary event.Time
	for _, turn := range t.ownTurns {
		for i := range turn.ModelCalls {
			end := turn.ModelCalls[i].End
			isOldEnough := !toTime(end).After(until)
			if isOldEnough && end < t.lastOwnTurn().End {
				boundary = max(boundary, end)
			}
		}
	}
	return toTime(boundary)
}

// countTurnsEndedBy counts the thread's own turns that ended by a time.
func (t *transcript) countTurnsEndedBy(until time.Time) (turns int) {
	for _, turn := range t.ownTurns {
		if isFolded(toTime(turn.End), until) {
			turns++
		}
	}
	return turns
}

// dropFoldedCalls removes the folded calls from their turns. It clones the calls that are left, which frees the memory of the rest.
func (t *transcript) dropFoldedCalls(until time.Time) {
	for _, turn := range t.ownTurns {
		if turn.callCount() == 0 {
			continue
		}
		turn.ModelCalls = slices.Clone(slices.DeleteFunc(turn.ModelCalls, isModelCallFoldedBy(until)))
		turn.ToolCalls = slices.Clone(slices.DeleteFunc(turn.ToolCalls, isToolCallFoldedBy(until)))
	}
}

// contradictsFold reports whether the transcript has gained or lost something in the time that is folded into the draft.
func (t *transcript) contradictsFold(d draft) bool {
	if d.foldedUntil.IsZero() {
		// Any folded step is then from telemetry alone, and was folded before the transcript came.
		return d.folded.stepCount > 0
	}
	// A fold drops its calls, so a call from the folded time has come since.
	for _, turn := range t.ownTurns {
		if slices.ContainsFunc(turn.ModelCalls, isModelCallFoldedBy(d.foldedUntil)) {
			return true
		}
		if slices.ContainsFunc(turn.ToolCalls, isToolCallFoldedBy(d.foldedUntil)) {
			return true
		}
	}
	return t.amendedTooLate || t.countTurnsEndedBy(d.foldedUntil) != d.foldedTurns
}

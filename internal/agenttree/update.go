package agenttree

import (
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// These matter only to Update. Build waits for nothing, and forgets nothing.
const (
	// settle is how long a call waits for its other record, and spawnWait a spawn for its child.
	settle    = 10 * time.Second
	spawnWait = 30 * time.Second
	// never is a silence that ends no turn, and maxBytes bounds what the assembler keeps of Codex's spans.
	never    = 10 * 365 * 24 * time.Hour
	maxBytes = 128 << 20
	// keptSteps is the default of KeptSteps.
	keptSteps = 750
)

// Update is Build for a session that is still growing, at a cost that does not
// grow with it. A call becomes final as in agent_trace, once it has waited for
// its details: passed is the time since the last Update. Old steps are folded into their agents'
// figures, at these prices. Derive must get the same.
func (b *Builder) Update(passed time.Duration, prices price.Table) *Tree {
	verdicts, waiting := b.advance(passed)
	b.foldSteps(b.telemetryEnds(), verdicts, waiting, prices)
	// Transcripts come second, so that telemetry's details of the same steps are not left behind.
	b.foldSteps(b.transcripts.ends(), verdicts, waiting, prices)
	drafts := maps.Clone(b.drafts)
	for id, d := range drafts {
		d.steps = slices.Clone(d.steps)
		drafts[id] = d
	}
	addSteps(drafts, waiting)
	tree := b.assemble(verdicts, drafts)
	holes := findHoles(tree, b.marks)
	b.markPartial(tree, slices.Concat(b.holes, holes))
	b.foldMarks(holes)
	tree.Derive(prices, time.Time{})
	return tree
}

// Advance is Update with no tree, which keeps memory low while a long past of telemetry is read.
// It folds nothing where there are transcripts, as each fold would go through all of their past.
func (b *Builder) Advance(passed time.Duration, prices price.Table) {
	verdicts, waiting := b.advance(passed)
	if len(b.transcripts) == 0 {
		b.foldSteps(b.telemetryEnds(), verdicts, waiting, prices)
	}
}

// advance takes the spans that are final into the drafts, and returns those that still wait.
func (b *Builder) advance(passed time.Duration) (map[lineage.AgentID]lineage.Verdict, []agentspan.Span) {
	verdicts := b.link(spawnWait)
	for id, t := range b.transcripts {
		b.outdated = b.outdated || t.contradicts(b.drafts[id])
	}
	emitted, waiting := b.assembler.Preview(b.now)
	if b.late.noteOutput(emitted, waiting) {
		b.outdated = true
	}
	b.linker.Forget(b.now)
	// The clock moves last, so that what has just come is matched before any wait ends.
	b.now = b.now.Add(passed)
	addSteps(b.drafts, emitted)
	return verdicts, waiting
}

// Outdated reports that a record has changed what was final. Only a new Builder can then give a true tree,
// and only if it has that record before its first Update or Advance.
func (b *Builder) Outdated() bool { return b.outdated }

// contradicts reports that the transcript has, or lacks, something from the time that is folded into the draft.
func (t *transcript) contradicts(d draft) bool {
	if d.folded.IsZero() {
		return d.earlier.steps > 0 // its telemetry was folded before the transcript came
	}
	for _, turn := range t.own {
		if slices.ContainsFunc(turn.ModelCalls, isFoldedModelCall(d.folded)) {
			return true
		}
		if slices.ContainsFunc(turn.ToolCalls, isFoldedToolCall(d.folded)) {
			return true
		}
	}
	return t.amendedTooLate || t.turnsUntil(d.folded) != d.foldedTurns
}

// turnsUntil counts the thread's own turns that ended by a time.
func (t *transcript) turnsUntil(until time.Time) (turns int) {
	for _, turn := range t.own {
		if isFolded(toTime(turn.End), until) {
			turns++
		}
	}
	return turns
}

// telemetryEnds returns those of the drafts' steps that could be folded.
func (b *Builder) telemetryEnds() (ends []time.Time) {
	for _, d := range b.drafts {
		for i := range d.steps {
			if d.steps[i].Kind != StepSpawn {
				ends = append(ends, d.steps[i].End)
			}
		}
	}
	return ends
}

// foldSteps folds all but the latest steps, if a source has too many. These are their ends.
func (b *Builder) foldSteps(ends []time.Time, verdicts map[lineage.AgentID]lineage.Verdict, waiting []agentspan.Span, prices price.Table) {
	if len(ends) <= 2*b.KeptSteps+len(verdicts) {
		return
	}
	slices.SortFunc(ends, time.Time.Compare)
	open := map[lineage.AgentID]draft{}
	addSteps(open, waiting)
	for id := range verdicts {
		until := b.sparingOpenWork(id, ends[len(ends)-b.KeptSteps], open[id].steps)
		b.drafts[id] = b.foldAgent(id, until, verdicts, open[id].steps, prices)
	}
}

// sparingOpenWork moves the end of a fold back, so that no step lands behind it just for having waited.
func (b *Builder) sparingOpenWork(id lineage.AgentID, until time.Time, waiting []Step) time.Time {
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
func (b *Builder) foldAgent(
	id lineage.AgentID, until time.Time, verdicts map[lineage.AgentID]lineage.Verdict, waiting []Step, prices price.Table,
) draft {
	d := b.drafts[id]
	b.extras.locateTurns(d.steps)
	t := b.transcripts[id]
	if t == nil {
		b.late.noteFold(id, until)
		d.steps = b.fold(id, &d.earlier, d.steps, until, prices)
		return d
	}
	until = t.cutAt(until)
	if !until.After(d.folded) {
		return d
	}
	// The steps that wait have a say in which source a turn's calls come from.
	all := d
	all.steps = slices.Concat(d.steps, waiting)
	steps, _ := t.merge(all, verdicts)
	b.fold(id, &d.earlier, steps, until, prices)
	b.late.noteFold(id, until)
	d.folded = until
	d.foldedTurns = t.turnsUntil(until)
	d.steps = slices.DeleteFunc(d.steps, func(step Step) bool { return step.isFoldedBy(until) })
	t.dropUntil(until)
	return d
}

// isFoldedBy spares spawns, which hold the tree together.
func (s *Step) isFoldedBy(until time.Time) bool { return s.Kind != StepSpawn && isFolded(s.End, until) }

// isFolded goes by milliseconds, as transcripts do.
func isFolded(end, until time.Time) bool {
	return !until.IsZero() && !end.Truncate(time.Millisecond).After(until)
}

// fold adds an agent's old steps, but for its last turn, to a tally, and returns the others.
func (b *Builder) fold(id lineage.AgentID, earlier *Tally, steps []Step, until time.Time, prices price.Table) []Step {
	b.extras.sortSteps(string(id), steps)
	placeFailures(steps, earlier)
	var lastTurn TurnKey
	for i := range steps {
		if steps[i].Kind == StepTurn {
			lastTurn = steps[i].Turn()
		}
	}
	*earlier = earlier.clone() // the trees of earlier updates share it
	var over []TurnKey
	steps = slices.DeleteFunc(steps, func(step Step) bool {
		if !step.isFoldedBy(until) || (step.Kind == StepTurn && step.Turn() == lastTurn) {
			return false
		}
		earlier.add(&step, prices)
		if step.Kind == StepTurn {
			over = append(over, step.Turn())
		}
		if b.OnFinal != nil {
			b.OnFinal(string(id), step)
		}
		return true
	})
	for _, turn := range over {
		delete(earlier.turns, turn)
		delete(earlier.turnTokens, turn)
	}
	return steps
}

// foldMarks keeps the holes that no late record will fill, in place of the marks around them.
func (b *Builder) foldMarks(holes []hole) {
	if len(b.marks) <= 2*keptSteps {
		return
	}
	b.marks = slices.Delete(b.marks, 0, len(b.marks)-keptSteps)
	for _, h := range holes {
		if h.start.Before(toTime(b.marks[0].at)) {
			b.holes = append(b.holes, h)
		}
	}
}

// Folded counts the session's steps that are in its figures, and no longer among its agents' Steps.
func (s *Session) Folded() (steps int) {
	for agent := range s.Agents() {
		steps += agent.earlier.steps
	}
	return steps
}

// FoldedTurns counts the agent's turns that came before the first among its Steps.
func (a *Agent) FoldedTurns() int { return a.earlier.turnCount }

// ends returns those of the calls that could be folded.
func (all transcripts) ends() (ends []time.Time) {
	for _, t := range all {
		for _, turn := range t.own {
			for i := range turn.ModelCalls {
				ends = append(ends, toTime(turn.ModelCalls[i].End))
			}
			for i := range turn.ToolCalls {
				if call := &turn.ToolCalls[i]; call.Tool.Kind != event.SpawnTool {
					ends = append(ends, toTime(call.End))
				}
			}
		}
	}
	return ends
}

// cutAt moves a time back to where it cannot part a model call from its log, which comes just before it. The last turn ends after it.
func (t *transcript) cutAt(until time.Time) time.Time {
	var cut event.Time
	for _, turn := range t.own {
		for i := range turn.ModelCalls {
			if end := turn.ModelCalls[i].End; !toTime(end).After(until) && end < t.own[len(t.own)-1].End {
				cut = max(cut, end)
			}
		}
	}
	return toTime(cut)
}

// dropUntil clones what is left, which frees the rest.
func (t *transcript) dropUntil(folded time.Time) {
	for _, turn := range t.own {
		if len(turn.ModelCalls)+len(turn.ToolCalls) > 0 {
			turn.ModelCalls = slices.Clone(slices.DeleteFunc(turn.ModelCalls, isFoldedModelCall(folded)))
			turn.ToolCalls = slices.Clone(slices.DeleteFunc(turn.ToolCalls, isFoldedToolCall(folded)))
		}
	}
}

func isFoldedModelCall(until time.Time) func(rollout.ModelCall) bool {
	return func(call rollout.ModelCall) bool { return isFolded(toTime(call.End), until) }
}

func isFoldedToolCall(until time.Time) func(rollout.ToolCall) bool {
	return func(call rollout.ToolCall) bool {
		return call.Tool.Kind != event.SpawnTool && isFolded(toTime(call.End), until)
	}
}

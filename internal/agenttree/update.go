package agenttree

import (
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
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
	// keptSteps is how many of the latest steps are not folded. There can be twice as many.
	keptSteps = 750
)

// Update is Build for a session that is still growing, at a cost that does not
// grow with it. A call becomes final as in agent_trace, once it has waited for
// its details: passed is the time since the last Update. Old steps are folded into their agents'
// figures, at these prices. Derive must get the same.
func (b *Builder) Update(passed time.Duration, prices price.Table) *Tree {
	verdicts, waiting := b.advance(passed, prices)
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

// Advance is Update with no tree, which keeps memory low while a long past is read.
func (b *Builder) Advance(passed time.Duration, prices price.Table) { b.advance(passed, prices) }

func (b *Builder) advance(passed time.Duration, prices price.Table) (map[lineage.AgentID]lineage.Verdict, []agentspan.Span) {
	verdicts := b.link(spawnWait)
	emitted, waiting := b.assembler.Preview(b.now)
	b.linker.Forget(b.now)
	// The clock moves last, so that what has just come is matched before any wait ends.
	b.now = b.now.Add(passed)
	addSteps(b.drafts, emitted)
	b.foldSteps(prices)
	return verdicts, waiting
}

// foldSteps spares spawns, which hold the tree together, and each agent's last turn.
func (b *Builder) foldSteps(prices price.Table) {
	var ends []time.Time
	for _, d := range b.drafts {
		for i := range d.steps {
			if d.steps[i].Kind != StepSpawn {
				ends = append(ends, d.steps[i].End)
			}
		}
	}
	if len(ends) <= 2*keptSteps+len(b.drafts) {
		return
	}
	slices.SortFunc(ends, time.Time.Compare)
	for id := range b.drafts {
		b.foldAgent(id, ends[len(ends)-keptSteps], prices)
	}
}

func (b *Builder) foldAgent(id lineage.AgentID, until time.Time, prices price.Table) {
	d := b.drafts[id]
	b.extras.sortSteps(string(id), d.steps)
	var lastTurn TurnKey
	for i := range d.steps {
		if d.steps[i].Kind == StepTurn {
			lastTurn = d.steps[i].Turn()
		}
	}
	d.earlier = d.earlier.clone() // the trees of earlier updates share it
	var over []TurnKey
	d.steps = slices.DeleteFunc(d.steps, func(step Step) bool {
		if step.End.After(until) || step.Kind == StepSpawn || (step.Kind == StepTurn && step.Turn() == lastTurn) {
			return false
		}
		if d.earlier.add(&step, prices); step.Kind == StepTurn {
			over = append(over, step.Turn())
		}
		return true
	})
	for _, turn := range over {
		delete(d.earlier.turns, turn)
	}
	b.drafts[id] = d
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

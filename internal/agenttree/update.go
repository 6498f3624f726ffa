package agenttree

import (
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// spawnWait is how long, under Update, a spawn waits for its child.
const spawnWait = 30 * time.Second

// Update is Build for a session that is still growing, at a cost that does not grow with the session.
//
// A call becomes final as in agent_trace, once it has waited for its details. passed is the time since the last Update or Advance.
// Old steps are folded at these prices, so a later Derive must get the same prices.
func (b *Builder) Update(passed time.Duration, prices price.Table) *Tree {
	verdicts, waiting := b.advance(passed)
	b.foldOldSteps(b.foldableTelemetryEnds(), verdicts, waiting, prices)
	// Transcripts come second, so that telemetry's details of the same steps are not left behind.
	b.foldOldSteps(b.transcripts.foldableEnds(), verdicts, waiting, prices)

	// The waiting spans can still change, so they go into this tree and not into the Builder's drafts.
	drafts := cloneDrafts(b.drafts)
	addSpans(drafts, waiting)
	tree := b.assemble(verdicts, drafts)

	holes := findHoles(tree, b.sequence)
	b.markHoles(tree, slices.Concat(b.oldHoles, holes))
	b.trimSequence(holes)
	tree.Derive(prices, time.Time{})
	return tree
}

// Advance is Update with no tree, which keeps memory low while a long past of telemetry is read.
// It folds nothing where there are transcripts, as each fold would go through all of their past.
func (b *Builder) Advance(passed time.Duration, prices price.Table) {
	verdicts, waiting := b.advance(passed)
	if len(b.transcripts) == 0 {
		b.foldOldSteps(b.foldableTelemetryEnds(), verdicts, waiting, prices)
	}
}

// advance takes the spans that have become final into the drafts, and moves the clock. It returns the spans that still wait.
func (b *Builder) advance(passed time.Duration) (verdictsByAgent, []agentspan.Span) {
	verdicts := b.link(spawnWait)
	for id, t := range b.transcripts {
		b.outdated = b.outdated || t.contradictsFold(b.drafts[id])
	}
	final, waiting := b.assembler.Preview(b.now)
	isLate := b.lateness.noteOutput(final, waiting)
	if isLate {
		b.outdated = true
	}
	b.linker.Forget(b.now)
	// The clock moves last, so that what has just come is matched before any wait ends.
	b.now = b.now.Add(passed)
	addSpans(b.drafts, final)
	return verdicts, waiting
}

// Outdated reports that a record has changed what was final. Only a new Builder can then give a true tree,
// and only if it has that record before its first Update or Advance.
func (b *Builder) Outdated() bool { return b.outdated }

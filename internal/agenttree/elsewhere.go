package agenttree

import (
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// Telemetry does not say in which of Codex's homes a turn ran. Where a session
// is in two, the transcripts do: work that only the other home's have is left out of the tree.

// AddElsewhere takes a part of a transcript in a home that the tree is not about. It is for Build, and not for Update.
func (b *Builder) AddElsewhere(part *rollout.Part) {
	if b.elsewhere == nil {
		b.elsewhere = transcripts{}
	}
	b.elsewhere.add(part)
}

// takeFrom removes from an agent's telemetry the turns of this transcript that the one here lacks.
func (t *transcript) takeFrom(told draft, here *transcript) draft {
	if here == nil {
		return told // A transcript here names the agent, and only telemetry can stand in for its own.
	}
	kept := slices.DeleteFunc(slices.Clone(told.steps), func(step Step) bool {
		turn := t.place(&step)
		return turn != nil && here.byKey[turn.key] == nil
	})
	if len(kept) == len(told.steps) {
		return told
	}
	rest := draft{steps: kept}
	for i := range kept {
		rest.during.Cover(event.Interval{Start: event.Time(kept[i].Start.UnixNano()), End: event.Time(kept[i].End.UnixNano())})
	}
	return rest
}

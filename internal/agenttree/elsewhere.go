package agenttree

import (
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// This file keeps the work of Codex's other homes out of a tree. Telemetry does not say in which home a turn ran.
// Where a session is in two homes, the transcripts tell: a turn that only the other home's transcript has ran there.

// AddElsewhere takes a part of a transcript in a home that the tree is not about. It is for Build, and not for Update.
func (b *Builder) AddElsewhere(part *rollout.Part) {
	if b.elsewhere == nil {
		b.elsewhere = transcripts{}
	}
	b.elsewhere.add(part)
}

// withoutTurnsOf returns the draft without the turns that the other home's transcript has and this home's lacks.
func (d draft) withoutTurnsOf(inOtherHome, inThisHome *transcript) draft {
	if inThisHome == nil {
		return d // A transcript in this home names the agent, and only telemetry can stand in for the agent's own.
	}
	kept := slices.DeleteFunc(slices.Clone(d.steps), func(step Step) bool {
		turn := inOtherHome.turnOf(&step)
		return turn != nil && inThisHome.turnsByKey[turn.key] == nil
	})
	if len(kept) == len(d.steps) {
		return d
	}
	rest := draft{steps: kept}
	for i := range kept {
		rest.during.Cover(event.Interval{Start: fromTime(kept[i].Start), End: fromTime(kept[i].End)})
	}
	return rest
}

package agenttree

import (
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// draft is what a Builder keeps of an agent between trees: its steps from telemetry, and the sum of its folded steps.
//
// The steps never come from a transcript, which is merged in anew for each tree. The folded tally covers both sources.
type draft struct {
	// during covers every span that was added, also those that have been folded since.
	during event.Interval
	steps  []Step
	folded Tally
	// foldedUntil is the time up to which the agent's steps are folded. It is set only by a fold that had the agent's transcript.
	foldedUntil time.Time
	// foldedTurns counts the transcript's own turns that had ended by foldedUntil.
	foldedTurns int
}

// addSpans adds each span, as a step, to the draft of its agent.
func addSpans(drafts map[lineage.AgentID]draft, spans []agentspan.Span) {
	for i := range spans {
		span := &spans[i]
		d := drafts[span.Agent.Agent]
		d.during.Cover(span.Interval)
		d.steps = append(d.steps, stepFromSpan(span))
		drafts[span.Agent.Agent] = d
	}
}

// cloneDrafts returns drafts whose steps can be changed.
func cloneDrafts(drafts map[lineage.AgentID]draft) map[lineage.AgentID]draft {
	clones := maps.Clone(drafts)
	for id, d := range clones {
		d.steps = slices.Clone(d.steps)
		clones[id] = d
	}
	return clones
}

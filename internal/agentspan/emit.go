package agentspan

import (
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// spanIn starts a span with what it has from its turn and its agent.
func spanIn(t *turn, operation Operation, id lineage.SpanID, during event.Interval) Span {
	var to destination // Preview also shows turns that have not been routed.
	if t.isRouted() {
		to = *t.destination
	}
	span := Span{
		Operation:  operation,
		Span:       lineage.Span{Trace: to.trace, ID: id},
		Parent:     t.spanID,
		Session:    to.session,
		Interval:   during,
		Resource:   t.launchOrAgents().Resource,
		Unsampled:  to.dropped,
		Agent:      t.agent.lineage,
		Traits:     t.agent.description(),
		Turn:       t.name,
		TurnSpan:   t.id,
		TraceState: t.traceState,
	}
	span.Model.Name = span.Traits.Model
	if len(t.models) > 0 {
		span.Model.Name = t.models[len(t.models)-1]
	}
	return span
}

func (as *Assembler) emit(span Span) { as.output = append(as.output, span) }

// isReady reports whether work is in a routed turn, and has its details or has waited for them.
func (as *Assembler) isReady(w *work, detailed bool) bool {
	if w.turn == nil || !w.turn.isRouted() {
		return false
	}
	a := w.agent
	if detailed && a.isDescribed() {
		return true
	}
	// Spans that name no agent pass spawn_link at once, and so can be older than the records that give their details.
	return as.hasSettled(a.session, w.arrived) && as.hasSettled(a.session, a.firstSeen)
}

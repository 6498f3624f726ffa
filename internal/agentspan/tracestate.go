package agentspan

import (
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// traceStateOf returns the trace state of the request that a turn works for, or none where that is in doubt.
// It is asked once, as the turn is routed. One thread can serve many requests, so a turn never takes the state
// of the place where it is put for want of a better one.
func (as *Assembler) traceStateOf(t *turn, by starter, confidence certainty) event.TraceState {
	if isStale(t.agent, by.request) {
		return ""
	}
	if by.request != nil {
		return by.request.TraceState
	}
	state := t.traceState // that of its own spans
	// Those may be yet to come. They also have none where Codex starts a new trace, as for a reviewer.
	startedBy := confidence == known || t == t.agent.turns[0]
	if state == "" && startedBy && t.hangsFrom != nil {
		state = t.hangsFrom.traceState
	}
	if as.mayServeAnother(t, state) {
		return ""
	}
	return state
}

// mayServeAnother reports whether a turn may be doing the task of a request with another trace state. A task that finds
// its agent busy starts no turn. Codex runs it afterwards, in a turn that has a new ID and the trace state of the last one.
func (as *Assembler) mayServeAnother(t *turn, state event.TraceState) bool {
	if !t.sentIn.IsZero() || t.initial {
		return false // It has a task of its own.
	}
	for _, earlier := range slices.Backward(t.agent.turnsUntil(t.Start)) {
		if earlier == t {
			continue
		}
		if earlier.state != mentioned {
			return false
		}
		sender := as.starterAt(earlier, earlier.sentIn).startingTurn()
		if !earlier.sentIn.IsZero() && (sender == nil || sender.traceState != state) {
			return true
		}
	}
	return false
}

// showTraceState notes the trace state on one of a turn's own spans. That of a routed turn stands, since spans have left with it.
func (t *turn) showTraceState(state event.TraceState) {
	if t.destination == nil && t.traceState == "" {
		t.traceState = state
	}
}

package agentspan

import (
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// traceStateOf returns the trace state of the request that a turn works for, or none where that is in doubt.
// It is asked once, as the turn is routed. One thread can serve many requests, so a turn takes the state
// of the turn above it only if that turn started it, and not if it is merely the best place for it.
func (as *Assembler) traceStateOf(t *turn, by starter, confidence certainty) event.TraceState {
	if isStale(t.agent, by.request) {
		return ""
	}
	if by.request != nil {
		return by.request.TraceState
	}
	// So far the turn has the state of its own spans. They may be yet to come,
	// and they have none where Codex starts a new trace, as for a reviewer.
	state := t.traceState
	startedByTurnAbove := t.hangsFrom != nil && (confidence == known || t == t.agent.turns[0])
	if state == "" && startedByTurnAbove {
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
	hasOwnTask := !t.sentIn.IsZero() || t.initial
	if hasOwnTask {
		return false
	}
	// A task that started no turn has left a mentioned turn behind.
	for _, earlier := range slices.Backward(t.agent.turnsUntil(t.Start)) {
		if earlier == t {
			continue
		}
		if earlier.state != mentioned {
			return false
		}
		if earlier.sentIn.IsZero() {
			continue
		}
		sender := as.starterAt(earlier, earlier.sentIn).startingTurn()
		if sender == nil || sender.traceState != state {
			return true
		}
	}
	return false
}

// showTraceState notes the trace state on one of a turn's own spans. A routed turn keeps its state, since spans have been emitted with it.
func (t *turn) showTraceState(state event.TraceState) {
	if !t.isRouted() && t.traceState == "" {
		t.traceState = state
	}
}

package agenttree

import (
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// sameFailureWithin is less than any pause before a retry. Codex logs the failure of a stream twice, at once.
const sameFailureWithin = event.Time(20 * time.Millisecond)

// setRetries gives each failed request to the next model call of its turn. The steps must be in order.
func (x *agentExtras) setRetries(steps []Step) {
	failed := x.queueFailedRequests()
	for i := range steps {
		step := &steps[i]
		switch {
		case step.Kind == StepTurn:
			// What failed before a turn began is no retry of that turn's calls.
			failed.takeUntil(step.Start)
		case step.isOwnModelCall():
			step.Retried = failed.takeUntil(step.End)
			if step.hasCause() && len(step.Retried) > 0 {
				// The last failure is the call's own cause, and no retry followed it.
				step.Retried = step.Retried[:len(step.Retried)-1]
			}
		}
	}
}

// requestQueue has an agent's failed requests that no step has taken yet.
type requestQueue struct {
	// ends are in order, and each is a key of causes.
	ends   []event.Time
	causes map[event.Time]event.Cause
}

// queueFailedRequests takes the requests from logs, or from spans if no log has any.
func (x *agentExtras) queueFailedRequests() requestQueue {
	causes := x.failedRequests[event.FromLog]
	if len(causes) == 0 {
		causes = x.failedRequests[event.FromSpan]
	}
	ends := slices.Sorted(maps.Keys(causes))
	ends = slices.CompactFunc(ends, func(a, b event.Time) bool { return max(a, b)-min(a, b) < sameFailureWithin })
	return requestQueue{ends: ends, causes: causes}
}

// takeUntil removes the requests that ended by a time, and returns their causes.
func (q *requestQueue) takeUntil(until time.Time) (taken []event.Cause) {
	for len(q.ends) > 0 && !toTime(q.ends[0]).After(until) {
		taken = append(taken, q.causes[q.ends[0]])
		q.ends = q.ends[1:]
	}
	return taken
}

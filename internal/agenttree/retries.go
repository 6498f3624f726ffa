package agenttree

import (
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// sameFailure is less than any pause before a retry. Codex logs the failure of a stream twice, at once.
const sameFailure = event.Time(20 * time.Millisecond)

// noteRetries gives each failed request to the next model call of its turn. The steps are in order.
func (x *agentExtras) noteRetries(steps []Step) {
	failures := x.failures[event.FromLog]
	if len(failures) == 0 {
		failures = x.failures[event.FromSpan]
	}
	times := slices.CompactFunc(slices.Sorted(maps.Keys(failures)), func(a, b event.Time) bool { return max(a, b)-min(a, b) < sameFailure })
	takeUntil := func(end time.Time) (causes []event.Cause) {
		for ; len(times) > 0 && !toTime(times[0]).After(end); times = times[1:] {
			causes = append(causes, failures[times[0]])
		}
		return causes
	}
	for i := range steps {
		switch step := &steps[i]; {
		case step.Kind == StepTurn:
			takeUntil(step.Start)
		case step.Kind == StepModel && !step.Background:
			if step.Retried = takeUntil(step.End); step.Cause.Type != "" && len(step.Retried) > 0 {
				step.Retried = step.Retried[:len(step.Retried)-1] // The last is its own cause.
			}
		}
	}
}

package historytest

import (
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

// Split parts a run into what Codex could have exported by the time at which it made an agent, and the rest.
func Split(run capture.Capture, agent capture.Agent) (before, after []capture.Request) {
	made := time.UnixMilli(madeAt(agent.ID))
	for _, request := range run.Requests {
		before = append(before, keep(request, func(at time.Time) bool { return at.Before(made) }))
		after = append(after, keep(request, func(at time.Time) bool { return !at.Before(made) }))
	}
	return before, after
}

func keep(request capture.Request, wanted func(time.Time) bool) capture.Request {
	kept := request.Clone()
	for _, resource := range kept.Logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			scope.LogRecords().RemoveIf(func(record plog.LogRecord) bool { return !wanted(record.ObservedTimestamp().AsTime()) })
		}
	}
	for _, resource := range kept.Traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			scope.Spans().RemoveIf(func(span ptrace.Span) bool { return !wanted(span.EndTimestamp().AsTime()) })
		}
	}
	return kept
}

package collectortest

import (
	"fmt"
	"iter"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// LogRecords yields every record of a batch.
func LogRecords(logs plog.Logs) iter.Seq[plog.LogRecord] {
	return func(yield func(plog.LogRecord) bool) {
		for _, resource := range logs.ResourceLogs().All() {
			for _, scope := range resource.ScopeLogs().All() {
				for _, record := range scope.LogRecords().All() {
					if !yield(record) {
						return
					}
				}
			}
		}
	}
}

// Spans yields every span of a batch.
func Spans(traces ptrace.Traces) iter.Seq[ptrace.Span] {
	return func(yield func(ptrace.Span) bool) {
		for _, resource := range traces.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					if !yield(span) {
						return
					}
				}
			}
		}
	}
}

// Text returns an attribute as text, or "" if it is missing.
func Text(attributes pcommon.Map, key string) string {
	if value, ok := attributes.Get(key); ok {
		return value.AsString()
	}
	return ""
}

// Describe gives all that a backend shows of a span.
func Describe(s ptrace.Span) string {
	return fmt.Sprintln(s.Name(), s.TraceID(), s.SpanID(), s.ParentSpanID(),
		s.StartTimestamp(), s.EndTimestamp(), s.Status().Code(), s.Links().Len(), s.Attributes().AsRaw())
}

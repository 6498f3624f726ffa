package history

import (
	"iter"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// records is decoded telemetry of both signals.
type records struct {
	logs  plog.Logs
	spans ptrace.Traces
}

func newRecords() records { return records{plog.NewLogs(), ptrace.NewTraces()} }

func (r records) count() int { return r.logs.LogRecordCount() + r.spans.SpanCount() }

// redact removes content, and encodes what is left. All new telemetry passes through here, whatever a pipeline has let through.
func (r records) redact(projects *project.Locator) batch {
	redactor := codex.Redactor{Keep: codex.Project, DropUnused: true, Projects: projects}
	redactor.Logs(r.logs)
	redactor.Traces(r.spans)
	return r.encode()
}

func (r records) encode() batch {
	// Marshalling pdata cannot fail.
	logs, _ := new(plog.ProtoMarshaler).MarshalLogs(r.logs)
	spans, _ := new(ptrace.ProtoMarshaler).MarshalTraces(r.spans)
	return batch{logs: logs, spans: spans}
}

func (r records) eachLog() iter.Seq2[pcommon.Resource, plog.LogRecord] {
	return func(yield func(pcommon.Resource, plog.LogRecord) bool) {
		for _, resource := range r.logs.ResourceLogs().All() {
			for _, scope := range resource.ScopeLogs().All() {
				for _, record := range scope.LogRecords().All() {
					if !yield(resource.Resource(), record) {
						return
					}
				}
			}
		}
	}
}

func (r records) eachSpan() iter.Seq2[pcommon.Resource, ptrace.Span] {
	return func(yield func(pcommon.Resource, ptrace.Span) bool) {
		for _, resource := range r.spans.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					if !yield(resource.Resource(), span) {
						return
					}
				}
			}
		}
	}
}

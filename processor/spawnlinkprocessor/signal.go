package spawnlinkprocessor

import (
	"context"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/spawnlink/otelcol-codex/internal/codex"
)

// signal makes batches that go to one next consumer. With its two
// implementations, it is all that tells logs from traces.
type signal interface {
	name() pipeline.Signal
	newBatch() batch
	unmarshal([]byte) (batch, error)
}

type logsSignal struct{ next consumer.Logs }

func (logsSignal) name() pipeline.Signal { return pipeline.SignalLogs }

func (s logsSignal) newBatch() batch { return s.wrap(plog.NewLogs()) }

func (s logsSignal) unmarshal(data []byte) (batch, error) {
	logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(data)
	if err != nil {
		return nil, err
	}
	return s.wrap(logs), nil
}

func (s logsSignal) wrap(logs plog.Logs) batch {
	return &nested[plog.ResourceLogs, plog.ScopeLogs, plog.LogRecord]{
		resources:  logs.ResourceLogs(),
		scopes:     func(r plog.ResourceLogs) slice[plog.ScopeLogs] { return r.ScopeLogs() },
		records:    func(s plog.ScopeLogs) slice[plog.LogRecord] { return s.LogRecords() },
		newRecord:  plog.NewLogRecord,
		readRecord: (*codex.Facts).ReadLog,
		readOnly:   logs.IsReadOnly,
		sendAll:    func(ctx context.Context) error { return s.next.ConsumeLogs(ctx, logs) },
		marshalAll: func() ([]byte, error) { return new(plog.ProtoMarshaler).MarshalLogs(logs) },
	}
}

type tracesSignal struct{ next consumer.Traces }

func (tracesSignal) name() pipeline.Signal { return pipeline.SignalTraces }

func (s tracesSignal) newBatch() batch { return s.wrap(ptrace.NewTraces()) }

func (s tracesSignal) unmarshal(data []byte) (batch, error) {
	traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(data)
	if err != nil {
		return nil, err
	}
	return s.wrap(traces), nil
}

func (s tracesSignal) wrap(traces ptrace.Traces) batch {
	return &nested[ptrace.ResourceSpans, ptrace.ScopeSpans, ptrace.Span]{
		resources:  traces.ResourceSpans(),
		scopes:     func(r ptrace.ResourceSpans) slice[ptrace.ScopeSpans] { return r.ScopeSpans() },
		records:    func(s ptrace.ScopeSpans) slice[ptrace.Span] { return s.Spans() },
		newRecord:  ptrace.NewSpan,
		readRecord: (*codex.Facts).ReadSpan,
		readOnly:   traces.IsReadOnly,
		sendAll:    func(ctx context.Context) error { return s.next.ConsumeTraces(ctx, traces) },
		marshalAll: func() ([]byte, error) { return new(ptrace.ProtoMarshaler).MarshalTraces(traces) },
	}
}

// What pdata takes in memory beyond the encoded size: for a record with its
// item and its stamps, and for each attribute.
const (
	recordOverhead    = 1024
	attributeOverhead = 64
)

// footprint estimates the memory that holding a record takes.
func footprint(r record) int64 {
	size := recordOverhead
	attributes := r.Attributes().Len()
	switch r := r.(type) {
	case plog.LogRecord:
		size += new(plog.ProtoMarshaler).LogRecordSize(r)
	case ptrace.Span:
		size += new(ptrace.ProtoMarshaler).SpanSize(r)
		for _, event := range r.Events().All() {
			attributes += 1 + event.Attributes().Len()
		}
	}
	return int64(size + attributes*attributeOverhead)
}

// Package codextest makes records in Codex's shapes, for the tests and
// benchmarks that need trees or mishaps that no capture has.
package codextest

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

// Attributes are a record's, as pcommon.Map.FromRaw takes them.
type Attributes = map[string]any

// Record is a log record or, with a Name, a span. Its IDs are words, which
// SpanID and TraceID turn into bytes.
type Record struct {
	Name                string
	Trace, Span, Parent string
	Attributes          Attributes
	Events              []Attributes
	Resource            Attributes
	Start, End          pcommon.Timestamp
	Unsampled           bool
}

// With returns the record with more attributes, given as keys and values.
func (r Record) With(pairs ...string) Record {
	r.Attributes = maps.Clone(r.Attributes)
	for pair := range slices.Chunk(pairs, 2) {
		r.Attributes[pair[0]] = pair[1]
	}
	return r
}

// In returns the record with a span ID.
func (r Record) In(span string) Record {
	r.Span = span
	return r
}

// SpanID returns the span ID that a word stands for.
func SpanID(word string) pcommon.SpanID {
	if word == "" {
		return pcommon.SpanID{}
	}
	sum := sha256.Sum256([]byte(word))
	return pcommon.SpanID(sum[:])
}

// TraceID returns the trace ID that a word stands for.
func TraceID(word string) pcommon.TraceID {
	sum := sha256.Sum256([]byte("trace " + word))
	return pcommon.TraceID(sum[:])
}

// Traceparent returns the W3C header of a span, sampled or not.
func Traceparent(trace, span string, sampled bool) string {
	return fmt.Sprintf("00-%s-%s-%s", TraceID(trace), SpanID(span), map[bool]string{true: "01", false: "00"}[sampled])
}

// Requests returns the records as one request for each signal that they have.
func Requests(records ...Record) []capture.Request {
	logs := plog.NewLogs()
	traces := ptrace.NewTraces()
	for _, r := range records {
		if r.Name == "" {
			group := logs.ResourceLogs().AppendEmpty()
			fill(group.Resource().Attributes(), r.Resource)
			r.writeLog(group.ScopeLogs().AppendEmpty().LogRecords().AppendEmpty())
		} else {
			group := traces.ResourceSpans().AppendEmpty()
			fill(group.Resource().Attributes(), r.Resource)
			r.writeSpan(group.ScopeSpans().AppendEmpty().Spans().AppendEmpty())
		}
	}
	requests := []capture.Request{capture.OfLogs(logs), capture.OfTraces(traces)}
	return slices.DeleteFunc(requests, func(r capture.Request) bool { return r.Records() == 0 })
}

func (r Record) writeLog(to plog.LogRecord) {
	fill(to.Attributes(), r.Attributes)
	to.SetObservedTimestamp(r.End)
	if r.Span != "" {
		to.SetTraceID(TraceID(r.Trace))
		to.SetSpanID(SpanID(r.Span))
		to.SetFlags(plog.DefaultLogRecordFlags.WithIsSampled(!r.Unsampled))
	}
}

func (r Record) writeSpan(to ptrace.Span) {
	to.SetName(r.Name)
	to.SetTraceID(TraceID(r.Trace))
	to.SetSpanID(SpanID(r.Span))
	to.SetParentSpanID(SpanID(r.Parent))
	to.SetStartTimestamp(r.Start)
	to.SetEndTimestamp(r.End)
	fill(to.Attributes(), r.Attributes)
	for _, attributes := range r.Events {
		event := to.Events().AppendEmpty()
		event.SetTimestamp(r.End)
		fill(event.Attributes(), attributes)
	}
}

func fill(to pcommon.Map, from Attributes) {
	for _, key := range slices.Sorted(maps.Keys(from)) {
		if err := to.PutEmpty(key).FromRaw(from[key]); err != nil {
			panic(err)
		}
	}
}

// Log returns an agent's log of an event, with more attributes as keys and values.
func Log(event, agent string, pairs ...string) Record {
	return Record{Attributes: Attributes{"event.name": event, "conversation.id": agent}}.With(pairs...)
}

// Span returns one of Codex's spans, with attributes as keys and values.
func Span(name, span, parent string, pairs ...string) Record {
	return Record{
		Name:       name,
		Span:       span,
		Parent:     parent,
		Attributes: Attributes{"target": "codex_core"},
		Start:      1e9,
		End:        2e9,
	}.With(pairs...)
}

// Hook returns a hook's record, with more attributes as keys and values.
func Hook(event, session string, pairs ...string) Record {
	return Record{Attributes: Attributes{"hook_event_name": event, "session_id": session}}.With(pairs...)
}

// Root returns the log by which an agent is known to be a root.
func Root(agent string) Record {
	return Log("codex.startup_phase", agent, "startup.phase", "thread_start_total")
}

// Work returns a log that only names its agent.
func Work(agent string) Record { return Log("codex.turn_ttft", agent) }

// SpawnResult returns the log of a successful spawn call.
func SpawnResult(caller, call, output string) Record {
	return Log("codex.tool_result", caller,
		"tool_name", "spawn_agent", "tool_namespace", "collaboration", "call_id", call, "success", "true", "output", output)
}

// SpawnOf returns the log of a v1 spawn call, whose output names the child.
func SpawnOf(caller, call, child string) Record {
	return SpawnResult(caller, call, fmt.Sprintf(`{"agent_id":%q}`, child)).With("tool_namespace", "multi_agent_v1")
}

// Announcement returns the log in which a v2 parent names its child.
func Announcement(parent, child string) Record {
	return Record{Attributes: Attributes{"event.name": "codex.agent_communication"}}.
		With("kind", "spawn", "state", "send", "sender_thread_id", parent, "receiver_thread_id", child)
}

// ResultSpan returns the span that bears a result as its event.
func ResultSpan(result Record, span, parent string) Record {
	bearer := Span("dispatch_tool_call_with_state", span, parent)
	event := maps.Clone(result.Attributes)
	delete(event, "output")
	bearer.Events = []Attributes{event}
	return bearer
}

// Turn returns the span of an agent's turn, which it names after the turn.
func Turn(agent, turn, parent string) Record {
	return Span("session_task.turn", turn, parent, "thread.id", agent, "turn.id", turn, "codex.turn.token_usage.input_tokens", "0")
}

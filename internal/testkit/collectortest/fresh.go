package collectortest

import (
	"encoding/binary"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

// Fresh returns a copy of a capture as another run of the same script: its
// thread, turn, trace and span IDs are new, in the truth too. Call IDs stay,
// as some providers repeat them. Each n gives other IDs, and always the same.
func Fresh(original capture.Capture, n int) capture.Capture {
	var m mask
	// An odd multiplier maps distinct numbers to distinct masks, also in their last 6 bytes.
	binary.BigEndian.PutUint64(m[:], uint64(n+1)*0x9e3779b97f4a7c15)
	fresh := capture.Capture{Truth: m.truth(original.Truth), Hooks: m.logs(original.Hooks)}
	for _, request := range original.Requests {
		fresh.Requests = append(fresh.Requests, capture.Request{Logs: m.logs(request.Logs), Traces: m.traces(request.Traces)})
	}
	return fresh
}

// mask is XORed into the end of every ID, so that equal IDs stay equal.
type mask [8]byte

var (
	uuidTail    = regexp.MustCompile(`-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}`)
	traceparent = regexp.MustCompile(`^00-([0-9a-f]{32})-([0-9a-f]{16})-(0[01])$`)
)

// id leaves an empty ID empty.
func (m mask) id(id []byte) []byte {
	if slices.ContainsFunc(id, func(b byte) bool { return b != 0 }) {
		for i := 1; i <= min(len(id), len(m)); i++ {
			id[len(id)-i] ^= m[len(m)-i]
		}
	}
	return id
}

func (m mask) traceID(id pcommon.TraceID) pcommon.TraceID { return pcommon.TraceID(m.id(id[:])) }

func (m mask) spanID(id pcommon.SpanID) pcommon.SpanID { return pcommon.SpanID(m.id(id[:])) }

func (m mask) hex(digits string) string {
	id, _ := hex.DecodeString(digits) // Callers pass only hex digits.
	return hex.EncodeToString(m.id(id))
}

func (m mask) text(text string) string {
	if !strings.Contains(text, "-") {
		return text
	}
	if parts := traceparent.FindStringSubmatch(text); parts != nil {
		return strings.Join([]string{"00", m.hex(parts[1]), m.hex(parts[2]), parts[3]}, "-")
	}
	return uuidTail.ReplaceAllStringFunc(text, func(tail string) string {
		last := strings.LastIndexByte(tail, '-') + 1
		return tail[:last] + m.hex(tail[last:])
	})
}

func (m mask) attributes(attributes pcommon.Map) {
	for _, value := range attributes.All() {
		if text := m.text(value.Str()); text != value.Str() {
			value.SetStr(text)
		}
	}
}

func (m mask) logs(original plog.Logs) plog.Logs {
	logs := plog.NewLogs()
	original.CopyTo(logs)
	for _, resource := range logs.ResourceLogs().All() {
		m.attributes(resource.Resource().Attributes())
	}
	for record := range LogRecords(logs) {
		record.SetTraceID(m.traceID(record.TraceID()))
		record.SetSpanID(m.spanID(record.SpanID()))
		m.attributes(record.Attributes())
	}
	return logs
}

func (m mask) traces(original ptrace.Traces) ptrace.Traces {
	traces := ptrace.NewTraces()
	original.CopyTo(traces)
	for _, resource := range traces.ResourceSpans().All() {
		m.attributes(resource.Resource().Attributes())
	}
	for span := range Spans(traces) {
		span.SetTraceID(m.traceID(span.TraceID()))
		span.SetSpanID(m.spanID(span.SpanID()))
		span.SetParentSpanID(m.spanID(span.ParentSpanID()))
		m.attributes(span.Attributes())
		for _, event := range span.Events().All() {
			m.attributes(event.Attributes())
		}
		for _, link := range span.Links().All() {
			link.SetTraceID(m.traceID(link.TraceID()))
			link.SetSpanID(m.spanID(link.SpanID()))
		}
	}
	return traces
}

func (m mask) truth(truth capture.Truth) capture.Truth {
	truth.Agents = slices.Clone(truth.Agents)
	for i := range truth.Agents {
		agent := &truth.Agents[i]
		agent.ID = m.text(agent.ID)
		agent.Session = m.text(agent.Session)
		agent.Parent = m.text(agent.Parent)
		agent.SpawnCall = m.text(agent.SpawnCall) // A code-mode call's ID holds a UUID.
		agent.Turns = mapped(agent.Turns, m.text)
		agent.SpawnSpan = mapped(agent.SpawnSpan, m.hex)
	}
	truth.FailedSpawns = mapped(truth.FailedSpawns, m.text)
	return truth
}

func mapped(texts []string, change func(string) string) []string {
	var changed []string
	for _, text := range texts {
		changed = append(changed, change(text))
	}
	return changed
}

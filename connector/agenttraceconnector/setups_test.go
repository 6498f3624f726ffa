package agenttraceconnector

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

// These helpers deliver a capture as Codex would have in another setup.

func allSpans(c capture.Capture) map[pcommon.SpanID]ptrace.Span {
	spans := map[pcommon.SpanID]ptrace.Span{}
	for _, request := range c.Requests {
		for _, group := range request.Traces.ResourceSpans().All() {
			for _, scope := range group.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					spans[span.SpanID()] = span
				}
			}
		}
	}
	return spans
}

// keeping returns a copy of a request with only some of its records.
func keeping(request capture.Request, log func(plog.LogRecord) bool, span func(ptrace.Span) bool) capture.Request {
	request = request.Clone()
	for _, group := range request.Logs.ResourceLogs().All() {
		for _, scope := range group.ScopeLogs().All() {
			scope.LogRecords().RemoveIf(func(r plog.LogRecord) bool { return !log(r) })
		}
	}
	for _, group := range request.Traces.ResourceSpans().All() {
		for _, scope := range group.ScopeSpans().All() {
			scope.Spans().RemoveIf(func(s ptrace.Span) bool { return !span(s) })
		}
	}
	return request
}

// holdingBack takes out each spawn's span and all above it but the request, as Codex does with an MCP server.
func holdingBack(c capture.Capture) (onTime capture.Capture, held []capture.Request) {
	spans, isHeld := allSpans(c), map[pcommon.SpanID]bool{}
	for id, span := range spans {
		if !slices.ContainsFunc(c.Truth.Agents, func(a capture.Agent) bool { return slices.Contains(a.SpawnSpan, id.String()) }) {
			continue
		}
		for found := true; found && span.Name() != "turn/start"; span, found = spans[span.ParentSpanID()] {
			isHeld[span.SpanID()] = true
		}
	}
	onTime.Truth = c.Truth
	for _, request := range c.Requests {
		onTime.Requests = append(onTime.Requests, keeping(request, func(plog.LogRecord) bool { return true }, func(s ptrace.Span) bool { return !isHeld[s.SpanID()] }))
		if late := keeping(request, func(plog.LogRecord) bool { return false }, func(s ptrace.Span) bool { return isHeld[s.SpanID()] }); late.Records() > 0 {
			held = append(held, late)
		}
	}
	return onTime, held
}

// slowedDown delivers a run as if the model and the tools had taken some times
// as long: logs every second, and spans every five, each after its children.
func slowedDown(c capture.Capture, times float64) capture.Capture {
	spans, closed := allSpans(c), map[pcommon.SpanID]pcommon.Timestamp{}
	first := pcommon.Timestamp(1 << 63)
	for _, span := range spans {
		end := span.EndTimestamp()
		first = min(first, span.StartTimestamp())
		for found := true; found; span, found = spans[span.ParentSpanID()] {
			if closed[span.SpanID()] = max(closed[span.SpanID()], end); spans[span.ParentSpanID()] != (ptrace.Span{}) && spans[span.ParentSpanID()].Name() == "turn/start" {
				break // a turn hangs from its request by ID alone, and does not keep it open
			}
		}
	}
	second := func(at pcommon.Timestamp, every int) int {
		return every * (1 + int(time.Duration(max(at, first)-first).Seconds()*times)/every)
	}
	type batch struct {
		second int
		capture.Request
	}
	var batches []batch
	for _, request := range c.Requests {
		seconds := map[int]bool{}
		keeping(request,
			func(r plog.LogRecord) bool { seconds[second(r.ObservedTimestamp(), 1)] = true; return true },
			func(s ptrace.Span) bool { seconds[second(closed[s.SpanID()], 5)] = true; return true })
		for _, at := range slices.Sorted(maps.Keys(seconds)) {
			batches = append(batches, batch{at, keeping(request,
				func(r plog.LogRecord) bool { return second(r.ObservedTimestamp(), 1) == at },
				func(s ptrace.Span) bool { return second(closed[s.SpanID()], 5) == at })})
		}
	}
	slices.SortStableFunc(batches, func(a, b batch) int { return cmp.Compare(a.second, b.second) })
	slow := capture.Capture{Truth: c.Truth}
	slow.Truth.ArrivalSeconds = nil
	for _, b := range batches {
		slow.Requests, slow.Truth.ArrivalSeconds = append(slow.Requests, b.Request), append(slow.Truth.ArrivalSeconds, float64(b.second))
	}
	return slow
}

func logsAlone(c capture.Capture) capture.Capture {
	alone := capture.Capture{Truth: c.Truth}
	for _, request := range c.Requests {
		alone.Requests = append(alone.Requests, keeping(request, func(plog.LogRecord) bool { return true }, func(ptrace.Span) bool { return false }))
	}
	return alone
}

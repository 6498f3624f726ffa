package codex

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Most of what Codex sends says nothing about its agents. This file picks the
// rest. The readers look at no other record, so redaction can drop the others
// and change nothing: to read another record is to name it here, or in shapeOf.

// usedLog returns a log record's fields if the readers use it.
func usedLog(record plog.LogRecord) (fields, bool) {
	f, ok := logFields(record)
	return f, ok && f.isUsedLog()
}

// usedSpan returns a span's fields if the readers use it.
func usedSpan(span ptrace.Span) (fields, bool) {
	f, ok := spanFields(span)
	return f, ok && f.isUsedSpan(span)
}

// CopyUsedLogs copies the records that readers use, and spares the work of copying the others.
func CopyUsedLogs(from, to plog.Logs) {
	for _, group := range from.ResourceLogs().All() {
		copied := to.ResourceLogs().AppendEmpty()
		group.Resource().CopyTo(copied.Resource())
		records := copied.ScopeLogs().AppendEmpty().LogRecords()
		for _, scope := range group.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				if _, used := usedLog(record); used {
					record.CopyTo(records.AppendEmpty())
				}
			}
		}
	}
}

// CopyUsedSpans is like CopyUsedLogs.
func CopyUsedSpans(from, to ptrace.Traces) {
	for _, group := range from.ResourceSpans().All() {
		copied := to.ResourceSpans().AppendEmpty()
		group.Resource().CopyTo(copied.Resource())
		spans := copied.ScopeSpans().AppendEmpty().Spans()
		for _, scope := range group.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				if _, used := usedSpan(span); used {
					span.CopyTo(spans.AppendEmpty())
				}
			}
		}
	}
}

func (f *fields) isUsedLog() bool {
	// The lifecycle records that are proposed for Codex have no name yet, only agent_id.
	if f.hook != "" || f.agent != "" {
		return true
	}
	switch f.event {
	case eventThreadStarts, eventPrompt, eventResponse, eventTurnCost, eventToolResult, eventToolDecision,
		eventAPIRequest, eventSocketConnect, eventSocketRequest, eventExit:
		return true
	case eventCommunication:
		return f.has(keyMessageKind)
	case eventToolProbe:
		return f.id(keyStage) == "tool" && !f.span.IsZero()
	case eventStartupPhase:
		return f.startsRoot()
	case eventStream:
		return f.id(keyEventKind) == streamCompleted || f.has(logUsage.input) || f.has(keyError)
	}
	return false
}

func (f *fields) isUsedSpan(span ptrace.Span) bool {
	if f.toolCall || f.request || f.usage || f.emitter() != "" {
		return true
	}
	for range eventsOf(span) {
		return true
	}
	switch shapeOf(span.Name()) {
	case shapeOther:
		return false
	case shapeResponse:
		return f.endsOutputItem()
	}
	return true
}

// startsRoot reports whether the record is of a phase that only a root goes through.
func (f *fields) startsRoot() bool {
	return f.event == eventStartupPhase && strings.HasPrefix(f.id(keyStartupPhase), "thread_start_")
}

// endsOutputItem tells the one response span that may lead to a tool call from those of the deltas.
func (f *fields) endsOutputItem() bool { return f.id(keyResponseFrom) == "output_item_done" }

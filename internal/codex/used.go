package codex

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Most of what Codex sends says nothing about its agents. This file picks the
// rest. The readers look at no other record, so redaction can drop the others
// and change nothing: to read another record is to name it here, or in shapeOf.

// UsesLog reports whether the readers use a log record.
func UsesLog(record plog.LogRecord) bool {
	_, used := usedLog(record)
	return used
}

// UsesSpan reports whether the readers use a span.
func UsesSpan(span ptrace.Span) bool {
	_, used := usedSpan(span)
	return used
}

// Bearing is what an attribute's key means to the readers.
type Bearing uint8

// The bearings.
const (
	// Unread attributes are removed by any redaction.
	Unread Bearing = iota
	Read
	// The rest are all that UsesLog and UsesSpan look at, beside names, a body that is a map, and whether IDs are set.
	// Those that decide have few values. A record with a mark is nearly always used, and UsesLog ignores a span's mark.
	Decides
	Marks
	MarksSpan
)

type bearing struct {
	key string
	Bearing
}

// bearings is a hash table that is quicker than a map, which counts for millions of attributes a second.
var bearings [1 << 10][]bearing

func bucket[Key string | []byte](key Key) *[]bearing {
	return &bearings[(len(key)<<5^int(key[0])<<2^int(key[len(key)-1]))%len(bearings)]
}

func init() {
	for b, keys := range map[Bearing][]anyKey{
		Decides:   {keyTarget, keyThread, keyEventName, keyMessageKind, keyStage, keyStartupPhase, keyEventKind, keyResponseFrom},
		Marks:     {keyHookEvent, keyAgent, keyAborted, keyMethod, callUsage.input, logUsage.input, keyError},
		MarksSpan: {keyConversation},
	} {
		for _, k := range keys {
			*bucket(k.line().name) = append(*bucket(k.line().name), bearing{k.line().name, b})
		}
	}
	for name := range table {
		*bucket(name) = append(*bucket(name), bearing{name, Read})
	}
}

// BearingOf takes a key as it is on the wire.
func BearingOf(key []byte) Bearing {
	if len(key) == 0 {
		return Unread
	}
	for _, known := range *bucket(key) {
		if known.key == string(key) {
			return known.Bearing
		}
	}
	return Unread
}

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
				if UsesLog(record) {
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
				if UsesSpan(span) {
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

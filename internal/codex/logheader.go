package codex

import (
	"cmp"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// LogHeader says what a log is, and whose work it reports. Any ID may be empty.
type LogHeader struct {
	// Name is the event's, such as codex.tool_result or codex.hook.Stop.
	Name string
	// At is 0 if the log has no time.
	At    pcommon.Timestamp
	Agent lineage.AgentID
	Turn  string
	Call  lineage.CallID
}

// ReadLogHeader takes any log. One that is not an event of Codex's is named codex.log.
func ReadLogHeader(record plog.LogRecord) LogHeader {
	f, isEvent := logFields(record)
	header := LogHeader{
		Name:  f.event,
		At:    cmp.Or(record.Timestamp(), record.ObservedTimestamp()),
		Agent: f.emitter(),
		Turn:  string(f.turnID()),
		Call:  f.callID(),
	}
	if f.event == eventCommunication && f.id(keyMessageState) == "send" {
		header.Agent = f.agentID(keySender)
	}
	if f.hook != "" {
		header.Name = eventPrefix + "hook." + f.hook
	} else if !isEvent {
		header.Name = eventPrefix + "log"
	}
	return header
}

// IsToolResult reports whether a log is one in which Codex numbers a tool's result.
func IsToolResult(record plog.LogRecord) bool {
	f, _ := logFields(record)
	return f.event == eventToolResult
}

package codex

import (
	"cmp"
	"iter"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

const (
	eventPrefix        = "codex."
	eventThreadStarts  = "codex.conversation_starts"
	eventStartupPhase  = "codex.startup_phase"
	eventPrompt        = "codex.user_prompt"
	eventResponse      = "codex.agent_response"
	eventTurnCost      = "codex.turn_cost"
	eventToolResult    = "codex.tool_result"
	eventToolDecision  = "codex.tool_decision"
	eventToolProbe     = "codex.guardian_probe_comparison"
	eventCommunication = "codex.agent_communication"
	eventSpawned       = "codex.multi_agent.spawned"
	eventAPIRequest    = "codex.api_request"
	eventSocketConnect = "codex.websocket_connect"
	eventSocketRequest = "codex.websocket_request"
	eventStream        = "codex.sse_event"

	streamCompleted = "response.completed"
	hookPostToolUse = "PostToolUse"
)

// identity is the attributes that say whose a record is. It is all that is
// read of most spans, in one pass and with no allocation.
type identity struct {
	event, hook                            string
	agent, conversation, thread, sessionID string
	// codexTarget is set by a target in one of Codex's crates.
	codexTarget bool
	// unusable is set by an ID that is present and invalid. The record must
	// not fall back on the next ID, which may be another agent's.
	unusable bool
	// toolCall, request and usage are set by the attributes that only those spans have.
	toolCall, request, usage bool
	// stamped is set by an earlier spawn_link's attributes.
	stamped bool
}

func identify(attributes pcommon.Map) (id identity) {
	last := func(text *string, v pcommon.Value) { *text = cmp.Or(ValidID(v.Str()), *text) }
	emitter := func(text *string, v pcommon.Value) {
		last(text, v)
		id.unusable = id.unusable || (isSet(v) && !isID(v))
	}
	for name, v := range attributes.All() {
		switch name {
		case keyTarget.name:
			id.codexTarget = id.codexTarget || (strings.HasPrefix(v.Str(), "codex_") && isID(v))
		case keyThread.name:
			last(&id.thread, v)
		case keyEventName.name:
			last(&id.event, v)
		case keyHookEvent.name:
			last(&id.hook, v)
		case keyAgent.name:
			emitter(&id.agent, v)
		case keyConversation.name:
			emitter(&id.conversation, v)
		case keySession.name:
			last(&id.sessionID, v)
		case keyAborted.name:
			id.toolCall = id.toolCall || keyAborted.accepts(v)
		case keyMethod.name:
			id.request = id.request || keyMethod.accepts(v)
		case callUsage.input.name:
			id.usage = id.usage || callUsage.input.accepts(v)
		case stamp.KeyScope:
			id.stamped = id.stamped || isID(v)
		}
	}
	return id
}

func (id *identity) isEvent() bool { return strings.HasPrefix(id.event, eventPrefix) }

func (id *identity) emitter() lineage.AgentID {
	if id.unusable {
		return ""
	}
	named := cmp.Or(id.agent, id.conversation, id.thread)
	if id.hook != "" {
		named = cmp.Or(named, id.sessionID)
	}
	return lineage.AgentID(named)
}

// fields reads the attributes of a log record, a span or a span event.
type fields struct {
	identity
	attributes pcommon.Map
	// span is the span that the record is, or is within.
	span lineage.Span
	// inBody marks a hook's payload that came as a log record's body.
	inBody bool
}

func newFields(attributes pcommon.Map, trace pcommon.TraceID, span pcommon.SpanID) fields {
	return fields{
		identity:   identify(attributes),
		attributes: attributes,
		span:       lineage.NewSpan(lineage.TraceID(trace), lineage.SpanID(span)),
	}
}

// logFields reports whether a log record is Codex's.
func logFields(record plog.LogRecord) (fields, bool) {
	f := newFields(record.Attributes(), record.TraceID(), record.SpanID())
	if record.Body().Type() == pcommon.ValueTypeMap {
		if body := identify(record.Body().Map()); body.hook != "" {
			body.stamped = f.stamped
			f.identity = body
			f.attributes = record.Body().Map()
			f.inBody = true
		}
	}
	if f.hook != "" {
		f.span = lineage.Span{} // whatever relayed the hook, its span is not Codex's
		return f, true
	}
	f.event = cmp.Or(f.event, ValidID(record.EventName()))
	return f, f.isEvent()
}

// spanFields reports whether a span is Codex's.
func spanFields(span ptrace.Span) (fields, bool) {
	f := newFields(span.Attributes(), span.TraceID(), span.SpanID())
	f.event = ""
	f.hook = ""
	if !f.codexTarget {
		for range eventsOf(span) {
			return f, true
		}
	}
	return f, f.codexTarget
}

// eventsOf yields a span's codex.* events.
func eventsOf(span ptrace.Span) iter.Seq2[fields, ptrace.SpanEvent] {
	return func(yield func(fields, ptrace.SpanEvent) bool) {
		for i := range span.Events().Len() {
			event := span.Events().At(i)
			if f := eventFields(span, event); f.isEvent() && !yield(f, event) {
				return
			}
		}
	}
}

func eventFields(span ptrace.Span, event ptrace.SpanEvent) fields {
	f := newFields(event.Attributes(), span.TraceID(), span.SpanID())
	f.event = cmp.Or(f.event, ValidID(event.Name()))
	f.hook = ""
	return f
}

// absent stands in for a missing attribute.
var absent = pcommon.NewValueEmpty()

// value returns the last accepted value under a key: Codex records a field again when it changes.
func (f *fields) value(k *key) pcommon.Value {
	found := absent
	for name, v := range f.attributes.All() {
		if name == k.name && k.accepts(v) {
			found = v
		}
	}
	return found
}

func (f *fields) has(k anyKey) bool { return isSet(f.value(k.line())) }

func (f *fields) id(k idKey) string { return f.value(k.key).Str() }

func (f *fields) agentID(k idKey) lineage.AgentID { return lineage.AgentID(f.id(k)) }

// count returns 0 if there is none.
func (f *fields) count(k countKey) int64 {
	n, _ := countOf(f.value(k.key))
	return n
}

func (f *fields) amount(k amountKey) (float64, bool) { return amountOf(f.value(k.key)) }

func (f *fields) isTrue(k flagKey) bool { return f.value(k.key).AsString() == "true" }

func (f *fields) isFalse(k flagKey) bool { return f.value(k.key).AsString() == "false" }

// text returns content: a string as it is, and a structured value as JSON. It
// is for passing on. What is to be parsed comes from excerpt.
func (f *fields) text(k contentKey) string { return f.value(k.key).AsString() }

// excerpt returns the part of a text that redaction keeps, or "".
func (f *fields) excerpt(k excerptKey) string {
	v := f.value(k.key)
	if !isSet(v) {
		return ""
	}
	return k.excerpt(*f, v.AsString())
}

func (f *fields) callID() lineage.CallID {
	if f.hook != "" {
		return lineage.CallID(f.id(keyHookCall))
	}
	return lineage.CallID(f.id(keyCall))
}

// toolKeys returns where the record has its tool's arguments and output.
func (f *fields) toolKeys() (arguments, output toolTextKey) {
	if f.hook != "" {
		return keyHookArguments, keyHookOutput
	}
	return keyArguments, keyOutput
}

// arguments returns the excerpt of a tool's arguments.
func (f *fields) arguments() string {
	arguments, _ := f.toolKeys()
	return f.excerpt(arguments.excerpt)
}

// output returns the excerpt of a tool's output.
func (f *fields) output() string {
	_, output := f.toolKeys()
	return f.excerpt(output.excerpt)
}

// project returns the last element of the working directory, or "".
func (f *fields) project() string { return cmp.Or(f.excerpt(keyDirectory), f.id(keyProject)) }

// directory returns the working directory, if redaction has not been before.
func (f *fields) directory() string { return ValidDirectory(f.value(keyDirectory.key).Str()) }

// ValidDirectory returns "" for a path that is too long to be one.
func ValidDirectory(path string) string {
	const maxPathBytes = 4096
	if len(path) > maxPathBytes {
		return ""
	}
	return path
}

func excerptProject(_ fields, directory string) string { return ValidID(project.Key(directory).Base()) }

func (f *fields) isToolResult() bool { return f.event == eventToolResult || f.hook == hookPostToolUse }

func (f *fields) isMCP() bool { return f.excerpt(keyMCPServer) != "" || f.isTrue(keyMCPTool) }

// excerptServer leaves a mark for a name that is too long, or the server's tool could pass for Codex's own.
func excerptServer(_ fields, name string) string {
	if !isShort(name) {
		return "mcp"
	}
	return name
}

// tool is like splitTool, for the tool that the record is about.
func (f *fields) tool() (display, builtin string) {
	display, builtin = splitTool(f.id(keyToolNamespace), f.id(keyToolName))
	if f.isMCP() {
		builtin = ""
	}
	return display, builtin
}

// Version returns the Codex release that a resource names, or "".
func Version(resource pcommon.Resource) string {
	f := fields{attributes: resource.Attributes()}
	return f.id(keyVersion)
}

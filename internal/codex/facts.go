package codex

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// Subject is what a record is about, and so what it can be stamped with.
type Subject struct {
	// Agent emitted the record. It is empty if the record names none.
	Agent lineage.AgentID
	// Spawn is set on the result of a spawn call.
	Spawn *Spawn
	// Turn marks a turn's span.
	Turn bool
	// Stamped marks a record that an earlier spawn_link has seen.
	Stamped bool
}

// Spawn is the result of a spawn call.
type Spawn struct {
	lineage.Result
	Failed bool
	// Shortfall is set when the way this result came proves less than it might.
	Shortfall Shortfall
}

// Shortfall describes a setup of Codex that proves less than it might, and its cure.
type Shortfall string

// The shortfalls.
const (
	NoTraceExporter Shortfall = "Codex's logs carry no span IDs, so a v2 child is linked only once it has called a tool. " +
		"Set otel.trace_exporter beside otel.exporter in Codex's config.toml."
	NoToolOutput Shortfall = "A spawn's log has neither a span ID nor a readable output, so its child cannot be linked. " +
		"Set otel.trace_exporter in Codex's config.toml, and do not set otel.tool_result.max_bytes to 0."
	HooksAlone Shortfall = "A spawn seen by a hook found no child: v2 hooks alone never prove an edge. " +
		"Set otel.exporter and otel.trace_exporter in Codex's config.toml."
	SpansAlone Shortfall = "A spawn seen on a span found no child in time: spans alone may prove an edge only when the child's " +
		"first turn ends. Set otel.exporter beside otel.trace_exporter in Codex's config.toml."
)

// Certain reports whether one record shows the shortfall. The others matter
// only if the record is still unlinked when its wait ends.
func (s Shortfall) Certain() bool { return s == NoTraceExporter || s == NoToolOutput }

// Facts collects what records state about lineage.
type Facts struct {
	List []lineage.Fact
	// Records counts the records that were Codex's.
	Records int
}

// Reset empties the facts and keeps their memory.
func (r *Facts) Reset() {
	clear(r.List)
	*r = Facts{List: r.List[:0]}
}

func (r *Facts) add(f lineage.Fact) { r.List = append(r.List, f) }

// ReadStamps adds what an earlier spawn_link wrote on a record or a resource.
func (r *Facts) ReadStamps(attributes pcommon.Map) {
	emitter, _ := stamp.Read(attributes)
	r.List = emitter.AppendFacts(r.List)
}

// ReadLog adds a log record's facts.
func (r *Facts) ReadLog(record plog.LogRecord) Subject {
	f, ok := logFields(record)
	if !ok {
		return Subject{}
	}
	subject := r.open(&f, record.Attributes())
	if !f.isUsedLog() {
		return subject
	}
	switch {
	case f.event == eventCommunication:
		if f.id(keyMessageKind) == "spawn" {
			r.add(lineage.Fact{Kind: lineage.Announced, Agent: f.agentID(keySender), Other: f.agentID(keyReceiver), Span: f.span})
		}
	case f.event == eventToolProbe:
		// It is logged as each call begins, in the span that will bear the result.
		r.add(lineage.Fact{Kind: lineage.Begun, Agent: f.agentID(keyReviewedAgent), Call: f.callID(), Span: f.span})
	case f.isToolResult():
		r.readName(&f)
		subject.Spawn = r.readSpawn(&f, subject.Agent)
		if subject.Spawn != nil {
			subject.Spawn.Shortfall = logShortfall(&f, subject.Spawn)
		}
	}
	return subject
}

// open reads what every record of Codex's has.
func (r *Facts) open(f *fields, attributes pcommon.Map) Subject {
	r.Records++
	if f.stamped {
		r.ReadStamps(attributes)
	}
	r.readSender(f)
	return Subject{Agent: f.emitter(), Stamped: f.stamped}
}

func logShortfall(f *fields, spawn *Spawn) Shortfall {
	switch {
	case spawn.Failed || spawn.Child != "" || !spawn.Span.IsZero():
		return ""
	case f.hook != "":
		return HooksAlone
	case spawn.Path != "":
		return NoTraceExporter
	}
	return NoToolOutput
}

// ReadSpan adds a span's facts. For a span that states none, it allocates nothing.
func (r *Facts) ReadSpan(span ptrace.Span) Subject {
	f, ok := spanFields(span)
	if !ok {
		return Subject{}
	}
	subject := r.open(&f, span.Attributes())
	if !f.isUsedSpan(span) {
		return subject
	}
	above := lineage.SpanID(span.ParentSpanID())
	parent := lineage.NewSpan(f.span.Trace, above)
	answered := false
	for event := range eventsOf(span) {
		agent := event.emitter()
		if subject.Agent == "" && !f.unusable {
			subject.Agent = agent
		}
		r.readSender(&event)
		switch event.event {
		case eventToolResult:
			answered = true
			if spawn := r.readSpawn(&event, agent); spawn != nil && subject.Spawn == nil {
				spawn.Shortfall = SpansAlone
				subject.Spawn = spawn
			}
		case eventSpawned:
			child := event.agentID(keyChildThread)
			root := event.agentID(keyRootThread)
			r.add(lineage.Fact{Kind: lineage.Announced, Agent: agent, Other: child, Span: f.span})
			r.add(lineage.Fact{Kind: lineage.Member, Agent: agent, Other: root})
			r.add(lineage.Fact{Kind: lineage.Member, Agent: child, Other: root})
		case eventThreadStarts:
			r.add(lineage.Fact{Kind: lineage.StartedUnder, Agent: agent, Span: parent})
		}
	}
	switch shapeOf(span.Name()) {
	case shapeTurn:
		subject.Turn = true
		r.add(lineage.Fact{Kind: lineage.TurnUnder, Agent: f.emitter(), Span: parent})
	case shapeTurnInput:
		r.add(lineage.Fact{Kind: lineage.TurnHop, Span: f.span, Above: above})
	case shapeThreadSpawn:
		r.add(lineage.Fact{Kind: lineage.StartHop, Span: f.span, Above: above})
	case shapeFork:
		r.add(lineage.Fact{Kind: lineage.Fork, Span: f.span})
	case shapeDispatch:
		if !answered {
			r.add(lineage.Fact{Kind: lineage.Unanswered, Span: f.span, Above: above})
		}
	case shapeOther:
		if strings.HasSuffix(span.Name(), toolSpawn) && f.isTrue(keyAborted) && !f.unusable {
			if _, tool := f.tool(); tool == toolSpawn {
				r.add(lineage.Fact{Kind: lineage.Aborted, Agent: f.emitter(), Call: f.callID(), Span: f.span})
			}
		}
	}
	return subject
}

// readSender adds what any record says about the agent that emitted it.
func (r *Facts) readSender(f *fields) {
	agent := f.emitter()
	if agent == "" {
		return
	}
	seen := lineage.Fact{Kind: lineage.Seen, Agent: agent}
	repeatsLast := len(r.List) > 0 && r.List[len(r.List)-1] == seen
	if !repeatsLast {
		r.add(seen)
	}
	if f.agent != "" && f.has(keySpawnCall) {
		r.add(lineage.Fact{Kind: lineage.Declares, Agent: agent, Call: lineage.CallID(f.id(keySpawnCall))})
	}
	if f.namesSession() {
		r.add(lineage.Fact{Kind: lineage.Member, Agent: agent, Other: lineage.AgentID(f.sessionID)})
	}
	if f.startsRoot() {
		r.add(lineage.Fact{Kind: lineage.Member, Agent: agent, Other: agent})
	}
}

func (f *fields) isSpawnResult() bool {
	if !f.isToolResult() {
		return false
	}
	_, tool := f.tool()
	return tool == toolSpawn
}

func (r *Facts) readName(f *fields) {
	switch name, agent := f.id(keyAgentName), f.emitter(); {
	case name == rootPath:
		r.add(lineage.Fact{Kind: lineage.Member, Agent: agent, Other: agent})
	case strings.HasPrefix(name, rootPath+"/"):
		r.add(lineage.Fact{Kind: lineage.Named, Agent: agent, Path: name})
	}
}

// readSpawn adds the facts of a tool's result, and returns it if it is a spawn's.
func (r *Facts) readSpawn(f *fields, caller lineage.AgentID) *Spawn {
	call := lineage.Fact{Kind: lineage.Called, Agent: caller, Call: f.callID(), Span: f.span}
	if call.Agent == "" || call.Call == "" {
		return nil
	}
	if !f.isSpawnResult() {
		// Under a namespace of the user's choosing the output cannot be trusted,
		// but a child that Codex announces within the same span is this call's.
		if f.id(keyToolName) == toolSpawn && !f.isMCP() {
			r.add(call)
		}
		return nil
	}
	r.add(call)
	if f.isFalse(keySuccess) {
		return &Spawn{Result: f.spawnResult(caller, toolAnswer{}), Failed: true}
	}
	returned := func(kind lineage.Kind, by lineage.Evidence, child lineage.AgentID, path string) {
		if child != "" || path != "" {
			r.add(lineage.Fact{Kind: kind, Evidence: by, Agent: caller, Call: call.Call, Span: f.span, Other: child, Path: path})
		}
	}
	answer := parseAnswer(f.output())
	returned(lineage.ReturnedChild, lineage.Declared, f.agentID(keySpawnedAgent), "")
	returned(lineage.ReturnedChild, lineage.ToolOutput, lineage.AgentID(answer.AgentID), "")
	returned(lineage.ReturnedPath, 0, "", answer.TaskName)
	return &Spawn{Result: f.spawnResult(caller, answer)}
}

func (f *fields) spawnResult(caller lineage.AgentID, answer toolAnswer) lineage.Result {
	child := cmp.Or(f.agentID(keySpawnedAgent), lineage.AgentID(answer.AgentID))
	return lineage.Result{Caller: caller, Call: f.callID(), Span: f.span, Child: child, Path: answer.TaskName}
}

// namesSession reports whether the record has the ID of its session's root.
// In other records session_id may mean something else, such as a shell's session.
func (f *fields) namesSession() bool {
	if f.sessionID == "" {
		return false
	}
	return f.hook != "" || f.agent != "" || f.isSpawnResult()
}

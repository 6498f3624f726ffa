package codex

import (
	"cmp"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/story"
)

const appServer = "codex-app-server"

// Events collects what records state about agents' work.
type Events struct {
	// MaxContentChars is the length at which content is cut. With 0, none is read.
	MaxContentChars int
	// User turns a login's e-mail address into a user ID. With nil, none is read.
	User func(email string) string
	// KeepResource returns what stands for a resource in the story. It may be nil.
	KeepResource func(pcommon.Resource) []byte

	List []story.Event
	// Unstamped is set by a record that names an agent and has no lineage.
	Unstamped bool

	resource      pcommon.Resource
	resourceStamp stamp.Emitter
	origin        *story.Origin
	heard         *story.Heard
}

// ReadLogs adds the events of a batch of logs.
func (r *Events) ReadLogs(logs plog.Logs) {
	for _, group := range logs.ResourceLogs().All() {
		r.enter(group.Resource())
		for _, scope := range group.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				r.readLog(record)
			}
		}
	}
}

// ReadTraces adds the events of a batch of spans.
func (r *Events) ReadTraces(traces ptrace.Traces) {
	for _, group := range traces.ResourceSpans().All() {
		r.enter(group.Resource())
		for _, scope := range group.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				r.readSpan(span)
			}
		}
	}
}

func (r *Events) add(event story.Event) { r.List = append(r.List, event) }

func (r *Events) enter(resource pcommon.Resource) {
	r.resource, r.origin, r.heard = resource, nil, nil
	r.resourceStamp, _ = stamp.Read(resource.Attributes())
}

// currentOrigin is made on demand, as most batches of other services need none.
func (r *Events) currentOrigin() *story.Origin {
	if r.origin == nil {
		f := fields{attributes: r.resource.Attributes()}
		r.origin = &story.Origin{Launch: f.launch(), Embedded: f.id(keyServiceName) != appServer}
		if r.KeepResource != nil {
			r.origin.Resource = r.KeepResource(r.resource)
		}
	}
	return r.origin
}

func (f *fields) launch() story.Launch {
	return story.Launch{Traceparent: strings.TrimSpace(f.id(keyTraceparent)), Seed: f.id(keyTraceSeed)}
}

// hear notes that an agent emitted a record, and returns the record's spawn
// stamp. A run of records that show the same is one event.
func (r *Events) hear(agent lineage.AgentID, attributes pcommon.Map, heard story.Heard) stamp.Spawn {
	emitter, spawn := stamp.Read(attributes)
	if emitter.Agent != agent {
		emitter = r.resourceStamp
	}
	if emitter.Agent != agent {
		emitter, r.Unstamped = stamp.Unknown(agent), true
	}
	emitter.SpawnSpan = heard.Emitter.SpawnSpan
	heard.Emitter, heard.Origin = emitter, r.currentOrigin()
	if last := r.heard; last != nil {
		during := heard.During
		if heard.During = last.During; heard == *last {
			last.During.Cover(during)
			return spawn
		}
		heard.During = during
	}
	r.heard = new(heard)
	r.add(r.heard)
	return spawn
}

// content returns an attribute's text, cut to the limit, if content is read at all.
func (r *Events) content(f *fields, k contentKey) string {
	if r.MaxContentChars == 0 {
		return ""
	}
	text, chars := f.text(k), 0
	if text == "[REDACTED]" || isOpaqueTask(text) {
		return ""
	}
	for i := range text {
		if chars++; chars > r.MaxContentChars {
			return strings.Clone(text[:i]) // a copy, which lets go of the rest
		}
	}
	return text
}

func (f *fields) turnID() story.TurnID {
	return story.TurnID(cmp.Or(f.id(keyTurn), f.id(keyTurnAlias)))
}

// ending returns the interval that ends at a time and lasts the record's duration_ms.
func (f *fields) ending(at story.Time) story.Interval {
	return story.Interval{Start: at - min(at, story.Time(f.count(keyDuration))*1e6), End: at}
}

// storyTool describes the tool that a record is about.
func (f *fields) storyTool() story.Tool {
	display, builtin := f.tool()
	tool := story.Tool{Name: display, Call: f.callID()}
	tool.Scripted = f.id(keyToolSource) == "code_mode" || strings.HasPrefix(string(tool.Call), "exec-")
	switch builtin {
	case toolSpawn:
		tool.Kind = story.SpawnTool
	case toolWait:
		tool.Kind = story.WaitTool
	}
	return tool
}

// returned reads a tool's result from a log, a hook or a span event. It returns
// nil if the result cannot be told from others.
func (r *Events) returned(f *fields, source story.Source, during story.Interval, spawn stamp.Spawn) *story.Returned {
	e := &story.Returned{Agent: f.emitter(), Source: source, Tool: f.storyTool(), Span: f.span, Interval: during}
	if e.Agent == "" || e.Tool.Call == "" {
		return nil
	}
	if source == story.FromHook {
		e.Turn = f.turnID()
	}
	arguments, output := f.toolKeys()
	e.Content = story.Content{Input: r.content(f, arguments.content), Output: r.content(f, output.content)}
	if e.Span.IsZero() {
		e.Serial = f.value(keyResultSerial.key).AsString() + "@" + strconv.FormatUint(uint64(during.End), 10)
	}
	_, builtin := f.tool()
	switch builtin {
	case toolSpawn:
		answer := parseAnswer(f.output())
		e.Spawn, e.Result = spawn, new(f.spawnResult(e.Agent, answer))
		e.Child = story.Traits{Name: cmp.Or(answer.TaskName, answer.Nickname), Role: cmp.Or(f.id(keySpawnedRole), parseRole(f.arguments()))}
	case toolSendInput:
		e.Started = story.TurnID(parseAnswer(f.output()).SubmissionID)
	}
	e.Cause = f.toolCause()
	return e
}

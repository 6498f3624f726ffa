package codex

import (
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

const (
	appServer = "codex-app-server"
	tuiClient = "codex-tui"
)

// Events collects what records state about agents' work.
type Events struct {
	// MaxContentChars is the length at which content is cut. With 0, none is read.
	MaxContentChars int
	// User turns a login's e-mail address into a user ID. With nil, none is read.
	User func(email string) string
	// TraceStateKeys are all that is read of a span's tracestate.
	TraceStateKeys TraceStateKeys
	// KeepResource returns what stands for a resource in an event.Origin. It may be nil.
	KeepResource func(pcommon.Resource) string

	List []event.Event
	// Unstamped is set by a record that names an agent and has no lineage.
	Unstamped bool

	resource      pcommon.Resource
	resourceStamp stamp.Emitter
	origin        *event.Origin
	sighting      *event.Sighting
	// lastTime is the last one that was read, and timeLimit the latest that is believed.
	lastTime, timeLimit event.Time
}

// clockFloor is a time that has passed. A clock that is before it cannot judge Codex's.
var clockFloor = time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)

// time takes the time before it in place of one that is over a day ahead.
func (r *Events) time(at pcommon.Timestamp) event.Time {
	if r.timeLimit == 0 {
		limit := time.Now().AddDate(0, 0, 1)
		if limit.Before(clockFloor) {
			limit = clockFloor.AddDate(10, 0, 0)
		}
		r.timeLimit = event.Time(limit.UnixNano())
	}
	if event.Time(at) <= r.timeLimit {
		r.lastTime = event.Time(at)
	}
	return r.lastTime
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

func (r *Events) add(e event.Event) { r.List = append(r.List, e) }

func (r *Events) addIf(whole bool, e event.Event) bool {
	if whole {
		r.add(e)
	}
	return whole
}

func (r *Events) enter(resource pcommon.Resource) {
	r.resource = resource
	r.origin = nil
	r.sighting = nil
	r.resourceStamp, _ = stamp.Read(resource.Attributes())
}

// currentOrigin is made on demand, as most batches of other services need none.
func (r *Events) currentOrigin() *event.Origin {
	if r.origin == nil {
		f := fields{attributes: r.resource.Attributes()}
		service := f.id(keyServiceName)
		// The SDKs run `codex exec` under a name of their own.
		unattended := service == "codex_exec" || strings.HasPrefix(service, "codex_sdk")
		r.origin = &event.Origin{Launch: f.launch(), Embedded: service != appServer, Unattended: unattended}
		if r.KeepResource != nil {
			r.origin.Resource = r.KeepResource(r.resource)
		}
	}
	return r.origin
}

func (f *fields) launch() event.Launch {
	return event.Launch{Traceparent: strings.TrimSpace(f.id(keyTraceparent)), Seed: f.id(keyTraceSeed)}
}

// addSighting notes that an agent emitted a record, and returns the record's spawn
// stamp. A run of records that show the same is one event.
func (r *Events) addSighting(agent lineage.AgentID, attributes pcommon.Map, sighting event.Sighting) stamp.Spawn {
	emitter, spawn := stamp.Read(attributes)
	if emitter.Agent != agent {
		emitter = r.resourceStamp
	}
	if emitter.Agent != agent {
		emitter = stamp.Unknown(agent)
		r.Unstamped = true
	}
	emitter.SpawnSpan = sighting.Emitter.SpawnSpan
	sighting.Emitter = emitter
	sighting.Origin = r.currentOrigin()
	if last := r.sighting; last != nil {
		during := sighting.During
		sighting.During = last.During // The two are compared in all but their times.
		if sighting == *last {
			last.During.Cover(during)
			return spawn
		}
		sighting.During = during
	}
	r.sighting = new(sighting)
	r.add(r.sighting)
	return spawn
}

// reviewerModel is what Codex asks for in a reviewer's thread, on the releases that give it no other mark.
const reviewerModel = "codex-auto-review"

func (r *Events) traits(f *fields) event.Traits {
	traits := event.Traits{Model: f.id(keyModel)}
	switch {
	case f.hook != "":
		traits.Role = f.id(keyAgentType)
	case f.event == eventThreadStarts:
		traits.Provider = f.provider()
		if traits.Model == reviewerModel {
			traits.Side = event.Guardian
		}
	case f.event == eventToolResult:
		// A thread with no name of its own gives its ID.
		if name := f.id(keyAgentName); name != string(f.emitter()) {
			traits.Name = name
		}
	}
	if r.User != nil {
		if email := f.id(keyEmail); email != "" {
			traits.User = r.User(email)
		}
	}
	return traits
}

// content returns an attribute's text, cut to the limit, if content is read at all.
func (r *Events) content(f *fields, k contentKey) string {
	if r.MaxContentChars == 0 {
		return ""
	}
	text := f.text(k)
	chars := 0
	if text == "[REDACTED]" || isOpaqueTask(text) {
		return ""
	}
	for i := range text {
		chars++
		if chars > r.MaxContentChars {
			return strings.Clone(text[:i]) // a copy, which lets go of the rest
		}
	}
	return text
}

func (f *fields) turnID() event.TurnID {
	if id := f.id(keyTurn); id != "" {
		return event.TurnID(id)
	}
	return event.TurnID(f.id(keyTurnAlias))
}

// ending returns the interval that ends at a time and lasts the record's duration_ms.
func (f *fields) ending(at event.Time) event.Interval {
	return event.Interval{Start: at - min(at, event.Time(f.count(keyDuration))*1e6), End: at}
}

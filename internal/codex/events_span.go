package codex

import (
	"cmp"
	"regexp"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// spanRecord is a span as the readers see it.
type spanRecord struct {
	fields
	event.Interval
	name   string
	parent lineage.SpanID
	// owner is the agent that the span or one of its events names.
	owner lineage.AgentID
	// answered is set if it bears a tool's result.
	answered   bool
	traceState event.TraceState
}

func (s *spanRecord) above() lineage.Span { return lineage.NewSpan(s.span.Trace, s.parent) }

func (s *spanRecord) node(kind event.NodeKind, detail event.Detail) event.Node {
	return event.Node{Kind: kind, Span: s.span, Parent: s.parent, Detail: detail}
}

func (s *spanRecord) round() event.Round {
	return event.Round{Turn: s.turnID(), Trace: s.span.Trace, TraceState: s.traceState, Interval: s.Interval}
}

func (r *Events) readSpan(span ptrace.Span) {
	f, ok := usedSpan(span)
	if !ok || f.span.IsZero() {
		return
	}
	s := spanRecord{
		fields:     f,
		Interval:   event.Interval{Start: r.time(span.StartTimestamp()), End: r.time(span.EndTimestamp())},
		name:       span.Name(),
		parent:     lineage.SpanID(span.ParentSpanID()),
		owner:      f.emitter(),
		traceState: r.TraceStateKeys.of(span),
	}
	for inner := range eventsOf(span) {
		s.owner = cmp.Or(s.owner, inner.emitter())
		s.answered = s.answered || inner.event == eventToolResult
	}
	var spawn stamp.Spawn
	if s.owner != "" && !f.unusable {
		sighting := event.Sighting{Source: event.FromSpan}
		sighting.Emitter.SpawnSpan = stamp.ReadLink(span)
		// The TUI names the requests that it makes for itself.
		if f.request && strings.HasPrefix(f.id(keyRequestID), "temporary-structured") {
			sighting.Traits.Side = event.Title
		}
		spawn = r.addSighting(s.owner, span.Attributes(), sighting)
	}
	for inner, raw := range eventsOf(span) {
		r.readSpanEvent(&s, &inner, r.time(raw.Timestamp()), spawn)
	}
	if !r.readShape(&s) {
		r.add(event.UnknownSpan{Name: s.name})
	}
}

func (r *Events) readSpanEvent(s *spanRecord, f *fields, at event.Time, spawn stamp.Spawn) {
	if f.emitter() == "" {
		return
	}
	if attempt, ok := f.attempt(at); ok {
		attempt.Source = event.FromSpan
		attempt.Model = f.id(keyModel)
		attempt.Trace = s.span.Trace
		r.add(attempt)
		r.add(s.node(event.CallerNode, event.Detail{Agent: attempt.Agent}))
		return
	}
	switch f.event {
	case eventToolResult:
		result := event.ToolResult{Source: event.FromSpan, Interval: s.Interval, ToolSpan: s.above()}
		if s.toolCall {
			result.ToolSpan = s.span
		}
		r.readResult(f, spawn, result)
	case eventThreadStarts:
		r.add(&event.Sighting{Emitter: stamp.Unknown(f.emitter()), Source: event.FromSpan, Traits: r.traits(f), StartedUnder: s.above()})
	case "codex.multi_agent.turn.lifecycle":
		note := event.TurnNote{
			Turn:    f.turnID(),
			Agent:   f.agentID(keyChildThread),
			Source:  event.FromSpan,
			During:  event.Instant(at),
			Initial: f.id(keyTurnKind) == "initial",
		}
		switch outcome := event.Outcome(f.id(keyTurnStatus)); outcome {
		case event.Failed, event.Completed, event.Interrupted:
			note.Sign = event.Stated
			note.Outcome = outcome
			note.Cause.Type = errorKinds[f.id(keyErrorKind)]
		}
		r.addIf(note.Turn != "", note)
	}
}

// readShape adds the span's own event. It reports whether the span is as some known release sends it.
func (r *Events) readShape(s *spanRecord) bool {
	switch shapeOf(s.name) {
	case shapeTurn:
		return r.readTurn(s)
	case shapeNewTask:
		return false
	case shapeSampling:
		return r.addIf(s.turnID() != "", event.ModelSpan{
			Span:       s.span,
			Turn:       s.turnID(),
			Agent:      s.owner,
			Model:      s.id(keyModel),
			TraceState: s.traceState,
			Interval:   s.Interval,
		})
	case shapeSamplingPhase:
		round := s.round()
		round.Agent = s.owner
		return r.addIf(round.Turn != "", round)
	case shapeSamplingRequest:
		r.addIf(s.project() != "", event.Project{Turn: s.turnID(), Name: s.project(), Directory: s.directory()})
		round := s.round()
		round.Loop = s.parent
		return r.addIf(round.Turn != "", round)
	case shapeStopHooks:
		r.add(event.LoopSign{Loop: s.above(), Sign: event.Stopping, At: s.End})
	case shapeTurnDone:
		r.add(event.LoopSign{Loop: s.above(), Sign: event.Done, At: s.End})
	case shapeOther:
		return r.readUnnamed(s)
	default:
		node := s.readNode()
		r.addIf(node.Kind != "", node)
	}
	return true
}

func (r *Events) readTurn(s *spanRecord) bool {
	turn := event.TurnSpan{
		Span:       s.span,
		Parent:     s.parent,
		Turn:       s.turnID(),
		Agent:      s.emitter(),
		Model:      s.id(keyModel),
		Origin:     r.currentOrigin(),
		TraceState: s.traceState,
		Interval:   s.Interval,
	}
	switch s.name {
	case "session_task.turn":
	case "session_task.review":
		turn.Kind = event.ReviewTurn
	default:
		turn.Kind = event.ChoreTurn
	}
	if s.has(turnUsage.input) {
		turn.Sum = new(s.tokens(turnUsage, maxTurnTokens(s.Interval)))
	}
	return r.addIf(turn.Turn != "" && turn.Agent != "", turn)
}

// readNode returns the zero Node for a span that connects nothing.
func (s *spanRecord) readNode() event.Node {
	switch shapeOf(s.name) {
	case shapeTurnInput, shapeTurnBody, shapeToolPath:
		return s.node(event.LinkNode, event.Detail{})
	case shapeRequestPath:
		return s.node(event.CallerNode, event.Detail{})
	case shapeStream:
		return s.node(event.StreamNode, event.Detail{})
	case shapeDispatch:
		if !s.answered {
			return s.node(event.UnansweredNode, event.Detail{})
		}
	case shapeResponse:
		// A response has a span for every delta. Only two kinds lead anywhere.
		if s.usage {
			return s.node(event.UsageNode, event.Detail{At: s.End, Tokens: s.tokens(callUsage, maxCallTokens), Effort: s.id(keySpanEffort)})
		} else if s.endsOutputItem() {
			return s.node(event.LinkNode, event.Detail{})
		}
	case shapeScript:
		return s.node(event.ScriptNode, event.Detail{Turn: s.turnID(), Call: s.callID(), Cell: s.id(keyCell)})
	case shapeScriptCall:
		return s.node(event.CellNode, event.Detail{Cell: s.id(keyCell)})
	case shapeGuardian:
		return s.node(event.GuardianNode, event.Detail{Agent: s.agentID(keyReviewedAgent), At: s.Start})
	case shapeRequestQueue:
		if agent := s.excerpt(keyQueue); agent != "" {
			return s.node(event.AddresseeNode, event.Detail{Agent: lineage.AgentID(agent)})
		}
	case shapeThreadSpawn:
		if s.parent == (lineage.SpanID{}) {
			return s.node(event.DetachedNode, event.Detail{})
		}
	}
	return event.Node{}
}

// queuedThread matches the key of a thread's queue of requests, and the ID alone that redaction leaves of it.
var queuedThread = regexp.MustCompile(`\A(?:Thread \{ thread_id: ")?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:" \})?\z`)

// excerptQueue keeps a thread's ID. The keys of other queues can hold paths.
func excerptQueue(_ fields, key string) string {
	if match := queuedThread.FindStringSubmatch(key); match != nil {
		return match[1]
	}
	return ""
}

// readUnnamed reads the spans that are named after a tool or a method.
func (r *Events) readUnnamed(s *spanRecord) bool {
	switch {
	case s.toolCall:
		tool := s.calledTool()
		return r.addIf(tool.Call != "", event.ToolSpan{
			Span:     s.span,
			Parent:   s.parent,
			Agent:    s.emitter(),
			Turn:     s.turnID(),
			Tool:     tool,
			Interval: s.Interval,
			Aborted:  s.isTrue(keyAborted),
		})
	case s.request:
		r.readRequest(s)
	case s.usage:
		return false
	}
	return true
}

func (r *Events) readRequest(s *spanRecord) {
	request := event.Request{
		Span:       s.span,
		Parent:     s.parent,
		Turn:       s.turnID(),
		Start:      s.Start,
		Launch:     r.currentOrigin().Launch,
		TraceState: s.traceState,
	}
	switch s.id(keyTransport) {
	case "in-process":
		request.Transport = event.InProcess
	case "unix_socket":
		request.Transport = event.SharedSocket
		if s.id(keyClientName) == tuiClient {
			request.Transport = event.SharedTUI
		}
	}
	note := event.TurnNote{Turn: request.Turn, Source: event.FromSpan}
	switch s.name {
	case "thread/sample":
		request.OneOff = true
	case "turn/interrupt":
		note.Sign = event.Interrupt
		note.During = event.Instant(s.End)
	case "turn/steer":
		note.Sign = event.Steered
		note.During = event.Instant(s.Start)
	}
	if r.addIf(note.Sign != "" && note.Turn != "", note) {
		request.Turn = ""
	}
	r.add(request)
}

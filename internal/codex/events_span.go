package codex

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/story"
)

func (r *Events) readSpan(span ptrace.Span) {
	f, ok := usedSpan(span)
	if !ok || f.span.IsZero() {
		return
	}
	during := story.Interval{Start: story.Time(span.StartTimestamp()), End: story.Time(span.EndTimestamp())}
	agent, prompted := f.emitter(), false
	for event := range eventsOf(span) {
		agent = cmp.Or(agent, event.emitter())
		prompted = prompted || event.event == eventPrompt
	}
	var spawn stamp.Spawn
	if agent != "" && !f.unusable {
		heard := story.Heard{Source: story.FromSpan}
		heard.Emitter.SpawnSpan = stamp.ReadLink(span)
		// The TUI names the requests that it makes for itself.
		heard.Traits.Title = f.request && strings.HasPrefix(f.id(keyRequestID), "temporary-structured")
		spawn = r.hear(agent, span.Attributes(), heard)
	}
	for event, raw := range eventsOf(span) {
		r.readSpanEvent(&event, story.Time(raw.Timestamp()), during, spawn)
	}

	node := story.Node{Span: f.span, Parent: lineage.SpanID(span.ParentSpanID())}
	if !r.readShape(span.Name(), &f, agent, during, &node) {
		r.add(story.Skipped{Name: span.Name()})
	}
	if prompted && node.Kind == story.InputNode {
		node.Turn = cmp.Or(f.turnID(), story.TurnID(f.id(keySubmission)))
	}
	if node.Kind != "" {
		r.add(node)
	}
}

// readShape adds the span's own event, or fills in its node. It reports whether
// the span is as some known release sends it.
func (r *Events) readShape(name string, f *fields, agent lineage.AgentID, during story.Interval, node *story.Node) bool {
	switch shapeOf(name) {
	case shapeTurn:
		turn := story.TurnEnded{
			Span: f.span, Above: node.Parent, Turn: f.turnID(), Agent: f.emitter(), Model: f.id(keyModel),
			Origin: r.currentOrigin(), Interval: during, Review: name == "session_task.review",
			Sum: f.tokens(turnUsage),
		}
		return r.addIf(turn.Turn != "" && turn.Agent != "", turn)
	case shapeSampling:
		turn := f.turnID()
		return r.addIf(turn != "", story.Sampled{Span: f.span, Turn: turn, Agent: agent, Model: f.id(keyModel), Interval: during})
	case shapeSamplingPhase:
		turn := f.turnID()
		return r.addIf(turn != "", story.TurnNote{Turn: turn, Agent: agent, Trace: f.span.Trace, During: during})
	case shapeNewTask:
		return false
	case shapeTurnInput:
		node.Kind = story.InputNode
	case shapeTurnBody:
		node.Kind, node.Turn = story.WorkNode, f.turnID()
	case shapeDispatch, shapeToolPath:
		node.Kind = story.WorkNode
	case shapeResponse:
		// A response has a span for every delta. Only two kinds lead anywhere.
		if tokens := f.tokens(callUsage); tokens != nil {
			node.Kind, node.Detail = story.UsageNode, &story.Detail{Interval: during, Tokens: *tokens}
		} else if f.endsOutputItem() {
			node.Kind = story.WorkNode
		}
	case shapeScript:
		node.Kind, node.Turn, node.Detail = story.ScriptNode, f.turnID(), &story.Detail{Cell: f.id(keyCell)}
	case shapeScriptCall:
		node.Kind, node.Detail = story.CellNode, &story.Detail{Cell: f.id(keyCell)}
	case shapeGuardian:
		node.Kind = story.GuardianNode
		node.Detail = &story.Detail{Agent: f.agentID(keyReviewedAgent), Tool: story.Tool{Call: lineage.CallID(f.id(keyReviewedCall))}}
	default:
		return r.readUnnamed(name, f, during, node)
	}
	return true
}

func (r *Events) addIf(whole bool, event story.Event) bool {
	if whole {
		r.add(event)
	}
	return whole
}

// readUnnamed reads the spans that are named after a tool or a method.
func (r *Events) readUnnamed(name string, f *fields, during story.Interval, node *story.Node) bool {
	switch {
	case f.toolCall:
		tool := f.storyTool()
		if tool.Call == "" {
			return false
		}
		node.Kind, node.Turn = story.ToolNode, f.turnID()
		node.Detail = &story.Detail{Agent: f.emitter(), Interval: during, Tool: tool, Aborted: f.isTrue(keyAborted)}
	case f.request:
		r.readRequest(name, f, node.Parent)
	case f.usage:
		return false
	}
	return true
}

func (r *Events) readRequest(method string, f *fields, parent lineage.SpanID) {
	turn := f.turnID()
	if method == "turn/interrupt" || method == "turn/steer" {
		r.addIf(turn != "" && method == "turn/interrupt", story.TurnNote{Turn: turn, Interrupt: true})
		turn = ""
	}
	transport := f.id(keyTransport)
	r.add(story.Requested{Turn: turn, Request: story.Request{
		Span: f.span, Parent: parent, Launch: r.currentOrigin().Launch,
		InProcess: transport == "in-process", SharedServer: transport == "unix_socket",
	}})
}

func (r *Events) readSpanEvent(f *fields, at story.Time, span story.Interval, spawn stamp.Spawn) {
	if f.emitter() == "" {
		return
	}
	if attempt, ok := f.attempt(at); ok {
		r.add(attempt)
		return
	}
	switch f.event {
	case eventToolResult:
		if result := r.returned(f, story.FromSpan, span, spawn); result != nil {
			r.add(result)
		}
	case eventThreadStarts:
		r.add(&story.Heard{Emitter: stamp.Unknown(f.emitter()), Traits: r.traits(f)})
	case "codex.multi_agent.turn.lifecycle":
		note := story.TurnNote{Turn: f.turnID(), Agent: f.agentID(keyChildThread), Initial: f.id(keyTurnKind) == "initial"}
		switch outcome := story.Outcome(f.id(keyTurnStatus)); outcome {
		case story.Failed:
			note.Outcome, note.Cause.Type = outcome, errorKinds[f.id(keyErrorKind)]
		case story.Completed, story.Interrupted:
			note.Outcome = outcome
		}
		r.addIf(note.Turn != "", note)
	}
}

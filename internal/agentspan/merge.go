package agentspan

import (
	"cmp"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// merge fills in the records that an event speaks of. It decides nothing.
func (as *Assembler) merge(e event.Event) {
	switch e := e.(type) {
	case *event.Sighting:
		as.mergeEmitter(e)
	case event.Prompt:
		as.mergePrompt(e)
	case event.Attempt:
		as.mergeAttempt(e)
	case event.Decision:
		as.mergeDecision(e)
	case event.Idle:
		as.mergeIdle(e)
	case event.Usage:
		as.mergeUsage(e)
	case event.ModelSpan:
		as.mergeModelSpan(e)
	case *event.ToolResult:
		as.mergeToolResult(e)
	case event.ToolSpan:
		as.mergeToolSpan(e)
	case event.Task:
		as.mergeTask(e)
	case event.TurnNote:
		as.mergeTurnNote(e)
	case event.Round:
		as.mergeRound(e)
	case event.LoopSign:
		as.mergeLoopSign(e)
	case event.TurnSpan:
		as.mergeTurnSpan(e)
	case event.Request:
		as.mergeRequest(e)
	case event.Node:
		as.mergeNode(e)
	case event.UnknownSpan:
		as.options.Notice(UnknownShape, e.Name)
	}
}

func (as *Assembler) mergeDecision(e event.Decision) {
	a := as.agent(e.Agent)
	a.timeline.addDecision(decision{call: e.Call, at: e.At, verdict: e.Verdict, by: e.By})
	as.tracker.update(a)
}

func (as *Assembler) mergeIdle(e event.Idle) {
	a := as.agent(e.Agent)
	a.timeline.addIdle(idle{at: e.At, outcome: e.Outcome})
	as.tracker.update(a)
}

func (as *Assembler) mergeAttempt(e event.Attempt) {
	a := as.agent(e.Agent)
	kind := loggedRequest
	if e.Source == event.FromSpan {
		kind = spannedRequest
	}
	logSaysTheSame := kind == spannedRequest && e.Cause.Type == "" && a.sources.Has(event.FromLog)
	if logSaysTheSame {
		return
	}
	e.Unsampled = as.noteSampling(a, e.Unsampled)
	a.timeline.addAttempt(attempt{
		Interval: e.Interval,
		Logged:   e.Logged,
		model:    e.Model,
		cause:    e.Cause,
		kind:     kind,
		billed:   e.Billed,
	})
	as.tracker.update(a)
}

func (as *Assembler) mergePrompt(e event.Prompt) {
	a := as.agent(e.Agent)
	p := &prompt{work: as.newWork(a, event.Instant(e.At)), model: e.Model, text: e.Text}
	p.Trace = e.Trace
	p.Unsampled = as.noteSampling(a, e.Unsampled)
	a.timeline.addAttempt(attempt{Interval: p.Interval, Logged: p.Logged, kind: prompted})
	as.tracker.update(a)
	if !p.Unsampled {
		a.prompts = append(a.prompts, p)
		as.tracker.update(p)
	}
}

func (as *Assembler) mergeUsage(e event.Usage) {
	id := usageID(e.Agent, e.At, e.Tokens)
	if e.Warmup || !as.isNewChat(id) {
		return
	}
	a := as.agent(e.Agent)
	uncounted := a.usage.countLog(e.At, e.Tokens)
	uncounted = a.credit.spend(uncounted)
	if uncounted.Known() {
		as.addChat(&chat{
			work:   as.newWork(a, event.Interval{End: e.At}),
			id:     id,
			basis:  byLog,
			model:  e.Model,
			tokens: uncounted,
		})
	} else {
		as.addTombstone(id)
	}
	as.tracker.update(a)
}

func (as *Assembler) mergeModelSpan(e event.ModelSpan) {
	caller, _ := as.child(e.Span, event.CallerNode)
	e.Agent = cmp.Or(e.Agent, caller.details().Agent)
	as.addNode(e.Span, newNode(turnNode, lineage.SpanID{}, event.Detail{Turn: e.Turn, Agent: e.Agent}))
	as.noteTurn(e.Turn, e.Agent, event.FromSpan, func(t *turn) {
		t.noteSpan(e.Span.Trace, e.TraceState, e.Interval)
		t.useModel(e.Model)
		t.progress.noteCallStart(e.Start)
	})
	id := modelSpanID(e.Span)
	if !as.isNewChat(id) {
		return
	}
	c := &chat{
		work:  as.newWork(as.agent(e.Agent), e.Interval),
		id:    id,
		basis: bySpan,
		span:  e.Span,
		model: event.Model{Name: e.Model},
	}
	c.named = e.Turn
	c.Trace = e.Span.Trace
	as.addChat(c)
}

func (as *Assembler) isNewChat(id lineage.SpanID) bool {
	return as.chats[id] == nil && !as.tombstones.has(id)
}

func (as *Assembler) addChat(c *chat) {
	as.chats[c.id] = c
	c.agent.chats = append(c.agent.chats, c)
	as.tracker.update(c)
}

// mergeNode files a node under its own span if it is reached from below, and under its parent if it is looked up from above.
func (as *Assembler) mergeNode(e event.Node) {
	parent := lineage.NewSpan(e.Span.Trace, e.Parent)
	switch e.Kind {
	case event.StreamNode, event.UnansweredNode:
		as.addChild(parent, newNode(e.Kind, e.Span.ID, e.Detail))
		as.addNode(e.Span, newNode(e.Kind, e.Parent, e.Detail))
	case event.AddresseeNode:
		as.agent(e.Detail.Agent)
		as.wake(as.unowned.session) // The request's turn may be waiting there for its agent.
		as.addChild(parent, newNode(e.Kind, e.Span.ID, e.Detail))
	case event.UsageNode:
		as.addChild(parent, newNode(e.Kind, e.Span.ID, e.Detail))
	case event.CallerNode:
		// Some releases name no agent on a model call. A span comes after its children, so the agent is passed up from below.
		below, _ := as.child(e.Span, e.Kind)
		if e.Detail.Agent != "" || below.kind != "" {
			as.addChild(parent, node{kind: e.Kind, detail: cmp.Or(below.detail, &nodeDetail{Detail: e.Detail})})
		}
	case event.ScriptNode:
		script := node{kind: e.Kind, detail: &nodeDetail{Detail: e.Detail, result: parent}}
		as.nodes.add(as.now, cellKey(e.Detail.Turn, e.Detail.Cell), script)
		as.addNode(e.Span, script)
	default:
		as.addNode(e.Span, newNode(e.Kind, e.Parent, e.Detail))
	}
}

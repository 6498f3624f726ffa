package agentspan

import (
	"cmp"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// spanIn starts a span with what it has from its turn and its agent.
func spanIn(t *turn, operation Operation, id lineage.SpanID, during event.Interval) Span {
	span := Span{
		Operation: operation, Span: lineage.Span{Trace: t.to.trace, ID: id}, Parent: t.id, Session: t.to.session, Interval: during,
		Resource: t.launchOrAgents().Resource, Agent: t.agent.lineage, Traits: t.agent.description(), Turn: t.name, Unsampled: t.to.dropped,
	}
	if span.Model.Name = span.Traits.Model; len(t.models) > 0 {
		span.Model.Name = t.models[len(t.models)-1]
	}
	return span
}

func (as *Assembler) emit(span Span) { as.leaving = append(as.leaving, span) }

// isReady reports whether work has its place, and has its details or has waited for them.
func (as *Assembler) isReady(w *work, detailed bool) bool {
	a, s := w.agent, w.agent.session
	if w.turn == nil || w.turn.to == nil {
		return false
	}
	// Spans that name no agent pass spawn_link at once, and so can be older than the records that give their details.
	return (detailed && a.described()) || (as.settled(s, w.came) && as.settled(s, a.firstHeard))
}

func (as *Assembler) emitChats(a *agent) {
	a.chats = slices.DeleteFunc(a.chats, func(c *chat) bool {
		switch {
		case c.Unsampled && as.settled(a.session, c.came):
			as.emit(c.withoutTurn())
		case !as.isReady(&c.work, c.basis == byLog && c.turn != nil && c.turn.isOwnModel(c.model.Name)):
			return false
		case c.basis == byLog || !c.turn.summed:
			as.emitChat(c)
		}
		as.dropChat(c)
		return true
	})
}

// withoutTurn returns the span of a model call that has no place.
func (c *chat) withoutTurn() Span {
	return Span{
		Operation: Chat, Span: lineage.Span{ID: c.id}, Interval: event.Interval{Start: cmp.Or(c.Start, c.End), End: c.End}, Resource: c.launch.Resource,
		Unsampled: c.Unsampled, Agent: c.agent.lineage, Traits: c.agent.description(), Model: c.model, Tokens: c.tokens,
	}
}

func (as *Assembler) emitChat(c *chat) {
	a, t := c.agent, c.turn
	span := spanIn(t, Chat, c.id, event.Interval{Start: cmp.Or(c.Start, c.End), End: c.End})
	c.model.Name = cmp.Or(c.model.Name, span.Model.Name)
	span.Model, span.Tokens, span.Estimated, span.Summed = c.model, c.tokens, c.basis != byLog && c.tokens.Known(), c.basis == bySum
	switch {
	case c.basis == bySum:
		span.Start, span.Tokens = c.End, c.tokens.Beyond(t.spent)
		if t.summed = span.Tokens.Known(); !t.summed {
			return
		}
		a.usage.countSum(span.Tokens)
	case !c.tokens.Known():
		if last := a.timeline.lastAttempt(c.Interval, func(attempt) bool { return true }); last.failed() {
			span.Cause, span.End = last.cause, last.End
		}
	case c.basis == bySpan:
		a.usage.countSpan(newModelCall(c.Interval, c.tokens))
	}
	as.books.update(a)
	if !t.isOwnModel(c.model.Name) && a.lineage.Scope == lineage.ScopeRoot {
		span.Traits.Side = event.Background
	} else {
		t.spent = t.spent.Plus(span.Tokens)
		as.books.update(t)
	}
	as.emit(span)
}

func (as *Assembler) dropChat(c *chat) {
	delete(as.chats, c.id)
	as.bury(c.id)
	as.books.remove(c)
}

func (as *Assembler) emitCalls(a *agent) {
	a.calls = slices.DeleteFunc(a.calls, func(c *call) bool {
		detailed := c.sources.Has(event.FromLog) && (c.queued != 0 || !a.session.sources.Has(event.FromSpan))
		if c.state != confirmed || !as.isReady(&c.work, detailed) {
			return false
		}
		script, scriptCall, sure := as.scriptOf(c)
		if !as.takes(sure, a.session, c.came) {
			return false
		}
		span := c.toSpan()
		span.Parent, span.Script = cmp.Or(script, span.Parent), scriptCall
		as.emit(span)
		as.retire(c)
		return true
	})
}

func (c *call) toSpan() Span {
	a := c.agent
	span := spanIn(c.turn, ExecuteTool, c.id, c.Interval)
	span.Tool, span.Cause, span.Spawn, span.Content = c.tool, c.cause, c.spawn, c.content
	if c.queued > 1 && c.queued < c.Start {
		span.Start, span.Queued = c.queued, time.Duration(c.Start-c.queued)
	}
	if d := a.timeline.takeDecision(c.tool.Call, span.Interval); d.verdict != "" {
		span.Approval = Approval{d.verdict, d.by, time.Duration(d.at - min(d.at, c.Start))}
		if d.verdict == event.Deny {
			span.Cause = event.Cause{Type: event.Denied}
		}
	}
	switch {
	case c.tool.Kind == event.WaitTool && (c.timedOut || c.sources.Has(event.FromLog)):
		span.TimedOut = new(c.timedOut)
	case c.tool.Kind == event.SpawnTool && a.lineage.Scope != "":
		span.Spawn.Status = cmp.Or(span.Spawn.Status, stamp.Unlinked)
	}
	return span
}

// retire leaves a tombstone for a call that has left. One that can start a turn is also kept, for that turn to find.
func (as *Assembler) retire(c *call) {
	as.bury(c.id)
	as.books.update(c.agent) // it has taken its decision
	if c.tool.Kind != event.SpawnTool && c.tool.Kind != event.TaskTool {
		as.dropCall(c)
		return
	}
	delete(as.calls, c.id)
	c.state, c.callFacts, c.agent.delegations = left, nil, append(c.agent.delegations, c)
	as.books.update(c)
}

func (as *Assembler) emitTurn(t *turn) {
	if t.to == nil {
		return
	}
	a, e := t.agent, t.ending()
	parent, by, sure := as.parentOf(t)
	whole := e.patience == conclusive && sure == known && a.described() && !as.options.Content && t.sum != nil && *t.sum == t.spent
	if !as.isOver(t, e) && !whole {
		return
	}
	span := spanIn(t, InvokeAgent, t.id, event.Interval{Start: t.Start, End: max(t.Start, cmp.Or(e.at, t.End))})
	if t.Start == 0 {
		span.Interval = event.Interval{} // hooks with no times
	}
	span.Parent, span.Outcome, span.Cause, span.Content = parent, e.outcome, e.cause, t.content
	span.Open = e.patience >= untilTimeout && e.outcome != event.Completed
	if span.Tokens = t.spent; t.sum != nil && t.sum.Known() {
		span.Tokens = *t.sum
	}
	if c := by.call; c != nil && c.tool.Kind != event.SpawnTool {
		span.Sender = Sender{c.agent.id(), c.tool.Call}
	}
	if spawn := as.spawnOf(a); spawn != nil && spawn.id != parent && spawn.turn != nil && spawn.turn.to != nil && !spawn.turn.to.dropped {
		span.Link = lineage.Span{Trace: spawn.turn.to.trace, ID: spawn.id}
	}
	as.emit(span)
	t.Interval, t.parent, t.outcome, t.from = span.Interval, parent, e.outcome, cmp.Or(by.from(), t.from)
	as.setLoop(t, lineage.Span{})
	t.state, t.launch, t.turnFacts = emitted, t.launchOrAgents(), nil
	as.books.update(t)
}

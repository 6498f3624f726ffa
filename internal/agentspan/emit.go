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
	to := cmp.Or(t.destination, &destination{})
	span := Span{
		Operation: operation, Span: lineage.Span{Trace: to.trace, ID: id}, Parent: t.spanID, Session: to.session, Interval: during,
		Resource: t.launchOrAgents().Resource, Agent: t.agent.lineage, Traits: t.agent.description(),
		Turn: t.name, TurnSpan: t.id, TraceState: t.traceState, Unsampled: to.dropped,
	}
	if span.Model.Name = span.Traits.Model; len(t.models) > 0 {
		span.Model.Name = t.models[len(t.models)-1]
	}
	return span
}

func (as *Assembler) emit(span Span) { as.output = append(as.output, span) }

// isReady reports whether work has its place, and has its details or has waited for them.
func (as *Assembler) isReady(w *work, detailed bool) bool {
	a, s := w.agent, w.agent.session
	if w.turn == nil || w.turn.destination == nil {
		return false
	}
	// Spans that name no agent pass spawn_link at once, and so can be older than the records that give their details.
	return (detailed && a.isDescribed()) || (as.hasSettled(s, w.arrived) && as.hasSettled(s, a.firstSeen))
}

func (as *Assembler) emitChats(a *agent) {
	for _, c := range a.chats {
		isBackground := c.turn != nil && c.turn.isBackground(c)
		if c.basis == byLog && !c.Unsampled && !isBackground {
			a.usage.noteTier(c.End, c.model.Tier)
		}
	}
	waiting := false
	a.chats = slices.DeleteFunc(a.chats, func(c *chat) bool {
		switch {
		case c.Unsampled && as.hasSettled(a.session, c.arrived):
			as.emit(c.unsampledSpan())
		case !as.isReady(&c.work, c.isDetailed()) || (c.basis == bySum && waiting) || as.sumAwaitsLogs(c):
			waiting = true // a sum is set against all the calls that ended before it
			return false
		case as.mayCount(c):
			as.emitChat(c)
		default:
			as.skipChat(c)
		}
		as.dropChat(c)
		return true
	})
}

// isDetailed reports whether no other record can change what a placed chat says.
func (c *chat) isDetailed() bool {
	return c.turn != nil && ((c.basis == byLog && c.turn.isOwnModel(c.model.Name)) || (c.basis == bySum && c.tokens == c.turn.spent))
}

// unsampledSpan has no turn, since an unsampled call is never placed.
func (c *chat) unsampledSpan() Span {
	return Span{
		Operation: Chat, Span: lineage.Span{ID: c.id}, Interval: event.Interval{Start: cmp.Or(c.Start, c.End), End: c.End}, Resource: c.launch.Resource,
		Unsampled: true, Agent: c.agent.lineage, Traits: c.agent.description(), Model: c.model, Tokens: c.tokens,
	}
}

func (as *Assembler) emitChat(c *chat) {
	if span, counts := c.turn.count(c); counts {
		if c.basis == bySpan && c.tokens.Known() {
			c.agent.usage.countSpan(newModelCall(c.Interval, c.tokens))
		}
		as.tracker.update(c.agent)
		as.emit(span)
	}
	as.tracker.update(c.turn)
}

// count adds a chat to the turn's usage, and returns its span, unless the turn has that usage already.
func (t *turn) count(c *chat) (span Span, counts bool) {
	span = spanIn(t, Chat, c.id, event.Interval{Start: cmp.Or(c.Start, c.End), End: c.End})
	span.Model, span.Tokens = event.Model{Name: cmp.Or(c.model.Name, span.Model.Name), Tier: c.model.Tier, Effort: c.model.Effort}, c.tokens
	switch {
	case t.isBackground(c):
		span.Background, span.Traits.Side = true, event.Background
		span.TraceState = "" // No request has asked for it.
		return span, true
	case (t.summed && (c.basis != byLog || c.End <= t.End)) || (c.basis == byLog && t.agent.wasSummedAt(c.End)):
		return span, false
	case c.basis == bySum:
		t.sum = &c.tokens
		span.Start, span.Tokens, span.Summed = c.End, t.uncounted(), true
		if t.summed = span.Tokens.Known(); !t.summed {
			return span, false
		}
		t.End = c.End // work that was placed in it later than that is not in its sum
	case !c.tokens.Known():
		if last := c.lastAttempt(); last.failed() {
			span.Cause, span.End = last.cause, last.End
		}
	case c.basis == bySpan:
		t.spanned = t.spanned.Plus(c.tokens)
	}
	if span.Estimated = c.basis != byLog && span.Tokens.Known(); span.Estimated {
		span.Model.Tier = t.agent.usage.tierAt(c.End)
	}
	t.spent = t.spent.Plus(span.Tokens)
	return span, true
}

func (as *Assembler) dropChat(c *chat) {
	delete(as.chats, c.id)
	as.addTombstone(c.id)
	as.tracker.remove(c)
}

// readyCall is a call whose span has all that it waits for, but perhaps the end of its command.
type readyCall struct {
	*call
	script     lineage.SpanID
	scriptCall lineage.CallID
}

func (as *Assembler) emitCalls(a *agent) {
	ready := as.readyCalls(a)
	moveLateFailures(ready)
	left := map[*call]bool{}
	for _, c := range ready {
		if as.awaitsExit(c.call) {
			continue
		}
		span := c.toSpan(c.turn, a.timeline.takeDecision(c.tool.Call, event.Interval{Start: c.began(), End: c.End}))
		span.Parent = cmp.Or(c.script, span.Parent)
		span.Script = c.scriptCall
		as.emit(span)
		as.retire(c.call)
		left[c.call] = true
	}
	a.calls = slices.DeleteFunc(a.calls, func(c *call) bool { return left[c] })
}

// readyCalls also drops the calls whose log will not come.
func (as *Assembler) readyCalls(a *agent) (ready []readyCall) {
	a.calls = slices.DeleteFunc(a.calls, func(c *call) bool {
		detailed := c.sources.Has(event.FromLog) && (c.queued != 0 || !a.session.sources.Has(event.FromSpan))
		if c.state != confirmed || !as.isReady(&c.work, detailed) {
			return false
		}
		if as.awaitsLog(c) {
			return as.giveUpOnLog(c)
		}
		script, scriptCall, confidence := as.scriptOf(c)
		if as.accepts(confidence, a.session, c.arrived) {
			ready = append(ready, readyCall{c, script, scriptCall})
		}
		return false
	})
	return ready
}

// giveUpOnLog drops a call once its session waits for nothing more. It leaves no tombstone, so the log still counts if it comes.
func (as *Assembler) giveUpOnLog(c *call) (dropped bool) {
	if c.agent.session.state == listening {
		return false
	}
	as.options.Notice(NoLog, "")
	as.dropCall(c)
	return true
}

// began includes the time in which the call waited behind others.
func (c *call) began() event.Time {
	if c.queued > 1 {
		return min(c.queued, c.Start)
	}
	return c.Start
}

func (c *call) toSpan(t *turn, d decision) Span {
	a := c.agent
	span := spanIn(t, ExecuteTool, c.id, event.Interval{Start: c.began(), End: c.End})
	span.Tool, span.Cause, span.Spawn, span.Content, span.Queued = c.tool, c.cause, c.spawn, c.content, time.Duration(c.Start-span.Start)
	if d.verdict != "" {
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

// retire leaves a tombstone for a call that has been emitted. One that can start a turn is also kept, for that turn to find.
func (as *Assembler) retire(c *call) {
	as.addTombstone(c.id)
	as.tracker.update(c.agent) // it has taken its decision
	if c.tool.Kind != event.SpawnTool && c.tool.Kind != event.TaskTool {
		as.dropCall(c)
		return
	}
	delete(as.calls, c.id)
	c.state, c.callFacts, c.agent.delegations = emittedCall, nil, append(c.agent.delegations, c)
	as.tracker.update(c)
}

func (as *Assembler) emitTurn(t *turn) {
	if t.destination == nil {
		return
	}
	a, e := t.agent, t.ending()
	parent, by, confidence := as.parentOf(t)
	beganHere := as.beganHere(t)
	addsUp := t.sum != nil && *t.sum == t.spent
	whole := e.patience == conclusive && confidence == known && a.isDescribed() && !as.options.Content && addsUp && beganHere
	if !whole && (!as.isOver(t, e) || as.turnAwaitsLogs(t, beganHere)) {
		return
	}
	span := t.toSpan(e)
	span.Parent = parent
	span.Partial = !beganHere
	if as.options.Unlogged != CountUnlogged {
		span.Tokens = t.spent // The rest of its sum may be on another collector's part of the turn.
	}
	if c := by.call; c != nil && c.tool.Kind != event.SpawnTool {
		span.Sender = Sender{c.agent.id(), c.tool.Call}
	}
	if spawn := as.spawnOf(a); spawn != nil && spawn.id != parent && spawn.turn != nil && spawn.turn.destination != nil && !spawn.turn.destination.dropped {
		span.Link = lineage.Span{Trace: spawn.turn.destination.trace, ID: spawn.id}
	}
	as.emit(span)
	t.Interval, t.parent, t.outcome, t.hangsFrom = span.Interval, parent, e.outcome, cmp.Or(by.startingTurn(), t.hangsFrom)
	as.setLoop(t, lineage.Span{})
	t.state, t.launch, t.turnFacts = emitted, t.launchOrAgents(), nil
	as.tracker.update(t)
}

func (t *turn) toSpan(e ending) Span {
	span := spanIn(t, InvokeAgent, t.spanID, event.Interval{Start: t.Start, End: max(t.Start, cmp.Or(e.at, t.End))})
	if t.Start == 0 {
		span.Interval = event.Interval{} // hooks with no times
	}
	span.Outcome, span.Cause, span.Content = e.outcome, e.cause, t.content
	span.Open = e.patience >= untilTimeout && e.outcome != event.Completed
	if span.Tokens = t.spent; t.sum != nil {
		rest := t.uncounted() // its calls may be emitted after it
		span.Tokens, span.Reconciled = t.spent.Plus(rest), !t.summed && !rest.Known()
	}
	return span
}

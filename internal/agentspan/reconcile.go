package agentspan

import (
	"cmp"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// Several records can show one call. The steps in this file keep one of them, and complete it from the others.

// reconcileChats completes an agent's model calls, and drops each span whose log has counted it.
func (as *Assembler) reconcileChats(a *agent) {
	slices.SortStableFunc(a.chats, func(b, c *chat) int { return cmp.Compare(b.End, c.End) })
	a.chats = slices.DeleteFunc(a.chats, func(c *chat) bool {
		switch c.basis {
		case byLog:
			as.findRequest(c)
		case bySpan:
			as.findUsage(c)
			as.dropIfLogged(c)
		}
		return c.gone
	})
}

// dropIfLogged drops a chat by span that a log has counted, or that comes too late to add anything.
func (as *Assembler) dropIfLogged(c *chat) {
	a := c.agent
	spanned := newModelCall(c.Interval, c.tokens)
	if t := as.turnNamed(c.named, a); t != nil && a.usage.logs.lists(spanned) {
		t.spanned = t.spanned.Plus(c.tokens)
		as.tracker.update(t)
	}
	wasLogged := a.usage.takeLog(spanned)
	if wasLogged || as.isLateAndEmpty(c) {
		as.tracker.update(a)
		as.dropChat(c)
	}
}

// isLateAndEmpty reports whether a span has no usage and was held until its turn had been emitted whole.
func (as *Assembler) isLateAndEmpty(c *chat) bool {
	if c.turn != nil || c.tokens.Known() {
		return false
	}
	t := as.turnNamed(c.named, c.agent)
	return t != nil && t.state == emitted && t.overAt() != 0
}

// findRequest takes a log's start and its sampled flag from the request before it.
func (as *Assembler) findRequest(c *chat) {
	if c.Start != 0 {
		return
	}
	request := c.agent.timeline.lastAttempt(event.Interval{End: c.End}, func(a attempt) bool {
		mayBeSameModel := a.model == "" || a.model == c.model.Name
		return mayBeSameModel && a.kind == loggedRequest && !a.failed()
	})
	c.Start = request.Start
	c.Logged = request.Logged
	if request.End == 0 {
		c.Unsampled = c.agent.unsampled // With no request, the agent's other logs are the best guide.
	}
	as.tracker.update(c)
}

// findUsage takes a span's usage from the last event of its stream. The call then ends there, and not with the tools that it started.
func (as *Assembler) findUsage(c *chat) {
	if c.tokens.Known() {
		return
	}
	stream, _ := as.child(c.span, event.StreamNode)
	n, found := as.child(lineage.NewSpan(c.span.Trace, stream.next), event.UsageNode)
	if !found {
		return
	}
	usage := n.details()
	c.tokens = usage.Tokens
	c.End = usage.At
	c.model.Effort = usage.Effort
	as.tracker.update(c)
	if !c.agent.session.sources.Has(event.FromLog) {
		c.agent.spannedUsage.Cover(event.Instant(c.End))
		as.tracker.update(c.agent)
	}
}

// reconcileCalls confirms or drops an agent's provisional calls.
func (as *Assembler) reconcileCalls(a *agent) {
	lendHooks(a)
	a.calls = slices.DeleteFunc(a.calls, func(c *call) bool {
		if c.state != provisional {
			c.named = cmp.Or(c.named, as.turnAbove(c))
			return false
		}
		standsAlone, confidence := as.standsAlone(c)
		if !as.accepts(confidence, a.session, c.arrived) {
			return false
		}
		if standsAlone {
			as.confirm(c)
			return false
		}
		if c.sources == event.FromHook {
			as.addTombstone(c.id)
		}
		as.dropCall(c)
		return true
	})
}

// recoverSpawns makes a call of each proven spawn that has no result, and whose spans are lost or held.
func (as *Assembler) recoverSpawns(child *agent) {
	caller := as.agents[child.lineage.Parent]
	if child.lineage.Scope != lineage.ScopeSpawn || caller == nil || caller.session != child.session {
		return
	}
	for _, t := range child.turns {
		if t.state == running && as.lacksSpawnCall(t) && as.hasSettled(child.session, t.arrived) {
			as.recoverSpawn(caller, t)
		}
	}
}

// recoverSpawn makes the call that started a child's first turn. It has the ID that its result would give it.
func (as *Assembler) recoverSpawn(caller *agent, first *turn) {
	provenCall := first.agent.lineage.Call
	c := &call{
		work:       as.newWork(caller, event.Instant(first.Start)),
		id:         callID(caller.id(), provenCall, spanText(first.sentIn)),
		state:      confirmed,
		tool:       event.Tool{Name: event.SpawnToolName, Kind: event.SpawnTool, Call: provenCall},
		resultSpan: first.sentIn,
		callFacts:  &callFacts{},
	}
	c.Trace = first.sentIn.Trace
	c.arrived = first.arrived
	if as.tombstones.has(c.id) {
		return
	}
	callersTurn, _ := as.turnOf(&c.work, c.Start)
	if callersTurn.wasInterrupted() {
		c.cause.Type = event.ToolAborted
	} else if !as.mayRecoverSpawn(first) {
		return
	}
	as.addTombstone(hadResult(caller.id(), provenCall))
	as.addCall(c)
	as.index(c)
}

// lendHooks gives a hook's content to the result with its call ID, where only one of each has that ID.
func lendHooks(a *agent) {
	if !a.sources.Has(event.FromHook) {
		return
	}
	byID := map[lineage.CallID][]*call{}
	for _, c := range a.calls {
		if c.sources != 0 {
			byID[c.tool.Call] = append(byID[c.tool.Call], c)
		}
	}
	for _, same := range byID {
		if len(same) != 2 {
			continue
		}
		hook, result := same[0], same[1]
		if hook.sources != event.FromHook {
			hook, result = result, hook
		}
		if hook.sources == event.FromHook && result.sources != event.FromHook {
			result.content.Input = cmp.Or(result.content.Input, hook.content.Input)
			result.content.Output = cmp.Or(result.content.Output, hook.content.Output)
		}
	}
}

// standsAlone reports whether a provisional call is a call of its own, and not another view of a result.
func (as *Assembler) standsAlone(c *call) (bool, certainty) {
	if c.sources == event.FromHook {
		return as.hookStandsAlone(c), fallback
	}
	dispatch, unanswered := as.child(c.toolSpan, event.UnansweredNode)
	if c.aborted || unanswered {
		wasRecovered := as.callsIn[lineage.NewSpan(c.toolSpan.Trace, dispatch.next)] != nil
		return !wasRecovered, fallback
	}
	if as.tombstones.has(hadResult(c.agent.id(), c.tool.Call)) {
		return false, fallback
	}
	// spawn_link can hold a result for longer than Settle, so silence alone is not enough.
	if t, _ := as.turnOf(&c.work, c.Start); t.wasInterrupted() {
		return true, fallback
	}
	return true, pending
}

func (as *Assembler) hookStandsAlone(c *call) bool {
	if c.spawn.Child == "" {
		// A review's hooks name the wrong agent, so hooks count only where nothing else shows calls.
		return c.agent.session.sources == event.FromHook
	}
	child := as.agents[c.spawn.Child]
	return child != nil && as.spawnOf(child) == nil && !c.agent.unsampled
}

// wasInterrupted is false for nil.
func (t *turn) wasInterrupted() bool {
	if t == nil {
		return false
	}
	return t.outcome == event.Interrupted || (t.state == running && t.ending().outcome == event.Interrupted)
}

// confirm makes a provisional call a real one, and says why it has no result.
func (as *Assembler) confirm(c *call) {
	t, _ := as.turnOf(&c.work, c.Start)
	_, unanswered := as.child(c.toolSpan, event.UnansweredNode)
	switch {
	case c.sources == event.FromHook:
		// The hook is the result.
	case c.aborted || t.wasInterrupted():
		c.cause.Type = event.ToolAborted
	case !unanswered:
		// The result may simply be lost.
	case c.tool.Kind == event.SpawnTool:
		c.cause = event.Cause{Type: event.SpawnRefused, Refusal: event.HookBlocked}
		c.spawn.Status = stamp.Failed
	default:
		c.cause.Type = event.ToolFailed
	}
	resultMayCome := !c.aborted && !unanswered
	if resultMayCome {
		as.addTombstone(lacksResult(c.agent.id(), c.tool.Call))
	}
	c.state = confirmed
	as.index(c)
}

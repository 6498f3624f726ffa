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
			call := newModelCall(c.Interval, c.tokens)
			if t := as.turnNamed(c.named, a); t != nil && a.usage.logs.lists(call) {
				t.spanned = t.spanned.Plus(c.tokens)
				as.tracker.update(t)
			}
			if a.usage.takeLog(call) || as.isLateAndEmpty(c) {
				as.tracker.update(a)
				as.dropChat(c)
			}
		}
		return c.gone
	})
}

// isLateAndEmpty reports whether a span has no usage and was held until its turn had been emitted whole.
func (as *Assembler) isLateAndEmpty(c *chat) bool {
	t := as.turnNamed(c.named, c.agent)
	return c.turn == nil && !c.tokens.Known() && t != nil && t.state == emitted && t.overAt() != 0
}

// findRequest takes a log's start and its sampled flag from the request before it.
func (as *Assembler) findRequest(c *chat) {
	if c.Start != 0 {
		return
	}
	request := c.agent.timeline.lastAttempt(event.Interval{End: c.End}, func(a attempt) bool {
		return cmp.Or(a.model, c.model.Name) == c.model.Name && a.kind == loggedRequest && !a.failed()
	})
	if c.Start, c.Logged = request.Start, request.Logged; request.End == 0 {
		c.Unsampled = c.agent.unsampled
	}
	as.tracker.update(c)
}

// findUsage ends a span's model call with its response, and not with the tools that it started.
func (as *Assembler) findUsage(c *chat) {
	if c.tokens.Known() {
		return
	}
	stream, _ := as.child(c.span, event.StreamNode)
	if n, found := as.child(lineage.NewSpan(c.span.Trace, stream.next), event.UsageNode); found {
		c.tokens, c.End, c.model.Effort = n.details().Tokens, n.details().At, n.details().Effort
		as.tracker.update(c)
		if !c.agent.session.sources.Has(event.FromLog) {
			c.agent.spannedUsage.Cover(event.Instant(c.End))
			as.tracker.update(c.agent)
		}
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
		stands, confidence := as.standsAlone(c)
		switch {
		case !as.accepts(confidence, a.session, c.arrived):
		case stands:
			as.confirm(c)
		default:
			if c.sources == event.FromHook {
				as.addTombstone(c.id)
			}
			as.dropCall(c)
			return true
		}
		return false
	})
}

// recoverSpawns makes a call of each proven spawn that has no result, and whose spans are lost or held.
func (as *Assembler) recoverSpawns(child *agent) {
	caller := as.agents[child.lineage.Parent]
	if child.lineage.Scope != lineage.ScopeSpawn || caller == nil || caller.session != child.session {
		return
	}
	for _, t := range child.turns {
		if t.state != running || !as.lacksSpawnCall(t) || !as.hasSettled(child.session, t.arrived) {
			continue
		}
		c := &call{
			work: as.newWork(caller, event.Instant(t.Start)), id: callID(caller.id(), child.lineage.Call, spanText(t.sentIn)), state: confirmed,
			tool: event.Tool{Name: event.SpawnToolName, Kind: event.SpawnTool, Call: child.lineage.Call}, resultSpan: t.sentIn, callFacts: &callFacts{},
		}
		if c.Trace, c.arrived = t.sentIn.Trace, t.arrived; as.tombstones.has(c.id) {
			continue
		}
		if in, _ := as.turnOf(&c.work, c.Start); in.wasInterrupted() {
			c.cause.Type = event.ToolAborted
		} else if !as.mayRecoverSpawn(t) {
			continue
		}
		as.addTombstone(hadResult(caller.id(), c.tool.Call))
		as.addCall(c)
		as.index(c)
	}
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
		slices.SortFunc(same, func(b, c *call) int { return cmp.Compare(b.sources, c.sources) })
		if len(same) == 2 && same[0].sources == event.FromHook && same[1].sources != event.FromHook {
			hook, result := same[0].content, &same[1].content
			*result = event.Content{Input: cmp.Or(result.Input, hook.Input), Output: cmp.Or(result.Output, hook.Output)}
		}
	}
}

// standsAlone reports whether a provisional call is a call of its own, and not another view of a result.
func (as *Assembler) standsAlone(c *call) (bool, certainty) {
	a := c.agent
	if c.sources == event.FromHook {
		if c.spawn.Child != "" {
			child := as.agents[c.spawn.Child]
			return child != nil && as.spawnOf(child) == nil && !a.unsampled, fallback
		}
		// A review's hooks name the wrong agent, so they count only where nothing else shows calls.
		return a.session.sources == event.FromHook, fallback
	}
	if dispatch, unanswered := as.child(c.toolSpan, event.UnansweredNode); c.aborted || unanswered {
		return as.callsIn[lineage.NewSpan(c.toolSpan.Trace, dispatch.next)] == nil, fallback // unless it was recovered
	}
	if as.tombstones.has(hadResult(a.id(), c.tool.Call)) {
		return false, fallback
	}
	// spawn_link can hold a result for longer than Settle, so silence alone is not enough.
	if t, _ := as.turnOf(&c.work, c.Start); t.wasInterrupted() {
		return true, fallback
	}
	return true, pending
}

func (t *turn) wasInterrupted() bool {
	return t != nil && (t.outcome == event.Interrupted || (t.state == running && t.ending().outcome == event.Interrupted))
}

// confirm makes a provisional call a real one, and says why it has no result.
func (as *Assembler) confirm(c *call) {
	t, _ := as.turnOf(&c.work, c.Start)
	_, unanswered := as.child(c.toolSpan, event.UnansweredNode)
	switch {
	case c.sources == event.FromHook:
	case c.aborted || t.wasInterrupted():
		c.cause.Type = event.ToolAborted
	case !unanswered: // the result may simply be lost
	case c.tool.Kind == event.SpawnTool:
		c.cause, c.spawn.Status = event.Cause{Type: event.SpawnRefused, Refusal: event.HookBlocked}, stamp.Failed
	default:
		c.cause.Type = event.ToolFailed
	}
	if !c.aborted && !unanswered {
		as.addTombstone(lacksResult(c.agent.id(), c.tool.Call))
	}
	c.state = confirmed
	as.index(c)
}

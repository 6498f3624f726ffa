package agentspan

import (
	"cmp"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// emitChats emits or skips each of an agent's model calls that is ready. The chats are in order of their ends.
func (as *Assembler) emitChats(a *agent) {
	a.noteTiers()
	earlierWaits := false
	a.chats = slices.DeleteFunc(a.chats, func(c *chat) bool {
		switch {
		case c.Unsampled && as.hasSettled(a.session, c.arrived):
			as.emit(c.unsampledSpan())
		case as.mustWait(c, earlierWaits):
			earlierWaits = true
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

// noteTiers takes the tiers of the agent's own logged calls, from which the calls with no log get theirs.
func (a *agent) noteTiers() {
	for _, c := range a.chats {
		isBackground := c.turn != nil && c.turn.isBackground(c)
		if c.basis == byLog && !c.Unsampled && !isBackground {
			a.usage.noteTier(c.End, c.model.Tier)
		}
	}
}

func (as *Assembler) mustWait(c *chat, earlierWaits bool) bool {
	if !as.isReady(&c.work, c.isDetailed()) {
		return true
	}
	// A sum is set against all the calls that ended before it.
	return c.basis == bySum && (earlierWaits || as.sumAwaitsLogs(c))
}

// isDetailed reports whether no other record can change what a placed chat says.
func (c *chat) isDetailed() bool {
	if c.turn == nil {
		return false
	}
	switch c.basis {
	case byLog:
		return c.turn.isOwnModel(c.model.Name)
	case bySum:
		return c.tokens == c.turn.spent
	}
	return false
}

// spanInterval is an instant for a log whose request is unknown.
func (c *chat) spanInterval() event.Interval {
	return event.Interval{Start: cmp.Or(c.Start, c.End), End: c.End}
}

// unsampledSpan has no turn, since an unsampled call is never placed.
func (c *chat) unsampledSpan() Span {
	return Span{
		Operation: Chat,
		Span:      lineage.Span{ID: c.id},
		Interval:  c.spanInterval(),
		Resource:  c.launch.Resource,
		Unsampled: true,
		Agent:     c.agent.lineage,
		Traits:    c.agent.description(),
		Model:     c.model,
		Tokens:    c.tokens,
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

// count adds a chat to the turn's usage, and returns its span. It reports false if the turn has that usage already.
func (t *turn) count(c *chat) (span Span, counts bool) {
	span = spanIn(t, Chat, c.id, c.spanInterval())
	span.Model.Name = cmp.Or(c.model.Name, span.Model.Name)
	span.Model.Tier = c.model.Tier
	span.Model.Effort = c.model.Effort
	span.Tokens = c.tokens
	switch {
	case t.isBackground(c):
		span.Background = true
		span.Traits.Side = event.Background
		span.TraceState = "" // No request has asked for this call.
		return span, true
	case t.isInEmittedSum(c):
		return span, false
	case c.basis == bySum:
		t.sum = &c.tokens
		span.Start = c.End
		span.Tokens = t.uncounted()
		span.Summed = true
		t.summed = span.Tokens.Known()
		if !t.summed {
			return span, false
		}
		t.End = c.End // Work that was placed in the turn after this time is not in its sum.
	case !c.tokens.Known():
		if last := c.lastAttempt(); last.failed() {
			span.Cause = last.cause
			span.End = last.End
		}
	case c.basis == bySpan:
		t.spanned = t.spanned.Plus(c.tokens)
	}
	span.Estimated = c.basis != byLog && span.Tokens.Known()
	if span.Estimated {
		span.Model.Tier = t.agent.usage.tierAt(c.End)
	}
	t.spent = t.spent.Plus(span.Tokens)
	return span, true
}

// dropChat leaves a tombstone, and removes a chat from everything but its agent's list.
func (as *Assembler) dropChat(c *chat) {
	delete(as.chats, c.id)
	as.addTombstone(c.id)
	as.tracker.remove(c)
}

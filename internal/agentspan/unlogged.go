package agentspan

import (
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// Codex reports most work twice, in a log and in a span, and exports the two at different times. If a host moves from one
// collector to another in between, each collector sees work that seems to lack its other half. Neither can tell that from
// a loss. A log reaches only one of them, so all stays exact as long as only logs count.

// Unlogged says what becomes of work that spans show and no log does.
type Unlogged uint8

const (
	// CountUnlogged is for a collector that gets all that its hosts send. A log that has not come is then lost.
	CountUnlogged Unlogged = iota
	// SkipUnlogged is for one of several collectors, any of which may have the log.
	SkipUnlogged
	// CountNeverLogged counts only work for which, by all signs, Codex has sent no log to anyone.
	CountNeverLogged
)

// spanRole is what spans are good for in one session.
type spanRole uint8

const (
	// standIn spans count in place of a log that has not come.
	standIn spanRole = iota
	// detailOnly spans place and describe the work that logs show, and add none.
	detailOnly
	// undecided is for a session that has sent only spans so far. It emits nothing until it is clear whether it sends logs.
	undecided
)

// logSilence is how long Codex must work with no log to show that it exports none. Spans trail their logs by up to
// five seconds, so a collector to which a host has just moved gets no longer a stretch of them.
const logSilence = event.Time(10 * time.Second)

func (as *Assembler) roleOfSpans(s *session) spanRole {
	onlyHooks := s.sources == event.FromHook
	switch {
	case as.options.Unlogged == CountUnlogged || onlyHooks:
		return standIn
	case as.options.Unlogged == SkipUnlogged || s.sources.Has(event.FromLog):
		return detailOnly
	case as.ranWholeTurn(s) || s.spannedUsage().Duration() > logSilence:
		return standIn
	case s.state == listening:
		return undecided
	}
	return detailOnly
}

// ranWholeTurn reports whether spans show a session's start, and a turn from its request to its end.
// The request matters because it is never held back. A collector can get all the rest at once, hours after the logs.
func (as *Assembler) ranWholeTurn(s *session) bool {
	top := as.agents[s.id]
	if top == nil || top.startedUnder.IsZero() {
		return false
	}
	if top.description().Side != "" {
		return false // Such a thread is so short that all its spans can come in one export.
	}
	return slices.ContainsFunc(top.turns, func(t *turn) bool {
		// Only an open turn keeps its request.
		requested := t.state == emitted || t.request != nil
		return requested && t.hasEnded()
	})
}

// spannedUsage returns the time over which spans have shown the usage of a session's model calls.
func (s *session) spannedUsage() (during event.Interval) {
	for _, a := range s.agents {
		during.Cover(a.spannedUsage)
	}
	return during
}

// mayCount reports whether a placed model call is this collector's to emit.
func (as *Assembler) mayCount(c *chat) bool {
	switch {
	case c.basis == byLog:
		return true
	case c.basis == bySum:
		return as.mayCountSum(c)
	}
	return c.agent.session.spans == standIn || as.endedWithoutUsage(c)
}

// endedWithoutUsage reports whether a call failed or was abandoned, so that no collector has a log of its usage.
// That none is known is not enough: usage is on an earlier span than the call's, which may have gone elsewhere.
func (as *Assembler) endedWithoutUsage(c *chat) bool {
	if c.tokens.Known() {
		return false
	}
	_, sawStream := as.child(c.span, event.StreamNode) // which ends together with the span of the usage
	return sawStream || c.lastAttempt().failed() || c.turn.wasInterrupted()
}

// mayCountSum is stricter than the rule for spans, since a sum also has the calls whose spans went elsewhere.
func (as *Assembler) mayCountSum(c *chat) bool {
	switch as.options.Unlogged {
	case CountUnlogged:
		return true
	case CountNeverLogged:
		cutShort := c.agent.timeline.lastAttempt(c.Interval, func(a attempt) bool { return a.billed })
		return c.turn.opened && cutShort.billed
	}
	return false
}

// skipChat leaves a model call out. Its log counts by itself if it still comes.
func (as *Assembler) skipChat(c *chat) {
	t := c.turn
	if c.basis == bySpan {
		t.spanned = t.spanned.Plus(c.tokens) // so that a sum does not bring it back
		as.tracker.update(t)
		as.options.Notice(NoLog, "")
		return
	}
	t.sum = &c.tokens
	as.tracker.update(t)
	// Whoever adds the calls up must learn that some may be missing. A turn that began elsewhere is expected to lack some.
	if t.opened && t.lacksCalls() {
		unknown := spanIn(t, Chat, c.id, event.Instant(c.End))
		unknown.Summed = true
		as.emit(unknown)
	}
}

// lacksCalls reports whether a turn's sum has calls that were not emitted, whether or not their spans came.
func (t *turn) lacksCalls() bool {
	return t.sum.Beyond(t.spent.Plus(t.spentElsewhere())).Input > 0
}

// awaitsLog reports whether a confirmed tool call is one that Codex logs, and is this collector's to emit only with that log.
func (c *call) awaitsLog() bool {
	if c.state != confirmed || c.agent.session.spans == standIn {
		return false
	}
	resultOnSpan := c.sources == event.FromSpan
	resultMissing := c.sources == 0 && !c.toolSpan.IsZero() && c.cause == event.Cause{}
	return resultOnSpan || resultMissing
}

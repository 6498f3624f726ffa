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
	// CountUnlogged is the setting `count`. It is for a collector that gets all that its hosts send. A log that has not come is then lost.
	CountUnlogged Unlogged = iota
	// SkipUnlogged is the setting `skip`. It is for one of several collectors, any of which may have the log.
	SkipUnlogged
	// CountNeverLogged is the setting `auto`. It counts only work for which, by all signs, Codex has sent no log to anyone.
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

const (
	// logSilence is how long Codex must work with no log to show that it exports none. Spans trail their logs by up to
	// five seconds, so a collector to which a host has just moved gets at most that much of spans alone.
	logSilence = event.Time(10 * time.Second)
	// logPatience is how long a turn that has ended waits for logs that it is known to lack.
	logPatience = time.Minute
)

func (as *Assembler) roleOfSpans(s *session) spanRole {
	switch {
	case as.options.Unlogged == CountUnlogged:
		return standIn
	case as.options.Unlogged == SkipUnlogged || s.sources.Has(event.FromLog):
		return detailOnly
	case as.sendsNoLogs(s) || as.servesOneThatSendsNoLogs(s):
		return standIn
	case s.state == listening:
		return undecided
	}
	return detailOnly
}

// sendsNoLogs reports whether a session's logs would have come by now, if it had any.
func (as *Assembler) sendsNoLogs(s *session) bool {
	if s.sources.Has(event.FromLog) {
		return false
	}
	onlyHooks := s.sources == event.FromHook
	return onlyHooks || as.ranWholeTurn(s) || s.spannedUsage().Duration() > logSilence
}

// servesOneThatSendsNoLogs is for a reviewer. Its thread is too short to show whether it sends logs,
// but it runs in the process of the agent that it serves.
func (as *Assembler) servesOneThatSendsNoLogs(s *session) bool {
	top := as.agents[s.id]
	if top == nil {
		return false
	}
	served := as.agents[top.serves]
	for _, t := range top.turns {
		if served == nil && t.state == running {
			served = as.starterOf(t).serves
		}
	}
	return served != nil && as.sendsNoLogs(served.session)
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
		requested := t.state == emitted || as.starterOf(t).request != nil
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
	switch c.basis {
	case byLog:
		return true
	case bySum:
		return as.mayCountSum(c)
	}
	return c.agent.session.spanRole == standIn || as.endedWithoutUsage(c)
}

// endedWithoutUsage reports whether a call failed or was abandoned, so that no collector has a log of its usage.
// Unknown usage is not enough: usage is on an earlier span than the call's, which may have gone elsewhere.
func (as *Assembler) endedWithoutUsage(c *chat) bool {
	if c.tokens.Known() {
		return false
	}
	// The stream's span ends together with the span of the usage, so both would have come here.
	_, sawStream := as.child(c.span, event.StreamNode)
	return sawStream || c.lastAttempt().failed() || c.turn.wasInterrupted()
}

// mayCountSum is stricter than the rule for spans, since a sum also has the calls whose spans went elsewhere.
func (as *Assembler) mayCountSum(c *chat) bool {
	switch as.options.Unlogged {
	case CountUnlogged:
		return true
	case CountNeverLogged:
		// The usage of an answer that the service cut short is in no log, so no other collector can count it.
		cutShort := c.agent.timeline.lastAttempt(c.Interval, func(a attempt) bool { return a.billed })
		return c.turn.opened && cutShort.billed
	}
	return false
}

// skipChat leaves a model call out. Its log counts by itself if it still comes.
func (as *Assembler) skipChat(c *chat) {
	t := c.turn
	if c.basis == bySum {
		t.sum = &c.tokens
	} else {
		t.spanned = t.spanned.Plus(c.tokens) // Otherwise a sum would bring the call back.
		as.options.Notice(NoLog, "")
	}
	as.tracker.update(t)

	// A turn that began at another collector is expected to lack some calls. In any other turn, the calls may be lost.
	neverLogged := !c.agent.session.sources.Has(event.FromLog)
	lacksSpannedCall := c.basis == bySpan && c.tokens.Known() && neverLogged
	lacksSummedCall := c.basis == bySum && (t.opened || neverLogged) && t.fallsShortOf(c.tokens)
	if lacksSpannedCall || lacksSummedCall {
		as.markMissingUsage(t, c.End)
	}
}

// markMissingUsage gives a turn one call with no usage. Whoever adds the calls up learns from it that the total is too low.
func (as *Assembler) markMissingUsage(t *turn, at event.Time) {
	id := missingUsageID(t.spanID)
	if as.tombstones.has(id) {
		return
	}
	as.addTombstone(id)
	as.emit(spanIn(t, Chat, id, event.Instant(at)))
}

// sumAwaitsLogs reports whether a sum that may not count should give the logs of its calls more time.
func (as *Assembler) sumAwaitsLogs(sum *chat) bool {
	lacksLogs := !as.mayCountSum(sum) && sum.turn.fallsShortOf(sum.tokens)
	return lacksLogs && as.awaitsLogsSince(sum.agent.session, sum.arrived)
}

// turnAwaitsLogs reports whether a turn that is over should give the logs of its calls, or of its prompt, more time.
func (as *Assembler) turnAwaitsLogs(t *turn, beganHere bool) bool {
	lacksLogs := !beganHere && !t.spent.Known()
	if t.sum != nil {
		lacksLogs = t.fallsShortOf(*t.sum)
	}
	return lacksLogs && as.awaitsLogsSince(t.agent.session, t.progress.seenAt)
}

func (as *Assembler) awaitsLogsSince(s *session, since time.Time) bool {
	logsMayCome := s.spanRole == detailOnly && s.state == listening
	return logsMayCome && !as.hasWaited(s, since, logPatience)
}

// awaitsLog reports whether a confirmed tool call is one that Codex logs, and is this collector's to emit only with that log.
func (as *Assembler) awaitsLog(c *call) bool {
	if c.state != confirmed || c.agent.session.spanRole == standIn {
		return false
	}
	switch c.sources {
	case event.FromSpan:
		return true
	case event.FromHook:
		return as.options.Unlogged == SkipUnlogged
	case 0:
		// A call that was aborted or refused has no result, and so no log.
		return !c.toolSpan.IsZero() && c.cause == event.Cause{}
	}
	return false
}

// mayRecoverSpawn reports whether a child's turn shows that its spawn has no result, and not just none at this collector.
func (as *Assembler) mayRecoverSpawn(first *turn) bool {
	switch as.options.Unlogged {
	case CountUnlogged:
		return true
	case CountNeverLogged:
		// The result would have been logged before the model answered the child.
		return first.progress.lastAnswer != 0 || len(first.agent.chats) > 0
	}
	return false
}

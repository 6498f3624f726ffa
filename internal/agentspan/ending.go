package agentspan

import (
	"cmp"
	"math"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// patience is how long a turn must wait before its ending stands.
type patience uint8

const (
	// conclusive endings need no more records.
	conclusive patience = iota
	// untilSettled waits for the other signal, and for any sign that the turn goes on.
	untilSettled
	// untilNoRetry waits for the agent to stay silent after a failed request.
	untilNoRetry
	// untilTimeout waits for the session to time out.
	untilTimeout
	// untilPersonLeft waits out a person who has yet to approve something.
	untilPersonLeft
)

// ending is how a turn ends if no more of its records come.
type ending struct {
	outcome event.Outcome
	cause   event.Cause
	at      event.Time
	patience
}

// overAt returns when the turn was over beyond doubt, or 0 if it may go on.
func (t *turn) overAt() event.Time {
	if t.state != emitted {
		return cmp.Or(t.progress.spanEnd, t.progress.stated, t.progress.interrupt, t.idle().at)
	}
	wasEmittedOpen := t.outcome == "" || t.outcome == event.Incomplete
	if wasEmittedOpen {
		return t.agent.timeline.firstIdle(t.End).at
	}
	return t.End
}

// hasEnded reports whether anything has shown the turn's end, although input may yet continue it.
func (t *turn) hasEnded() bool { return t.overAt() != 0 || t.doneAt() != 0 }

// idle returns when the agent first fell idle after an open turn's last model call, or the zero idle.
func (t *turn) idle() idle {
	if t.Start == 0 {
		return idle{}
	}
	return t.agent.timeline.firstIdle(max(t.Start, t.progress.lastCallStart, t.progress.lastAnswer))
}

// doneAt returns the time of a Done sign that no later model call or queued input has overtaken, or 0.
func (t *turn) doneAt() event.Time {
	if t.state == emitted {
		return 0
	}
	p := &t.progress
	calledAgain := p.lastCallStart >= p.done
	// Input that came between the last call and the sign has yet to be answered.
	hasQueuedInput := p.lastCallStart < p.steered && p.steered <= p.done
	if calledAgain || hasQueuedInput {
		return 0
	}
	return p.done
}

// nextStart returns when the agent's next turn began, or 0. An agent runs one turn at a time.
func (t *turn) nextStart() event.Time {
	if task := t.agent.taskAfter(t.doneAt()); task != nil {
		return task.Start
	}
	if t.Start == 0 {
		return 0
	}
	for _, next := range t.agent.turnsAfter(t.Start) {
		// Work that merely fits no turn does not end a turn that spans have shown.
		isStrayWork := next.name == "" && t.hasSpans()
		if next.hasRun() && !isStrayWork {
			return next.Start
		}
	}
	return 0
}

// lastAttempt returns the turn's last attempt up to a time.
func (t *turn) lastAttempt(until event.Time) attempt {
	return t.agent.timeline.lastAttempt(event.Interval{Start: t.Start, End: until}, func(a attempt) bool {
		return !a.Unsampled && t.mayBeIn(a.Trace) && t.isOwnModel(a.model)
	})
}

// ending goes through the evidence for an open turn's end, from the strongest to the weakest.
func (t *turn) ending() ending {
	p := &t.progress
	next := t.nextStart()
	over := t.overAt()
	done := t.doneAt()
	until := event.Time(math.MaxUint64)
	if next != 0 {
		until = next - 1
	}
	last := t.lastAttempt(cmp.Or(over, until))
	cannotGoOn := next != 0 || over != 0
	triedAfterDone := last.End > done
	switch {
	case p.outcome != "":
		return t.endingAsStated(last, over)
	case p.spanEnd != 0:
		return t.endingOfSpan(last)
	case done != 0 && (!triedAfterDone || cannotGoOn):
		return ending{outcome: event.Completed, at: done, patience: untilSettled}
	case p.interrupt != 0:
		return ending{outcome: event.Interrupted, at: p.interrupt, patience: untilSettled}
	case over != 0 && t.idle().outcome != event.Incomplete:
		return t.endingOfIdle(last)
	}
	e := t.endingInSilence(last)
	if cannotGoOn {
		e.patience = untilSettled
	}
	return e
}

// endingAsStated takes Codex's word on how a child's turn ended.
func (t *turn) endingAsStated(last attempt, over event.Time) ending {
	p := &t.progress
	e := ending{outcome: p.outcome, cause: p.cause, at: over, patience: untilSettled}
	if p.outcome == event.Failed {
		// Codex's kind of error is given only where it says more than the request does.
		e.cause = event.Cause{
			Type:       cmp.Or(p.cause.Type, last.cause.Type, event.OtherError),
			HTTPStatus: last.cause.HTTPStatus,
		}
	} else if p.spanEnd != 0 {
		e.patience = conclusive
	}
	return e
}

// endingOfIdle tells how a turn ended whose agent has replied or exited.
func (t *turn) endingOfIdle(last attempt) ending {
	p := &t.progress
	fell := t.idle()
	e := ending{outcome: cmp.Or(fell.outcome, event.Completed), at: fell.at, patience: untilSettled}
	seemsCompleted := e.outcome == event.Completed
	noSignAfterLastRound := p.roundEnd > max(p.lastAnswer, last.Start, p.done, p.stopping)
	switch {
	case e.outcome == event.Failed || (seemsCompleted && last.failed()):
		e.outcome = event.Failed
		e.cause = cmp.Or(last.cause, event.Cause{Type: event.OtherError})
	case seemsCompleted && noSignAfterLastRound:
		e.outcome = event.Incomplete
	}
	return e
}

// endingOfSpan tells how a turn ended whose span has come. The span itself says only whether it was interrupted.
func (t *turn) endingOfSpan(last attempt) ending {
	p := &t.progress
	e := ending{at: p.spanEnd, patience: untilSettled}
	switch {
	case t.kind == event.SampleTurn && !last.failed():
		// Nothing shows the outcome of such a turn.
	case t.sum == nil && t.kind != event.SampleTurn:
		e.outcome = event.Interrupted
	case p.done > p.lastCallStart:
		e.outcome = event.Completed
		e.patience = conclusive
	case last.failed():
		e.outcome = event.Failed
		e.cause = last.cause
	case t.completedWithoutDone(last):
		e.outcome = event.Completed
	case t.hasBrokenStream():
		e.outcome = event.Failed
		e.cause.Type = event.StreamFailed
	default:
		e.outcome = event.Incomplete
	}
	return e
}

// completedWithoutDone reports whether a turn that has a sum and no failure has completed, although no Done sign says so.
func (t *turn) completedWithoutDone(last attempt) bool {
	p := &t.progress
	needsNoSign := t.kind != ""
	ranStopHooks := p.stopping > p.lastCallStart
	// The spans of the last round are lost then, and with them any sign after it.
	modelHadLastWord := p.lastAnswer > max(p.lastCallStart, p.roundEnd, last.Start)
	onlySumShowsAnswer := p.lastCallStart == 0 && last.End == 0 && t.sum.Output > 0
	return needsNoSign || ranStopHooks || modelHadLastWord || onlySumShowsAnswer
}

// hasBrokenStream is for an agent that sends no logs. On spans, the only mark of a broken stream is a last call with no usage.
func (t *turn) hasBrokenStream() bool {
	lastCallLacksUsage := t.progress.lastAnswer < t.progress.lastCallStart
	// If the sum had more than the calls, the usage was only lost.
	otherCallsAddUp := t.spent.Known() && !t.summed
	return !t.agent.sources.Has(event.FromLog) && lastCallLacksUsage && otherCallsAddUp
}

// endingInSilence tells what the last records of a turn suggest.
func (t *turn) endingInSilence(last attempt) ending {
	p := &t.progress
	stopHooksCameLast := p.stopping != 0 && p.stopping >= max(t.End, last.End)
	switch {
	case last.failed():
		return ending{outcome: event.Failed, cause: last.cause, at: max(t.End, last.End), patience: untilNoRetry}
	case p.done > max(p.lastCallStart, last.End):
		// Input was sent at the last moment, and nothing shows that the turn took it.
		return ending{outcome: event.Completed, at: p.done, patience: untilNoRetry}
	case stopHooksCameLast:
		return ending{outcome: event.Completed, at: t.End, patience: untilTimeout}
	case t.name == "":
		return ending{at: t.End, patience: untilTimeout}
	case t.launchOrAgents().Unattended:
		return ending{outcome: event.Incomplete, at: t.End, patience: untilTimeout}
	}
	return ending{outcome: event.Incomplete, at: t.End, patience: untilPersonLeft}
}

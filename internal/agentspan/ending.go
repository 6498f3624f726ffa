package agentspan

import (
	"cmp"
	"math"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// progress is how far a turn has come. Each time is the latest of its kind, on Codex's clock, or 0.
type progress struct {
	// steered is the start of a request, asked that of a model call, and answered the end of one that had usage.
	steered, lastCallStart, lastAnswer event.Time
	// firstAsked is the exception: the start of the earliest model call whose own span has come.
	firstCallStart event.Time
	// round is the end of a pass of the turn's loop, and ended that of the turn's span.
	roundEnd, spanEnd event.Time
	// The signs. Codex's word comes with an outcome and a cause.
	stopping, done, interrupt, stated event.Time
	outcome                           event.Outcome
	cause                             event.Cause

	// seenEnd is the end that the scheduler last found, and seenAt when its evidence came.
	seenEnd event.Time
	seenAt  time.Time
}

// ask notes the start of a model call's own span.
func (p *progress) ask(at event.Time) {
	p.lastCallStart = max(p.lastCallStart, at)
	p.firstCallStart = min(cmp.Or(p.firstCallStart, at), at)
}

func (p *progress) sign(sign event.Sign, at event.Time) {
	at = max(at, 1) // a hook's record may have no time
	switch sign {
	case event.Stopping:
		p.stopping = max(p.stopping, at)
	case event.Done:
		p.done = max(p.done, at)
	case event.Steered:
		p.steered = max(p.steered, at)
	case event.Interrupt:
		p.interrupt = max(p.interrupt, at)
	case event.Stated:
		p.stated = max(p.stated, at)
	}
}

// patience is how long a turn must wait before its ending stands.
type patience uint8

const (
	// conclusive endings need no more records.
	conclusive patience = iota
	// untilSettled waits for the other signal, and for any sign that the turn goes on.
	untilSettled
	// untilNoRetry waits for the agent to stay silent after a failed request.
	untilNoRetry
	untilTimeout
	// untilPersonLeft waits out a person who has yet to approve something.
	untilPersonLeft
)

// ending is how a turn ends if nothing more is heard of it.
type ending struct {
	outcome event.Outcome
	cause   event.Cause
	at      event.Time
	patience
}

// overAt returns when the turn was over beyond doubt, or 0 if it may go on.
func (t *turn) overAt() event.Time {
	switch {
	case t.state != emitted:
		return cmp.Or(t.progress.spanEnd, t.progress.stated, t.progress.interrupt, t.idle().at)
	case t.outcome == "" || t.outcome == event.Incomplete:
		return t.agent.timeline.firstIdle(t.End).at
	}
	return t.End
}

// hasEnded reports whether anything has shown the turn's end, although input may yet continue it.
func (t *turn) hasEnded() bool { return t.overAt() != 0 || t.doneAt() != 0 }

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
	if p := t.progress; p.lastCallStart < p.done && (p.steered <= p.lastCallStart || p.steered > p.done) {
		return p.done
	}
	return 0
}

// nextStart returns when the agent's next turn began, or 0. An agent runs one turn at a time.
func (t *turn) nextStart() event.Time {
	if task := t.agent.taskAfter(t.doneAt()); task != nil {
		return task.Start
	}
	for _, next := range t.agent.turnsAfter(t.Start) {
		// Work that merely fits no turn does not end one that spans have shown.
		if t.Start != 0 && next.hasRun() && (next.name != "" || !t.hasSpans()) {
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

func (t *turn) ending() ending {
	p, next, over := &t.progress, t.nextStart(), t.overAt()
	until := event.Time(math.MaxUint64)
	if next != 0 {
		until = next - 1
	}
	last := t.lastAttempt(cmp.Or(over, until))
	switch done := t.doneAt(); {
	case p.outcome == event.Failed:
		// Codex's kind of error is given only where it says more than the request does.
		return ending{event.Failed, event.Cause{Type: cmp.Or(p.cause.Type, last.cause.Type, event.OtherError), HTTPStatus: last.cause.HTTPStatus}, over, untilSettled}
	case p.outcome != "":
		return ending{outcome: p.outcome, cause: p.cause, at: over, patience: conclusiveIf(p.spanEnd != 0)}
	case p.spanEnd != 0:
		return t.endingOfSpan(last)
	case done != 0 && (last.End <= done || next != 0 || over != 0):
		return ending{outcome: event.Completed, at: done, patience: untilSettled}
	case p.interrupt != 0:
		return ending{outcome: event.Interrupted, at: p.interrupt, patience: untilSettled}
	case over != 0 && t.idle().outcome != event.Incomplete:
		return t.endingOfIdle(last)
	}
	e := t.endingInSilence(last)
	if next != 0 || over != 0 {
		e.patience = untilSettled
	}
	return e
}

// endingOfIdle tells how a turn ended whose agent has replied or exited.
func (t *turn) endingOfIdle(last attempt) ending {
	p, fell := &t.progress, t.idle()
	e := ending{outcome: cmp.Or(fell.outcome, event.Completed), at: fell.at, patience: untilSettled}
	switch {
	case e.outcome == event.Failed || (e.outcome == event.Completed && last.failed()):
		e.outcome, e.cause = event.Failed, cmp.Or(last.cause, event.Cause{Type: event.OtherError})
	case e.outcome == event.Completed && p.roundEnd > max(p.lastAnswer, last.Start, p.done, p.stopping):
		e.outcome = event.Incomplete // its last round has come, with no sign after it
	}
	return e
}

func conclusiveIf(confidence bool) patience {
	if confidence {
		return conclusive
	}
	return untilSettled
}

// endingOfSpan tells how a turn ended whose span has come. The span itself says only whether it was interrupted.
func (t *turn) endingOfSpan(last attempt) ending {
	p := &t.progress
	e := ending{outcome: event.Completed, at: p.spanEnd, patience: untilSettled}
	switch {
	case t.kind == event.SampleTurn && !last.failed():
		e.outcome = ""
	case t.sum == nil && t.kind != event.SampleTurn:
		e.outcome = event.Interrupted
	case p.done > p.lastCallStart:
		e.patience = conclusive
	case last.failed():
		e.outcome, e.cause = event.Failed, last.cause
	case t.kind != "" || p.stopping > p.lastCallStart:
	case p.lastAnswer > max(p.lastCallStart, p.roundEnd, last.Start):
		// The model had the last word, and the spans of that round are lost, with any sign after them.
	case p.lastCallStart == 0 && last.End == 0 && t.sum.Output > 0:
		// Only the sum is left to show that the model answered.
	case !t.agent.sources.Has(event.FromLog) && p.lastAnswer < p.lastCallStart && t.spent.Known() && !t.summed:
		// On spans, the only trace of a broken stream is a last call with no usage.
		e.outcome, e.cause.Type = event.Failed, event.StreamFailed
	default:
		e.outcome = event.Incomplete
	}
	return e
}

// endingInSilence tells what the last records of a turn suggest.
func (t *turn) endingInSilence(last attempt) ending {
	p := &t.progress
	switch {
	case last.failed():
		return ending{event.Failed, last.cause, max(t.End, last.End), untilNoRetry}
	case p.done > max(p.lastCallStart, last.End):
		// Input was sent at the last moment, and nothing shows that the turn took it.
		return ending{outcome: event.Completed, at: p.done, patience: untilNoRetry}
	case p.stopping != 0 && p.stopping >= max(t.End, last.End):
		return ending{outcome: event.Completed, at: t.End, patience: untilTimeout}
	case t.name == "":
		return ending{at: t.End, patience: untilTimeout}
	case t.launchOrAgents().Unattended:
		return ending{outcome: event.Incomplete, at: t.End, patience: untilTimeout}
	}
	return ending{outcome: event.Incomplete, at: t.End, patience: untilPersonLeft}
}

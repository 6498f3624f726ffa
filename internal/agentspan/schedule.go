package agentspan

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

const (
	// examinationGap keeps a burst of batches from examining one session for each.
	examinationGap = 250 * time.Millisecond
	// retrySilence is how long an agent may pause between a failed request and its retry.
	retrySilence = 100 * time.Second
	// maxDepth bounds a chain of turns that hang from one another.
	maxDepth = 10_000
)

// schedule is a heap of every session, by when it is next due.
type schedule []*session

func (q schedule) Len() int           { return len(q) }
func (q schedule) Less(i, j int) bool { return q[i].due.Before(q[j].due) }

func (q schedule) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].position, q[j].position = i+1, j+1
}

func (q *schedule) Push(s any) {
	*q = append(*q, s.(*session))
	s.(*session).position = len(*q)
}

func (q *schedule) Pop() any {
	last := len(*q) - 1
	s := (*q)[last]
	(*q)[last], *q, s.position = nil, (*q)[:last], 0
	return s
}

func (q *schedule) takeDue(now time.Time) (due []*session) {
	for len(*q) > 0 && (*q)[0].isDue(now) {
		due = append(due, heap.Pop(q).(*session))
	}
	return due
}

func (q *schedule) all() []*session { return slices.Clone(*q) }

func (q *schedule) remove(s *session) {
	if s.position != 0 {
		heap.Remove(q, s.position-1)
	}
}

func (s *session) isDue(now time.Time) bool { return !s.due.IsZero() && !now.Before(s.due) }

// wake ends a session's silence, and has it examined.
func (as *Assembler) wake(s *session) {
	s.lastSeen, s.state = as.now, listening
	as.wakeAt(s, s.examined.Add(examinationGap))
}

// wakeAt has a session examined at a time, or sooner.
func (as *Assembler) wakeAt(s *session, at time.Time) {
	if !s.due.IsZero() && !at.Before(s.due) {
		return
	}
	switch s.due = at; {
	case s == as.unowned.session:
	case s.position == 0:
		heap.Push(&as.schedule, s)
	default:
		heap.Fix(&as.schedule, s.position-1)
	}
}

// hasWaited reports whether a wait is over. If it is not, the session is examined again when it is.
func (as *Assembler) hasWaited(s *session, since time.Time, wait time.Duration) bool {
	deadline := since.Add(wait)
	if s.state == closed || !as.now.Before(deadline) {
		return true
	}
	as.wakeAt(s, deadline)
	return false
}

// hasSettled reports whether something that came at a time has waited long enough for details.
func (as *Assembler) hasSettled(s *session, arrived time.Time) bool {
	return s.state != listening || as.hasWaited(s, arrived, as.options.Settle)
}

// accepts reports whether an answer about something that came at a time should be taken now.
func (as *Assembler) accepts(confidence certainty, s *session, arrived time.Time) bool {
	return confidence == known || s.state != listening || (confidence == fallback && as.hasSettled(s, arrived))
}

// close emits all that is left of some sessions.
func (as *Assembler) close(sessions []*session) {
	for _, s := range sessions {
		s.state = closed
	}
	as.examine(sessions)
}

// examineChanged does not wait out examinationGap.
func (as *Assembler) examineChanged() {
	as.adopt()
	as.examine(as.schedule.takeDue(as.now.Add(examinationGap)))
}

// examine takes every step that some sessions are ready for. Each step is done
// for all of them before the next, since a side thread hangs from another session.
func (as *Assembler) examine(sessions []*session) {
	var agents []*agent
	for _, s := range sessions {
		as.schedule.remove(s)
		s.due, s.examined = time.Time{}, as.now
		if s.state == listening && as.hasWaited(s, s.lastSeen, as.options.Timeout) {
			s.state = timedOut
		}
		if as.isOfEndedCodex(s) && as.hasSettled(s, s.lastSeen) {
			s.state = closed
		}
		agents = append(agents, s.agents...)
	}
	each(agents, as.recoverSpawns)
	var turns []*turn
	for _, a := range agents {
		as.markDetached(a)
		as.markSampled(a)
		as.reconcileChats(a)
		as.reconcileCalls(a)
		as.place(a)
		for _, t := range a.turns {
			if t.state == running {
				turns = append(turns, t)
			}
		}
	}
	for _, s := range sessions {
		s.spanRole = as.roleOfSpans(s)
	}
	// Seeds count turns in this order, and a turn that goes beside another finds it gone.
	slices.SortFunc(turns, func(t, u *turn) int { return cmp.Or(cmp.Compare(t.Start, u.Start), slices.Compare(t.id[:], u.id[:])) })
	routing := map[*turn]bool{}
	for _, t := range turns {
		as.route(t, routing)
	}
	for _, a := range agents {
		as.emitChats(a)
	}
	for _, t := range turns {
		as.emitTurn(t)
	}
	for _, a := range agents {
		as.emitCalls(a)
		as.trimAgent(a)
	}
	for _, s := range sessions {
		if s.state == closed {
			s.state = timedOut // All has been emitted, and it is now remembered like any other.
		}
		if s.state == timedOut && as.hasWaited(s, s.lastSeen, retention) && !s.hasOpenWork() {
			as.forget(s)
		} else {
			as.wakeAt(s, as.now.Add(retention))
		}
	}
}

// isOfEndedCodex reports whether all that is known of a session was done before the present Codex started.
func (as *Assembler) isOfEndedCodex(s *session) bool {
	if as.options.CodexStarted == 0 {
		return false
	}
	var active event.Interval
	for _, a := range s.agents {
		active.Cover(a.active)
		if len(a.turns) > 0 {
			active.Cover(a.turns[len(a.turns)-1].Interval)
		}
	}
	return active.End != 0 && active.End < as.options.CodexStarted
}

// gaveUp reports whether an agent has fallen silent after a failed request, so that no spans are to be expected.
func (as *Assembler) gaveUp(a *agent) bool {
	attempts := a.timeline.attempts
	return len(attempts) > 0 && attempts[len(attempts)-1].failed() && as.hasWaited(a.session, a.lastSeen, retrySilence)
}

// isOver reports whether a turn's ending stands.
func (as *Assembler) isOver(t *turn, e ending) bool {
	s, p := t.agent.session, &t.progress
	switch e.patience {
	case conclusive, untilSettled:
		if p.seenAt.IsZero() || p.seenEnd != e.at {
			p.seenEnd, p.seenAt = e.at, s.lastSeen
		}
		return as.hasSettled(s, p.seenAt)
	case untilNoRetry:
		return s.state != listening || as.hasWaited(s, t.agent.lastSeen, retrySilence)
	case untilPersonLeft:
		return s.state != listening && as.hasWaited(s, s.lastSeen, as.options.InteractiveTimeout)
	}
	return s.state != listening
}

package agentspan

import (
	"container/heap"
	"slices"
	"time"
)

const (
	// examinationGap keeps a burst of batches from examining one session for each.
	examinationGap = 250 * time.Millisecond
	// retrySilence is how long an agent may pause between a failed request and its retry.
	retrySilence = 100 * time.Second
)

// schedule is a heap of every session, by when it is next due.
type schedule []*session

func (q schedule) Len() int           { return len(q) }
func (q schedule) Less(i, j int) bool { return q[i].due.Before(q[j].due) }

func (q schedule) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].position = i + 1
	q[j].position = j + 1
}

func (q *schedule) Push(s any) {
	*q = append(*q, s.(*session))
	s.(*session).position = len(*q)
}

func (q *schedule) Pop() any {
	last := len(*q) - 1
	s := (*q)[last]
	(*q)[last] = nil
	*q = (*q)[:last]
	s.position = 0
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
	s.lastSeen = as.now
	s.state = listening
	as.wakeAt(s, s.examined.Add(examinationGap))
}

// wakeAt has a session examined at a time, or sooner.
func (as *Assembler) wakeAt(s *session, at time.Time) {
	if s.isDue(at) {
		return
	}
	s.due = at
	switch {
	case s == as.unowned.session:
		// Emit checks this session by itself.
	case s.position == 0:
		heap.Push(&as.schedule, s)
	default:
		heap.Fix(&as.schedule, s.position-1)
	}
}

// hasWaited reports whether a wait is over. If not, it has the session examined again at the end of the wait.
// Every wait goes through here, so asking is what sets the timer: ask only about a wait that matters.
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

// accepts reports whether an answer about something that came at a time should be accepted now.
func (as *Assembler) accepts(confidence certainty, s *session, arrived time.Time) bool {
	if confidence == known || s.state != listening {
		return true
	}
	return confidence == fallback && as.hasSettled(s, arrived)
}

// gaveUp reports whether an agent has fallen silent after a failed request, so that no spans are to be expected.
func (as *Assembler) gaveUp(a *agent) bool {
	attempts := a.timeline.attempts
	lastFailed := len(attempts) > 0 && attempts[len(attempts)-1].failed()
	return lastFailed && as.hasWaited(a.session, a.lastSeen, retrySilence)
}

// isOver reports whether a turn's ending has waited for as long as its patience asks.
func (as *Assembler) isOver(t *turn, e ending) bool {
	s := t.agent.session
	switch e.patience {
	case conclusive, untilSettled:
		// The wait starts again whenever the end moves.
		p := &t.progress
		if p.seenAt.IsZero() || p.seenEnd != e.at {
			p.seenEnd = e.at
			p.seenAt = s.lastSeen
		}
		return as.hasSettled(s, p.seenAt)
	case untilNoRetry:
		return s.state != listening || as.hasWaited(s, t.agent.lastSeen, retrySilence)
	case untilPersonLeft:
		return s.state != listening && as.hasWaited(s, s.lastSeen, as.options.InteractiveTimeout)
	}
	return s.state != listening
}

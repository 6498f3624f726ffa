package agentspan

import (
	"cmp"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// examine takes every step that some sessions are ready for. Each step is done for all
// of the sessions before the next step, since a side thread hangs from another session.
func (as *Assembler) examine(sessions []*session) {
	var agents []*agent
	for _, s := range sessions {
		as.beginExamination(s)
		agents = append(agents, s.agents...)
	}

	each(agents, as.recoverSpawns)
	var turns []*turn
	for _, a := range agents {
		as.markDetached(a)
		as.markOneOff(a)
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

	// The order matters twice: seeds count turns in it, and a turn goes beside another only once that one is emitted.
	slices.SortFunc(turns, byStart)
	tried := map[*turn]bool{}
	for _, t := range turns {
		as.route(t, tried)
	}

	// A turn's span has the usage of its chats, and a call waits for less once its turn is emitted.
	each(agents, as.emitChats)
	each(turns, as.emitTurn)
	for _, a := range agents {
		as.emitCalls(a)
		as.trimAgent(a)
	}
	each(sessions, as.endExamination)
}

func byStart(t, u *turn) int {
	return cmp.Or(cmp.Compare(t.Start, u.Start), slices.Compare(t.id[:], u.id[:]))
}

// beginExamination takes a session off the schedule, and decides what it still waits for.
func (as *Assembler) beginExamination(s *session) {
	as.schedule.remove(s)
	s.due = time.Time{}
	s.examined = as.now
	if s.state == listening && as.hasWaited(s, s.lastSeen, as.options.Timeout) {
		s.state = timedOut
	}
	if as.isOfEndedCodex(s) && as.hasSettled(s, s.lastSeen) {
		s.state = closed
	}
}

// endExamination forgets a session that has long been finished, and sees that any other is on the schedule.
func (as *Assembler) endExamination(s *session) {
	if s.state == closed {
		s.state = timedOut // All has been emitted, and the session is now remembered like any other.
	}
	isOld := s.state == timedOut && as.hasWaited(s, s.lastSeen, retention)
	if isOld && !s.hasOpenWork() {
		as.forget(s)
	} else {
		as.wakeAt(s, as.now.Add(retention))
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

// close emits all that is left of some sessions.
func (as *Assembler) close(sessions []*session) {
	for _, s := range sessions {
		s.state = closed
	}
	as.examine(sessions)
}

// examineChanged examines the sessions that are due, and those that have changed, without waiting out examinationGap.
func (as *Assembler) examineChanged() {
	as.adopt()
	as.examine(as.schedule.takeDue(as.now.Add(examinationGap)))
}

package agentspan

import (
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// maxPause is the longest that Codex takes from the end of a turn to one that it starts by itself.
const maxPause = event.Time(250 * time.Millisecond)

// beganHere reports whether this collector saw an open turn begin. Several collectors can each have a part of a turn,
// and only the one that saw it begin counts it. So each answer rests on a record that Codex sends once,
// and a turn that has lost that record is counted by none.
func (as *Assembler) beganHere(t *turn) bool {
	if as.options.Unlogged == CountUnlogged {
		return true
	}
	by := as.starterOf(t)
	if t.agent.session.spanRole == standIn {
		// With no logs, only a span or a hook can show the beginning.
		return by != starter{} || t.claim == byHook || t.name == ""
	}
	return t.wasOpened() || t.wasUnprompted(by) || t.followsLastTurn()
}

// wasOpened reports whether the prompt or the task that started a turn has come.
func (t *turn) wasOpened() bool {
	tasked := !t.sentIn.IsZero()
	servesPerson := t.agent.lineage.Parent == "" && t.agent.description().Side == ""
	if !servesPerson || tasked || !t.hasSpans() {
		return t.opened
	}
	// A person can also prompt a turn that is running. Only the time and the trace of the request tell the two apart.
	return t.opened && t.wasStartedByItsRequest()
}

// wasUnprompted reports whether a turn's own span shows that no prompt started it. It is then a review, a chore,
// a goal's work, or a task that had to wait.
func (t *turn) wasUnprompted(by starter) bool {
	byOtherRequest := by.request != nil && by.request != t.request
	byOwnTurn := by.turn != nil && by.turn.agent == t.agent && t.hasFirstCall()
	return t.kind != "" || byOtherRequest || byOwnTurn
}

// hasFirstCall reports whether the span of the turn's first model call has come.
func (t *turn) hasFirstCall() bool {
	return t.progress.firstCallStart != 0 && t.progress.firstCallStart <= t.Start+promptLead
}

// followsLastTurn reports whether a turn began just as the last one ended. Codex has then started it by itself.
// This is the only sign of that while the turn's span is held back.
func (t *turn) followsLastTurn() bool {
	if !t.hasFirstCall() || t.request != nil || t.progress.spanEnd != 0 {
		return false
	}
	for _, last := range slices.Backward(t.agent.turnsUntil(t.Start)) {
		if last != t && last.hasRun() {
			return last.hasEnded() && t.Start <= last.End+maxPause
		}
	}
	return false
}

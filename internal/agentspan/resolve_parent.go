package agentspan

import (
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file finds where a turn goes: under its starter if that is known, and otherwise in the best place that lineage allows.

// anchorOf tells what a turn hangs from, and so which trace it is in. The zero starter is the top of a trace.
func (as *Assembler) anchorOf(t *turn) (starter, certainty) {
	by := as.starterOf(t)
	if by.call != nil || by.turn != nil || by.request != nil {
		return by, known
	}
	if by.side != "" {
		return by, fallback
	}
	// From here on, no ID says what started this very turn. With spans, one may come when the turn ends.
	a := t.agent
	if spawn := as.spawnOf(a); spawn != nil {
		return anchorAtSpawn(t, spawn)
	}
	if parent := as.agents[a.lineage.Parent]; parent != nil {
		return starter{turn: spawningTurn(parent, t)}, a.certaintyOfNoMatch()
	}
	// The request of a root's turn comes first if it comes at all, so it is not worth a long wait.
	hasLostRequest := a.lineage.Scope == lineage.ScopeRoot && t.sentIn.IsZero() && a.sources.Has(event.FromLog)
	if hasLostRequest {
		return starter{}, fallback
	}
	return starter{}, a.certaintyOfNoMatch()
}

// anchorAtSpawn is for a child's turn whose own starter is unknown.
func anchorAtSpawn(t *turn, spawn *call) (starter, certainty) {
	if t.initial {
		return starter{call: spawn}, known
	}
	wasResumedByOtherLauncher := spawn.turn != nil && !t.hasSameLaunchAs(spawn.turn)
	if wasResumedByOtherLauncher {
		return starter{}, t.agent.certaintyOfNoMatch()
	}
	if t.sentIn.IsZero() && t.mayBeIn(spawn.resultSpan.Trace) {
		return starter{call: spawn}, fallback
	}
	return starter{call: spawn}, t.agent.certaintyOfNoMatch()
}

// spawningTurn is for a child whose parent is proven, and whose call is not. It
// returns the turn in which the parent logged the child's first task, or nil.
func spawningTurn(parent *agent, t *turn) *turn {
	if t.initial && parent.sources.Has(event.FromLog) {
		above, _ := parent.turnAt(t.Start, t.trace)
		return above
	}
	// A later turn goes where the child's first turn went.
	first := t.agent.turns[0]
	firstIsUnderParent := first.hangsFrom != nil && first.hangsFrom.agent == parent
	if first != t && firstIsUnderParent && first.hasSameLaunchAs(t) {
		return first.hangsFrom
	}
	return nil
}

// parentOf returns a routed turn's parent span, which may be none, and what that span belongs to.
// The anchor may have changed since the turn was routed. If it is of no use now, the agent's spawn is tried.
func (as *Assembler) parentOf(t *turn) (lineage.SpanID, starter, certainty) {
	anchor, confidence := as.anchorOf(t)
	spawn := starter{call: as.spawnOf(t.agent)}
	for _, by := range [...]starter{anchor, spawn} {
		above := by.startingTurn()
		switch {
		case by.request != nil:
			return as.launcherSpan(t, by.request), by, known
		case !t.canHangFrom(above):
			confidence = min(confidence, fallback)
		case by.call != nil && as.awaitsLog(by.call):
			return above.spanID, by, min(confidence, fallback) // The call may never be emitted.
		case by.call != nil:
			return by.call.id, by, confidence
		case above.agent != t.agent:
			return above.spanID, by, confidence
		case above.state == emitted:
			// A turn that continues its agent's last one goes beside that one.
			return above.parent, starter{turn: above.hangsFrom}, confidence
		}
	}
	if t.hangsFrom != nil {
		return lineage.SpanID{}, starter{}, confidence
	}
	return as.launcherSpan(t, nil), starter{}, confidence
}

// canHangFrom reports whether another turn, which may be nil, has the same destination as a routed turn and would make no cycle.
func (t *turn) canHangFrom(above *turn) bool {
	if above == nil || !above.isRouted() {
		return false
	}
	return *above.destination == *t.destination && !above.isBelow(t)
}

// maxDepth bounds a chain of turns that hang from one another.
const maxDepth = 10_000

// isBelow reports whether a turn is another one, or hangs from it at any depth. It also reports true for a chain too long to be real.
func (t *turn) isBelow(other *turn) bool {
	for range maxDepth {
		if t == nil {
			return false
		}
		if t == other {
			return true
		}
		t = t.hangsFrom
	}
	return true
}

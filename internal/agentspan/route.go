package agentspan

import (
	"cmp"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// route gives a turn its destination, and reports whether it has one. It first routes the turn that this one hangs from.
// Each turn is tried once in an examination, which also ends a cycle.
func (as *Assembler) route(t *turn, tried map[*turn]bool) bool {
	if t.isRouted() {
		return true
	}
	if t.state != running || tried[t] {
		return false
	}
	tried[t] = true
	a := t.agent
	s := a.session
	if a == as.unowned || a.isHeldBack() || s.spanRole == undecided {
		return false
	}
	by, confidence := as.anchorOf(t)
	if !as.accepts(confidence, s, t.arrived) && !as.isOver(t, t.ending()) {
		return false
	}
	above := by.startingTurn()
	isAtTop := by.call == nil && above == nil
	aboveIsRouted := above != nil && as.route(above, tried)
	if !isAtTop && !aboveIsRouted {
		if s.state == listening {
			// The turn above may be in another session, whose examination would not wake this one.
			as.wakeAt(s, as.now.Add(as.options.Settle))
			return false
		}
		above = nil
	}
	t.hangsFrom = above
	t.spanID = turnSpanID(t.id, t.Start)
	t.traceState = as.traceStateOf(t, by, confidence)
	switch {
	case above != nil:
		t.destination = above.destination
	case by.serves != nil && by.serves.unsampled:
		t.destination = &destination{dropped: true}
	default:
		t.destination = as.topDestination(t, by.request)
	}
	as.tracker.update(t)
	as.learnFromStarter(a, by)
	return true
}

// learnFromStarter notes what a turn's starter shows of the agent, and of the call that spawned it.
func (as *Assembler) learnFromStarter(a *agent, by starter) {
	if spawn := as.spawnOf(a); spawn != nil && spawn.state != emittedCall {
		spawn.spawn = stamp.Spawn{Status: stamp.Linked, Child: a.id()}
		a.learn(spawn.child)
		as.index(spawn)
	}
	a.traits.Side = cmp.Or(by.side, a.traits.Side)
	if by.serves != nil {
		a.serves = by.serves.id()
	}
	as.tracker.update(a)
}

package agentspan

import (
	"cmp"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// Codex runs some threads for its own ends. The steps in this file tell them from the threads that a person or a call started.

// markDetached takes a thread that nothing asked for as background work, until its starter says more.
func (as *Assembler) markDetached(a *agent) {
	creator, _ := as.nodes.get(nodeKey{span: a.startedUnder})
	if creator.kind == event.DetachedNode && a.traits.Side == "" {
		a.traits.Side = event.Background
		as.tracker.update(a)
	}
}

// markOneOff takes a thread whose turn hangs from a one-off request as background work. Such a turn never has a sum.
func (as *Assembler) markOneOff(a *agent) {
	for _, t := range a.turns {
		if t.state == emitted || t.kind != "" {
			continue
		}
		endedWithNoSum := t.progress.spanEnd != 0 && t.sum == nil
		if !endedWithNoSum {
			continue
		}
		if request := as.starterOf(t).request; request != nil && request.OneOff {
			t.kind = event.SampleTurn
			a.traits.Side = cmp.Or(a.traits.Side, event.Background)
			as.tracker.update(t)
			as.tracker.update(a)
		}
	}
}

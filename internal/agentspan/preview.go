package agentspan

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Preview is Emit for a live view. It also returns the spans that still wait,
// as they are for now. Those have no parent, and may change or never be emitted.
func (as *Assembler) Preview(now time.Time) (emitted, waiting []Span) {
	as.now = now
	as.examineChanged()
	as.expire()
	for _, a := range as.agents {
		waiting = a.preview(waiting)
	}
	return as.takeOutput(), waiting
}

// OldestUnconfirmed returns the earliest end of an agent's calls that Preview leaves out and may soon show, or 0.
// It does not count one that has waited for its result in vain, since that may wait for ever.
func (as *Assembler) OldestUnconfirmed(id lineage.AgentID) event.Time {
	a := as.agents[id]
	if a == nil {
		return 0
	}
	var ends event.Interval
	for _, c := range a.calls {
		if c.state == provisional && as.now.Sub(c.arrived) < as.options.Settle {
			ends.Cover(event.Instant(c.End))
		}
	}
	return ends.Start
}

// preview appends the spans of an agent's open work. It changes nothing, so usage is counted in copies of the turns.
func (a *agent) preview(spans []Span) []Span {
	// Work that has no turn yet gets one with no name.
	unplaced := &turn{agent: a, state: running, turnFacts: &turnFacts{}}
	copies := map[*turn]*turn{}
	copyOf := func(t *turn) *turn {
		if copies[t] == nil {
			copies[t] = new(*t)
		}
		return copies[t]
	}
	turnOf := func(w *work) *turn {
		if w.turn == nil {
			unplaced.Cover(w.Interval)
			return unplaced
		}
		return copyOf(w.turn)
	}
	for _, p := range a.prompts {
		unplaced.Cover(p.Interval)
	}
	for _, c := range a.chats {
		if span, counts := turnOf(&c.work).count(c); counts {
			spans = append(spans, span)
		}
	}
	for _, c := range a.calls {
		if c.state == confirmed {
			spans = append(spans, c.toSpan(turnOf(&c.work), decision{}))
		}
	}
	for _, t := range a.turns {
		if t.state == running {
			spans = append(spans, copyOf(t).toSpan(t.ending()))
		}
	}
	if unplaced.Interval != (event.Interval{}) {
		spans = append(spans, unplaced.toSpan(unplaced.ending()))
	}
	return spans
}

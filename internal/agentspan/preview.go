package agentspan

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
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

func (a *agent) preview(spans []Span) []Span {
	// Usage is counted in copies of the turns. Work that has no turn yet gets one with no name.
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

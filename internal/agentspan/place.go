package agentspan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// placeable is a record with work in it.
type placeable struct {
	record
	*work
	// at is a time at which the work was surely within its turn.
	at event.Time
}

// place puts an agent's work in its turns.
func (as *Assembler) place(a *agent) {
	as.runHookTurns(a)
	var unplaced []placeable
	for _, p := range a.prompts {
		unplaced = append(unplaced, placeable{record: p, work: &p.work, at: p.Start})
	}
	for _, c := range a.chats {
		if c.turn == nil && !c.Unsampled {
			unplaced = append(unplaced, placeable{record: c, work: &c.work, at: c.End})
		}
	}
	for _, c := range a.calls {
		if c.turn == nil && c.state == confirmed {
			unplaced = append(unplaced, placeable{record: c, work: &c.work, at: c.Start})
		}
	}
	slices.SortStableFunc(unplaced, func(p, q placeable) int { return cmp.Compare(p.at, q.at) })
	for _, p := range unplaced {
		as.placeWork(p)
	}
	a.prompts = slices.DeleteFunc(a.prompts, func(p *prompt) bool { return p.gone })
}

// runHookTurns takes the turns that hooks have mentioned as running, in a session that has sent nothing but hooks.
func (as *Assembler) runHookTurns(a *agent) {
	if a.session.sources != event.FromHook {
		return
	}
	for _, t := range a.turns {
		if t.state == mentioned && t.claim == byHook && as.hasSettled(a.session, t.arrived) {
			t.state = running
			as.tracker.update(t)
		}
	}
}

// placeWork puts work in its turn, unless a better answer may still come.
func (as *Assembler) placeWork(p placeable) {
	t, confidence := as.turnOfPlaceable(p)
	if !as.accepts(confidence, p.agent.session, p.arrived) && !as.gaveUp(p.agent) {
		return
	}
	if t == nil {
		t = as.unnamedTurn(p)
	}
	p.turn = t
	if t.state != emitted {
		t.take(p)
		as.tracker.update(t)
	}
	if _, isPrompt := p.record.(*prompt); isPrompt {
		as.tracker.remove(p.record)
	} else {
		as.tracker.update(p.record)
	}
}

func (as *Assembler) turnOfPlaceable(p placeable) (*turn, certainty) {
	if asPrompt, isPrompt := p.record.(*prompt); isPrompt {
		return as.turnOfPrompt(asPrompt)
	}
	t, confidence := as.turnOf(p.work, p.at)
	// On some releases a script's call starts a trace of its own, so its trace says nothing of its turn.
	if c, isCall := p.record.(*call); isCall && c.tool.Scripted && t == nil {
		return p.agent.turnAt(p.at, lineage.TraceID{})
	}
	return t, confidence
}

// take adds to an open turn what some of its work shows.
func (t *turn) take(p placeable) {
	t.state = running
	if t.launch == nil && *p.launch != (launch{}) {
		t.launch = p.launch
	}
	switch r := p.record.(type) {
	case *prompt:
		t.content.Input = cmp.Or(t.content.Input, r.text)
		t.useModel(r.model)
		steers := t.progress.firstCallStart != 0 && p.Start > t.progress.firstCallStart
		t.opened = t.opened || !steers
		if t.name != "" {
			return // The prompt may be that of the next turn, whose own records are still to come.
		}
	case *chat:
		if t.isBackground(r) {
			return
		}
		if r.tokens.Known() && r.basis != bySum {
			t.progress.lastAnswer = max(t.progress.lastAnswer, r.End)
		}
	}
	t.extend(event.Interval{Start: p.at, End: p.End})
}

// unnamedTurn opens a turn for work that fits none.
func (as *Assembler) unnamedTurn(p placeable) *turn {
	a := p.agent
	id := spanID("agent", string(a.id()), fmt.Sprint(p.at))
	for as.turns[id] != nil || as.tombstones.has(id) {
		id = spanID(string(id[:]))
	}
	// A turn with no prompt takes the models of the last turn, so that isBackground has something to compare with.
	var models []string
	if _, isPrompt := p.record.(*prompt); !isPrompt && len(a.turns) > 0 {
		models = slices.Clone(a.turns[len(a.turns)-1].models)
	}
	return as.addTurn(&turn{
		id:        id,
		agent:     a,
		state:     running,
		Interval:  event.Instant(cmp.Or(p.Start, p.at)),
		models:    models,
		launch:    p.launch,
		turnFacts: &turnFacts{arrived: p.arrived, claim: byRecord},
	})
}

package agentspan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// The steps in this file take resolve.go's answers once they are due, and write them down.

// adopt gives unowned work to the agents of its turns.
func (as *Assembler) adopt() {
	u := as.unowned
	u.session.due, u.session.examined = time.Time{}, as.now
	for _, t := range slices.Clone(u.turns) {
		if t.request == nil {
			continue
		}
		if n, _ := as.child(t.request.Span, event.AddresseeNode); as.agents[n.details().Agent] != nil {
			as.giveTurn(t, as.agents[n.details().Agent], byRecord)
			as.wakeAt(t.agent.session, as.now)
		}
	}
	u.chats = slices.DeleteFunc(u.chats, func(c *chat) bool {
		if !as.adoptWork(&c.work, c.named) {
			return false
		}
		as.addChat(c)
		return true
	})
	u.calls = slices.DeleteFunc(u.calls, func(c *call) bool {
		if !as.adoptWork(&c.work, cmp.Or(c.named, as.turnAbove(c))) {
			return false
		}
		as.addCall(c)
		as.tracker.update(c)
		return true
	})
	if as.dropUnowned(as.now.Add(-as.options.Timeout)); len(u.turns)+len(u.chats)+len(u.calls) > 0 {
		as.wakeAt(u.session, as.now.Add(as.options.Timeout))
	}
}

func (as *Assembler) adoptWork(w *work, name event.TurnID) bool {
	t := as.turns[turnID(name)]
	if t == nil || t.agent == as.unowned || t.claimedBy(byHook) || t.claimedBy(contested) {
		return false
	}
	w.agent, w.named, w.launch = t.agent, name, t.launchOrAgents()
	as.wakeAt(t.agent.session, as.now)
	return true
}

// markDetached takes a thread that nothing asked for as one of Codex's own, until its starter says which.
func (as *Assembler) markDetached(a *agent) {
	if n, _ := as.nodes.get(nodeKey{span: a.startedUnder}); n.kind == event.DetachedNode && a.traits.Side == "" {
		a.traits.Side = event.Background
		as.tracker.update(a)
	}
}

// markSampled takes a thread whose turn hangs from a one-off request as one of Codex's own. Such a turn never has a sum.
func (as *Assembler) markSampled(a *agent) {
	for _, t := range a.turns {
		if t.state == emitted || t.kind != "" || t.progress.spanEnd == 0 || t.sum != nil {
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

// placeable is a record with work in it.
type placeable struct {
	record
	*work
	// at is a time at which the work was surely within its turn.
	at event.Time
}

// place puts an agent's work in its turns.
func (as *Assembler) place(a *agent) {
	for _, t := range a.turns {
		if t.state == mentioned && t.claim == byHook && a.session.sources == event.FromHook && as.hasSettled(a.session, t.arrived) {
			t.state = running
			as.tracker.update(t)
		}
	}
	var unplaced []placeable
	for _, p := range a.prompts {
		unplaced = append(unplaced, placeable{p, &p.work, p.Start})
	}
	for _, c := range a.chats {
		if c.turn == nil && !c.Unsampled {
			unplaced = append(unplaced, placeable{c, &c.work, c.End})
		}
	}
	for _, c := range a.calls {
		if c.turn == nil && c.state == confirmed {
			unplaced = append(unplaced, placeable{c, &c.work, c.Start})
		}
	}
	slices.SortStableFunc(unplaced, func(p, q placeable) int { return cmp.Compare(p.at, q.at) })
	for _, p := range unplaced {
		as.placeWork(p)
	}
	a.prompts = slices.DeleteFunc(a.prompts, func(p *prompt) bool { return p.gone })
}

func (as *Assembler) placeWork(p placeable) {
	t, confidence := as.turnOf(p.work, p.at)
	switch r := p.record.(type) {
	case *prompt:
		t, confidence = as.turnOfPrompt(r)
	case *call:
		if r.tool.Scripted && t == nil {
			t, confidence = p.agent.turnAt(p.at, lineage.TraceID{}) // on some releases it starts a trace of its own
		}
	}
	if !as.accepts(confidence, p.agent.session, p.arrived) && !as.gaveUp(p.agent) {
		return
	}
	if t == nil {
		t = as.unnamedTurn(p)
	}
	if p.turn = t; t.state != emitted {
		t.take(p)
		as.tracker.update(t)
	}
	if _, done := p.record.(*prompt); done {
		as.tracker.remove(p.record)
	} else {
		as.tracker.update(p.record)
	}
}

// take adds to an open turn what some of its work shows.
func (t *turn) take(p placeable) {
	if t.state = running; t.launch == nil && *p.launch != (launch{}) {
		t.launch = p.launch
	}
	switch r := p.record.(type) {
	case *prompt:
		t.content.Input = cmp.Or(t.content.Input, r.text)
		t.useModel(r.model)
		steers := t.progress.firstCallStart != 0 && p.Start > t.progress.firstCallStart
		t.opened = t.opened || !steers
		if t.name != "" {
			return // it may be the next turn's, whose own records are still to come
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
	id := spanID("agent", string(p.agent.id()), fmt.Sprint(p.at))
	for as.turns[id] != nil || as.tombstones.has(id) {
		id = spanID(string(id[:]))
	}
	var models []string
	if _, isPrompt := p.record.(*prompt); !isPrompt && len(p.agent.turns) > 0 {
		// With no prompt of its own, it has the models of the last turn to tell a summary by.
		models = slices.Clone(p.agent.turns[len(p.agent.turns)-1].models)
	}
	return as.addTurn(&turn{
		models: models, id: id, agent: p.agent, state: running, Interval: event.Instant(cmp.Or(p.Start, p.at)), launch: p.launch,
		turnFacts: &turnFacts{arrived: p.arrived, claim: byRecord},
	})
}

// route gives a turn its trace, after the turn that it hangs from. A turn that is being routed already ends a cycle.
func (as *Assembler) route(t *turn, tried map[*turn]bool) bool {
	if t.destination != nil || t.state != running || tried[t] {
		return t.destination != nil
	}
	tried[t] = true
	a, s := t.agent, t.agent.session
	if a == as.unowned || a.isHeldBack() || s.spanRole == undecided {
		return false
	}
	by, confidence := as.sourceOf(t)
	if !as.accepts(confidence, s, t.arrived) && !as.isOver(t, t.ending()) {
		return false
	}
	from := by.startingTurn()
	if (by.call != nil || from != nil) && (from == nil || !as.route(from, tried)) {
		if from = nil; s.state == listening {
			as.wakeAt(s, as.now.Add(as.options.Settle)) // it may be another session that is not ready
			return false
		}
	}
	t.hangsFrom = from
	t.spanID = turnSpanID(t.id, t.Start)
	t.traceState = as.traceStateOf(t, by, confidence)
	switch {
	case from != nil:
		t.destination = from.destination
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
	if a.traits.Side = cmp.Or(by.side, a.traits.Side); by.serves != nil {
		a.serves = by.serves.id()
	}
	as.tracker.update(a)
}

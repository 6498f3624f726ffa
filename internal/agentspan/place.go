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
		if n, _ := as.child(t.request.Span, event.AddresseeNode); as.agents[n.says().Agent] != nil {
			as.giveTurn(t, as.agents[n.says().Agent], byRecord)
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
		as.books.update(c)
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
		as.books.update(a)
	}
}

// sortOutChats completes an agent's model calls, and drops each span whose log has counted it.
func (as *Assembler) sortOutChats(a *agent) {
	slices.SortStableFunc(a.chats, func(b, c *chat) int { return cmp.Compare(b.End, c.End) })
	a.chats = slices.DeleteFunc(a.chats, func(c *chat) bool {
		var needless bool
		switch c.basis {
		case byLog:
			as.findRequest(c)
			return false
		case bySpan:
			as.findUsage(c)
			needless = a.usage.logged(newModelCall(c.Interval, c.tokens)) || as.isAfterthought(c)
		case bySum:
			needless = a.sources.Has(event.FromLog)
		}
		if needless || as.horizon.hides(c.Start) {
			as.books.update(a)
			as.dropChat(c)
		}
		return c.gone
	})
}

// isAfterthought reports whether a span has no usage and was held until its turn had left whole.
func (as *Assembler) isAfterthought(c *chat) bool {
	t := as.turnNamed(c.named, c.agent)
	return c.turn == nil && !c.tokens.Known() && t != nil && t.state == emitted && t.overAt() != 0
}

// findRequest takes a log's start and its sampled flag from the request before it.
func (as *Assembler) findRequest(c *chat) {
	if c.Start != 0 {
		return
	}
	request := c.agent.timeline.lastAttempt(event.Interval{End: c.End}, func(a attempt) bool {
		return cmp.Or(a.model, c.model.Name) == c.model.Name && a.kind == loggedRequest && !a.failed()
	})
	if c.Start, c.Logged = request.Start, request.Logged; request.End == 0 {
		c.Unsampled = c.agent.unsampled
	}
	as.books.update(c)
}

// findUsage ends a span's model call with its response, and not with the tools that it started.
func (as *Assembler) findUsage(c *chat) {
	if c.tokens.Known() {
		return
	}
	stream, _ := as.child(c.span, event.StreamNode)
	if n, found := as.child(lineage.NewSpan(c.span.Trace, stream.next), event.UsageNode); found {
		c.tokens, c.End, c.model.Effort = n.says().Tokens, n.says().At, n.says().Effort
		as.books.update(c)
	}
}

// sortOutCalls confirms or drops an agent's provisional calls.
func (as *Assembler) sortOutCalls(a *agent) {
	lendHooks(a)
	a.calls = slices.DeleteFunc(a.calls, func(c *call) bool {
		if c.state != provisional {
			as.findTurn(c)
			return false
		}
		stands, sure := as.standsAlone(c)
		switch {
		case !as.takes(sure, a.session, c.came):
		case stands:
			as.confirm(c)
		default:
			as.bury(c.id)
			as.dropCall(c)
			return true
		}
		return false
	})
}

// findTurn climbs to a call's turn, on releases whose tool spans do not name it.
// It may also be the first record to say whose that turn is.
func (as *Assembler) findTurn(c *call) {
	if c.named != "" || c.queued == 0 {
		return
	}
	c.named = as.turnAbove(c)
	if t := as.turnNamed(c.named, as.unowned); t != nil {
		as.giveTurn(t, c.agent, byRecord)
	} else if s := c.agent.session; c.named == "" && !as.settled(s, c.came) {
		as.wakeAt(s, as.now.Add(time.Second)) // the spans above it name no agent, so they wake no session
	}
}

// lendHooks gives a hook's content to the result with its call ID, where only one of each has that ID.
func lendHooks(a *agent) {
	if !a.sources.Has(event.FromHook) {
		return
	}
	byID := map[lineage.CallID][]*call{}
	for _, c := range a.calls {
		if c.sources != 0 {
			byID[c.tool.Call] = append(byID[c.tool.Call], c)
		}
	}
	for _, same := range byID {
		slices.SortFunc(same, func(b, c *call) int { return cmp.Compare(b.sources, c.sources) })
		if len(same) == 2 && same[0].sources == event.FromHook && same[1].sources != event.FromHook {
			hook, result := same[0].content, &same[1].content
			*result = event.Content{Input: cmp.Or(result.Input, hook.Input), Output: cmp.Or(result.Output, hook.Output)}
		}
	}
}

// standsAlone reports whether a provisional call is a call of its own, and not another view of a result.
func (as *Assembler) standsAlone(c *call) (bool, certainty) {
	a := c.agent
	if c.sources == event.FromHook {
		if c.spawn.Child != "" {
			child := as.agents[c.spawn.Child]
			return child != nil && as.spawnOf(child) == nil && !a.unsampled, fallback
		}
		// A review's hooks name the wrong agent, so they count only where nothing else shows calls.
		return a.session.sources == event.FromHook, fallback
	}
	if _, unanswered := as.child(c.toolSpan, event.UnansweredNode); c.aborted || unanswered {
		return true, fallback
	}
	if as.tombstones.has(hadResult(a.id(), c.tool.Call)) {
		return false, fallback
	}
	// spawn_link can hold a result for longer than Settle, so silence alone is not enough.
	if t, _ := as.turnOf(&c.work, c.Start); t.wasInterrupted() {
		return true, fallback
	}
	return true, pending
}

func (t *turn) wasInterrupted() bool {
	return t != nil && (t.outcome == event.Interrupted || (t.state == running && t.ending().outcome == event.Interrupted))
}

// confirm makes a provisional call a real one, and says why it has no result.
func (as *Assembler) confirm(c *call) {
	t, _ := as.turnOf(&c.work, c.Start)
	_, unanswered := as.child(c.toolSpan, event.UnansweredNode)
	switch {
	case c.sources == event.FromHook:
	case c.aborted || t.wasInterrupted():
		c.cause.Type = event.ToolAborted
	case !unanswered: // the result may simply be lost
	case c.tool.Kind == event.SpawnTool:
		c.cause, c.spawn.Status = event.Cause{Type: event.SpawnRefused, Refusal: event.HookBlocked}, stamp.Failed
	default:
		c.cause.Type = event.ToolFailed
	}
	if !c.aborted && !unanswered {
		as.bury(lacksResult(c.agent.id(), c.tool.Call))
	}
	c.state = confirmed
	as.index(c)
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
		if t.state == mentioned && t.claim == byHook && a.session.sources == event.FromHook && as.settled(a.session, t.came) {
			t.state = running
			as.books.update(t)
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
	t, sure := as.turnOf(p.work, p.at)
	switch r := p.record.(type) {
	case *prompt:
		t, sure = as.turnOfPrompt(r)
	case *call:
		if r.tool.Scripted && t == nil {
			t, sure = p.agent.turnAt(p.at, lineage.TraceID{}) // on some releases it starts a trace of its own
		}
	}
	if !as.takes(sure, p.agent.session, p.came) {
		return
	}
	if t == nil {
		t = as.unnamedTurn(p)
	}
	if p.turn = t; t.state != emitted {
		t.take(p)
		as.books.update(t)
	}
	if _, done := p.record.(*prompt); done {
		as.books.remove(p.record)
	} else {
		as.books.update(p.record)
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
		if t.name != "" {
			return // it may be the next turn's, whose own records are still to come
		}
	case *chat:
		if !t.isOwnModel(r.model.Name) {
			return
		}
		if r.tokens.Known() && r.basis != bySum {
			t.progress.answered = max(t.progress.answered, r.End)
		}
	}
	t.Cover(event.Interval{Start: p.at, End: p.End})
}

// unnamedTurn opens a turn for work that fits none.
func (as *Assembler) unnamedTurn(p placeable) *turn {
	id := spanID("agent", string(p.agent.id()), fmt.Sprint(p.at))
	for as.turns[id] != nil || as.tombstones.has(id) {
		id = spanID(string(id[:]))
	}
	return as.addTurn(&turn{
		id: id, agent: p.agent, state: running, Interval: event.Instant(cmp.Or(p.Start, p.at)), launch: p.launch,
		turnFacts: &turnFacts{came: p.came, claim: byRecord},
	})
}

// route gives a turn its trace, after the turn that it hangs from. A turn that is being routed already ends a cycle.
func (as *Assembler) route(t *turn, tried map[*turn]bool) bool {
	if t.to != nil || t.state != running || tried[t] {
		return t.to != nil
	}
	tried[t] = true
	a, s := t.agent, t.agent.session
	if a == as.unowned {
		return false
	}
	by, sure := as.sourceOf(t)
	if by.from() == nil && a.sources == 0 {
		sure = pending // spawn_link still holds the records that give its session
	}
	if !as.takes(sure, s, t.came) && !as.isOver(t, t.ending()) {
		return false
	}
	from := by.from()
	if (by.call != nil || from != nil) && (from == nil || !as.route(from, tried)) {
		if from = nil; s.state == listening {
			as.wakeAt(s, as.now.Add(as.options.Settle)) // it may be another session that is not ready
			return false
		}
	}
	t.from = from
	switch {
	case from != nil:
		t.to = from.to
	case by.serves != nil && by.serves.unsampled:
		t.to = &destination{dropped: true}
	default:
		t.to = as.topDestination(t, by.request)
	}
	as.books.update(t)
	as.learnFromStarter(a, by)
	return true
}

// learnFromStarter notes what a turn's starter shows of the agent, and of the call that spawned it.
func (as *Assembler) learnFromStarter(a *agent, by starter) {
	if spawn := as.spawnOf(a); spawn != nil && spawn.state != left {
		spawn.spawn = stamp.Spawn{Status: stamp.Linked, Child: a.id()}
		a.learn(spawn.child)
		as.index(spawn)
	}
	if a.traits.Side = cmp.Or(by.side, a.traits.Side); by.serves != nil {
		a.serves = by.serves.id()
	}
	as.books.update(a)
}

package agentspan

import (
	"cmp"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// maxModels bounds the models that are remembered of a turn.
const maxModels = 8

// noteTurn fills in the turn that a record names, unless it has been emitted.
func (as *Assembler) noteTurn(name event.TurnID, id lineage.AgentID, source event.Source, fill func(*turn)) {
	t := as.claimTurn(name, as.agent(id), source)
	if t == nil {
		return
	}
	as.markSeen(t.agent)
	t.name = name
	if t.state != emitted {
		fill(t)
		as.tracker.update(t)
	}
}

// claimTurn finds or makes the turn that a record names as an agent's. It returns nil for one that has been emitted and forgotten.
func (as *Assembler) claimTurn(name event.TurnID, a *agent, source event.Source) *turn {
	firmness := byRecord
	if source == event.FromHook {
		firmness = byHook
	}
	id := turnID(name)
	t := as.turns[id]
	if t == nil {
		return as.mentionTurn(id, name, a, firmness)
	}
	isOwned := t.agent != as.unowned
	hookYields := isOwned && firmness == byHook && !t.claimedBy(byHook)
	overrulesHook := firmness == byRecord && t.claimedBy(byHook) && !t.isRouted()
	switch {
	case a == as.unowned || hookYields:
		// The turn stays whose it is.
	case t.agent == a:
		if t.claimedBy(byHook) {
			t.claim = firmness
		}
	case !isOwned || overrulesHook:
		as.giveTurn(t, a, firmness)
	default:
		return as.contestTurn(t, name, a)
	}
	return t
}

// contestTurn finds or makes a turn of its own for a second agent that has the name of the first agent's turn.
func (as *Assembler) contestTurn(first *turn, name event.TurnID, rival *agent) *turn {
	id := rivalTurnID(name, rival.id())
	if t := as.turns[id]; t != nil {
		return t
	}
	as.options.Notice(TurnConflict, string(name))
	if first.state != emitted {
		first.claim = contested
		as.tracker.update(first)
	}
	return as.mentionTurn(id, name, rival, contested)
}

// mentionTurn makes a turn, or returns nil if it has been emitted and forgotten.
func (as *Assembler) mentionTurn(id lineage.SpanID, name event.TurnID, a *agent, firmness claim) *turn {
	if as.tombstones.has(id) {
		return nil
	}
	return as.addTurn(&turn{
		id:        id,
		name:      name,
		agent:     a,
		state:     mentioned,
		turnFacts: &turnFacts{arrived: as.now, claim: firmness},
	})
}

func (as *Assembler) addTurn(t *turn) *turn {
	as.turns[t.id] = t
	t.agent.insertTurn(t)
	as.tracker.update(t)
	return t
}

func (as *Assembler) giveTurn(t *turn, to *agent, firmness claim) {
	t.agent.turns = without(t.agent.turns, t)
	t.agent = to
	t.claim = firmness
	as.addTurn(t)
	as.wake(as.unowned.session) // The turn's model calls may be waiting there for their agent.
}

// noteSpan takes in one of Codex's spans of the turn, which shows that the turn has run.
func (t *turn) noteSpan(trace lineage.TraceID, state event.TraceState, during event.Interval) {
	t.state = running
	t.trace = cmp.Or(t.trace, trace)
	t.showTraceState(state)
	t.extend(during)
}

// useModel adds a model to the turn's, which are in the order of their first use.
func (t *turn) useModel(model string) {
	if model != "" && !slices.Contains(t.models, model) {
		t.models = latest(append(t.models, model), maxModels)
	}
}

func (as *Assembler) mergeTask(e event.Task) {
	if e.Receiver != "" {
		receiver := as.agent(e.Receiver)
		if as.noteSampling(receiver, e.Unsampled) {
			return
		}
	}
	as.noteTurn(e.Turn, e.Receiver, event.FromLog, func(t *turn) {
		t.sentIn = cmp.Or(t.sentIn, e.SentIn)
		t.content.Input = cmp.Or(t.content.Input, e.Text)
		t.extend(event.Instant(e.At))
		t.opened = true
		if e.Initial {
			t.state = running
			t.initial = true
		}
	})
}

func (as *Assembler) mergeTurnNote(e event.TurnNote) {
	as.noteTurn(e.Turn, e.Agent, e.Source, func(t *turn) {
		if e.Source == event.FromSpan && e.Agent != "" {
			t.state = running
		}
		t.extend(e.During)
		t.initial = t.initial || e.Initial
		// Later prompts only steer the turn, and the last answer is the one that stands.
		t.content.Input = cmp.Or(t.content.Input, e.Content.Input)
		t.content.Output = cmp.Or(e.Content.Output, t.content.Output)
		t.progress.sign(e.Sign, e.During.End)
		if e.Sign == event.Stated {
			t.progress.outcome = e.Outcome
			t.progress.cause = e.Cause
		}
	})
}

// loopSigns are the signs that name their turn only by its loop.
var loopSigns = [...]event.Sign{event.Stopping, event.Done}

func (as *Assembler) mergeRound(e event.Round) {
	as.noteTurn(e.Turn, e.Agent, event.FromSpan, func(t *turn) {
		t.noteSpan(e.Trace, e.TraceState, e.Interval)
		t.progress.lastCallStart = max(t.progress.lastCallStart, e.Start)
		loop := lineage.NewSpan(e.Trace, e.Loop)
		if loop.IsZero() {
			return
		}
		if e.End >= t.progress.roundEnd {
			t.progress.roundEnd = e.End
			as.setLoop(t, loop)
		}
		// A sign that came before its loop was known has waited as a node.
		for _, sign := range loopSigns {
			if early, found := as.child(loop, event.NodeKind(sign)); found {
				t.progress.sign(sign, early.details().At)
			}
		}
	})
}

// setLoop lets an open turn be found by its latest loop, or with the zero span by none.
func (as *Assembler) setLoop(t *turn, loop lineage.Span) {
	if as.loops[t.loop] == t {
		delete(as.loops, t.loop)
	}
	t.loop = loop
	if !loop.IsZero() {
		as.loops[loop] = t
	}
}

func (as *Assembler) mergeLoopSign(e event.LoopSign) {
	t := as.loops[e.Loop]
	if t == nil {
		as.addChild(e.Loop, newNode(event.NodeKind(e.Sign), lineage.SpanID{}, event.Detail{At: e.At}))
		return
	}
	as.markSeen(t.agent)
	t.progress.sign(e.Sign, e.At)
	t.extend(event.Instant(e.At))
	as.tracker.update(t)
}

func (as *Assembler) mergeTurnSpan(e event.TurnSpan) {
	as.addNode(e.Span, newNode(turnNode, lineage.SpanID{}, event.Detail{Turn: e.Turn, Agent: e.Agent}))
	as.noteTurn(e.Turn, e.Agent, event.FromSpan, func(t *turn) {
		t.noteSpan(e.Span.Trace, e.TraceState, e.Interval)
		t.useModel(e.Model)
		t.trace = e.Span.Trace
		t.codexParent = e.Parent
		t.kind = e.Kind
		t.sum = e.Sum
		t.launch = cmp.Or(t.launch, as.launchOf(t.agent, e.Origin))
		t.progress.spanEnd = max(e.End, unknownTime)
	})
	as.mergeSum(&e)
}

// mergeSum makes a chat of the sum on a turn's span, even if the turn has been emitted.
func (as *Assembler) mergeSum(e *event.TurnSpan) {
	a := as.agent(e.Agent)
	t := as.turnNamed(e.Turn, a)
	if t == nil || e.Sum == nil {
		return
	}
	id := sumID(t.id)
	if !as.isNewChat(id) {
		return
	}
	// The logs of a forgotten agent were counted in turns that are gone, so no sum can be set against them.
	if e.Start <= as.resumeLedger(a.id()).logs.until {
		return
	}
	c := &chat{work: as.newWork(a, e.Interval), id: id, basis: bySum, tokens: *e.Sum}
	c.named = e.Turn
	as.addChat(c)
	t.extend(e.Interval) // The sum stands for all of this time.
	as.tracker.update(t)
}

func (as *Assembler) mergeRequest(e event.Request) {
	if e.Parent != (lineage.SpanID{}) {
		as.nodes.add(as.now, launcherKey(e.Span.Trace), node{kind: launcherNode})
	}
	if e.Turn == "" {
		// A review's request does not name the turn that it starts.
		as.addNode(e.Span, node{kind: requestNode, detail: &nodeDetail{request: &e}})
		return
	}
	as.noteTurn(e.Turn, "", event.FromSpan, func(t *turn) {
		t.state = running
		t.progress.sign(event.Steered, e.Start)
		t.extend(event.Instant(e.Start))
		// The first request starts the turn, and the others only steer it.
		if t.request == nil || e.Start < t.request.Start {
			t.request = &e
		}
	})
}

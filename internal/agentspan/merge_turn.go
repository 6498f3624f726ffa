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
	as.agent(t.agent.id())
	if t.name = name; t.state != emitted {
		fill(t)
		as.tracker.update(t)
	}
}

// claimTurn finds or makes an agent's turn. It returns nil for one that has been emitted and been forgotten.
func (as *Assembler) claimTurn(name event.TurnID, a *agent, source event.Source) *turn {
	id, firm := turnID(name), byRecord
	if source == event.FromHook {
		firm = byHook
	}
	switch t := as.turns[id]; {
	case t == nil:
	case a == as.unowned || (t.agent != as.unowned && firm == byHook && !t.claimedBy(byHook)):
		return t
	case t.agent == a:
		if t.claimedBy(byHook) {
			t.claim = firm
		}
		return t
	case t.agent == as.unowned || (firm == byRecord && t.claimedBy(byHook) && t.destination == nil):
		as.giveTurn(t, a, firm)
		return t
	default:
		if id, firm = rivalTurnID(name, a.id()), contested; as.turns[id] != nil {
			return as.turns[id]
		}
		as.options.Notice(TurnConflict, string(name))
		if t.state != emitted {
			t.claim = contested
			as.tracker.update(t)
		}
	}
	if as.tombstones.has(id) {
		return nil
	}
	return as.addTurn(&turn{id: id, name: name, agent: a, state: mentioned, turnFacts: &turnFacts{arrived: as.now, claim: firm}})
}

func (as *Assembler) addTurn(t *turn) *turn {
	as.turns[t.id] = t
	t.agent.insertTurn(t)
	as.tracker.update(t)
	return t
}

func (as *Assembler) giveTurn(t *turn, to *agent, firm claim) {
	t.agent.turns = without(t.agent.turns, t)
	t.agent, t.claim = to, firm
	as.addTurn(t)
	as.wake(as.unowned.session) // it may hold the turn's model calls
}

// ran notes one of the turn's spans.
func (t *turn) ran(trace lineage.TraceID, state event.TraceState, during event.Interval) {
	t.state = running
	t.trace = cmp.Or(t.trace, trace)
	t.showTraceState(state)
	t.extend(during)
}

// useModel keeps the turn's latest model last.
func (t *turn) useModel(model string) {
	if model != "" && !slices.Contains(t.models, model) {
		t.models = latest(append(t.models, model), maxModels)
	}
}

func (as *Assembler) mergeTask(e event.Task) {
	if e.Receiver != "" && as.sampling(as.agent(e.Receiver), event.Logged{Unsampled: e.Unsampled}).Unsampled {
		return
	}
	as.noteTurn(e.Turn, e.Receiver, event.FromLog, func(t *turn) {
		t.sentIn, t.content.Input = cmp.Or(t.sentIn, e.SentIn), cmp.Or(t.content.Input, e.Text)
		t.extend(event.Instant(e.At))
		t.opened = true
		if e.Initial {
			t.state, t.initial = running, true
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
		t.content = event.Content{Input: cmp.Or(t.content.Input, e.Content.Input), Output: cmp.Or(e.Content.Output, t.content.Output)}
		t.progress.sign(e.Sign, e.During.End)
		if e.Sign == event.Stated {
			t.progress.outcome, t.progress.cause = e.Outcome, e.Cause
		}
	})
}

var loopSigns = [...]event.Sign{event.Stopping, event.Done}

func (as *Assembler) mergeRound(e event.Round) {
	as.noteTurn(e.Turn, e.Agent, event.FromSpan, func(t *turn) {
		t.ran(e.Trace, e.TraceState, e.Interval)
		t.progress.lastCallStart = max(t.progress.lastCallStart, e.Start)
		loop := lineage.NewSpan(e.Trace, e.Loop)
		if loop.IsZero() {
			return
		}
		if e.End >= t.progress.roundEnd {
			t.progress.roundEnd = e.End
			as.setLoop(t, loop)
		}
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
	if t.loop = loop; !loop.IsZero() {
		as.loops[loop] = t
	}
}

func (as *Assembler) mergeLoopSign(e event.LoopSign) {
	t := as.loops[e.Loop]
	if t == nil {
		as.addChild(e.Loop, newNode(event.NodeKind(e.Sign), lineage.SpanID{}, event.Detail{At: e.At}))
		return
	}
	as.agent(t.agent.id())
	t.progress.sign(e.Sign, e.At)
	t.extend(event.Instant(e.At))
	as.tracker.update(t)
}

func (as *Assembler) mergeTurnSpan(e event.TurnSpan) {
	as.addNode(e.Span, newNode(turnNode, lineage.SpanID{}, event.Detail{Turn: e.Turn, Agent: e.Agent}))
	as.noteTurn(e.Turn, e.Agent, event.FromSpan, func(t *turn) {
		t.ran(e.Span.Trace, e.TraceState, e.Interval)
		t.useModel(e.Model)
		t.trace, t.codexParent, t.kind, t.sum = e.Span.Trace, e.Parent, e.Kind, e.Sum
		t.launch = cmp.Or(t.launch, as.launchOf(t.agent, e.Origin))
		t.progress.spanEnd = max(e.End, 1)
	})
	a := as.agent(e.Agent)
	// The logs of a forgotten agent were counted in turns that are gone.
	if t := as.turnNamed(e.Turn, a); t != nil && e.Sum != nil && as.isNewChat(sumID(t.id)) && e.Start > as.resumeLedger(a.id()).logs.until {
		c := &chat{work: as.newWork(a, e.Interval), id: sumID(t.id), basis: bySum, tokens: *e.Sum}
		c.named = e.Turn
		as.addChat(c)
		t.extend(e.Interval) // even if it was emitted: the sum stands for all of that time
		as.tracker.update(t)
	}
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

package guard

import (
	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// ledger counts each turn of one session towards the allowance of the prompt that led to it. It does no I/O.
//
// Between agents, only the ID that Codex writes as a turn's root joins two turns. Within the root's own
// thread, a turn that no user asked for continues the one before it. No call is in two allowances.
type ledger struct {
	root  lineage.AgentID
	turns map[event.TurnID]*turn
	// latest has each thread's last turn, which is the only one that can be open.
	latest map[lineage.AgentID]*turn
	// rootTurns are those of the root's own thread, in order.
	rootTurns []*rollout.Turn
}

// turn is one that a transcript has, or one that another turn names as its root.
type turn struct {
	// Turn has no calls.
	rollout.Turn
	// thread is empty until a transcript has the turn.
	thread lineage.AgentID
	// previous is the turn before it, for one of the root's own.
	previous *turn
	// own is where its calls count until it proves to be part of other work.
	own allowance
	// counted has the keys of its model calls.
	counted     map[rollout.Key]bool
	calledTools bool
	// answerEnds has those of its last limit.BlindCalls answers.
	answerEnds []event.Time
}

// allowance is the work that one prompt started.
type allowance struct {
	tally limit.Tally
	// readings are those of the plan that came with its own answers. Older ones may be another account's.
	readings rollout.Plans
	// joined is the allowance that this one proved to be a part of. The tally has then moved there, for good.
	joined *allowance
	// wasStopped means that one of its turns has been interrupted.
	wasStopped bool
}

func newLedger(root lineage.AgentID) *ledger {
	return &ledger{root: root, turns: map[event.TurnID]*turn{}, latest: map[lineage.AgentID]*turn{}}
}

// add takes a parent's parts before its children's.
func (l *ledger) add(part *rollout.Part, prices limit.Prices) {
	for i := range part.Turns {
		more := &part.Turns[i]
		t := l.claim(more.ID, part.Thread.ID)
		if t == nil {
			continue
		}
		t.Update(more)
		t.calledTools = t.calledTools || len(more.ToolCalls) > 0
		l.place(t)
		t.allowance().addReadings(more.Plans)
		for _, call := range more.ModelCalls {
			l.count(t, &part.Thread, call, prices)
		}
	}
}

// claim returns a thread's turn. It returns nil for a copy, with which a fork begins, and for a turn with no ID, which nobody can interrupt.
func (l *ledger) claim(id event.TurnID, thread lineage.AgentID) *turn {
	if id == "" {
		return nil
	}
	t := l.turn(id)
	if t.thread == "" {
		t.thread = thread
		if thread == l.root {
			t.previous = l.latest[thread]
			l.rootTurns = append(l.rootTurns, &t.Turn)
		}
		l.latest[thread] = t
	}
	if t.thread != thread {
		return nil
	}
	return t
}

func (l *ledger) turn(id event.TurnID) *turn {
	if l.turns[id] == nil {
		l.turns[id] = &turn{counted: map[rollout.Key]bool{}}
	}
	return l.turns[id]
}

// place joins a turn to the work that it is part of, once its lines have shown that.
func (l *ledger) place(t *turn) {
	switch {
	case t.own.joined != nil:
	case t.Root != "" && t.Root != t.ID:
		t.own.join(l.turn(t.Root).allowance())
	case t.previous != nil && t.isUnasked():
		t.own.join(t.previous.allowance())
	}
}

// isUnasked waits for proof, since a prompt is written a moment after its turn's start.
func (t *turn) isUnasked() bool {
	isPastItsInput := t.ForGoal || t.calledTools || t.Outcome != ""
	return isPastItsInput && !t.Asked
}

func (l *ledger) count(t *turn, thread *rollout.Thread, call rollout.ModelCall, prices limit.Prices) {
	if t.counted[call.Key] {
		return
	}
	t.counted[call.Key] = true
	call = call.AsSent()
	if isSpawned := thread.ID != l.root && thread.Traits.Side == ""; isSpawned {
		call = rollout.UnderRoot(call, l.rootTurns)
	}
	answer := limit.Answers{Agent: thread.ID, IsSide: thread.Traits.Side != "", Model: call.Model.Name, Count: 1}
	if call.Tokens.Known() {
		usd, assumedAs := prices.Cost(call.Tokens.Call(call.Model, call.End.Local()))
		answer.Metered = 1
		answer.USD = usd
		answer.IsAssumed = assumedAs != ""
		t.answerEnds = append(t.answerEnds[max(0, len(t.answerEnds)+1-limit.BlindCalls):], call.End)
	} else {
		answer.Blind = 1
	}
	t.allowance().tally.Add(answer)
}

// openTurn returns the turn that a thread is in, or nil.
func (l *ledger) openTurn(thread lineage.AgentID) *turn {
	if t := l.latest[thread]; t != nil && t.Outcome == "" {
		return t
	}
	return nil
}

// isAdrift reports a subagent's turn that has an allowance to itself, because its transcript names no root for it.
func (l *ledger) isAdrift(t *turn) bool {
	return t.thread != l.root && t.Root == "" && len(t.counted) > 0
}

// work returns all that the turn's allowance has, as it stands for this turn.
func (t *turn) work() limit.Work {
	work := t.allowance().tally.Work()
	if len(t.answerEnds) == limit.BlindCalls {
		work.Answered = t.answerEnds[0].Local()
	}
	return work
}

// allowance returns the one that the turn counts towards.
func (t *turn) allowance() *allowance {
	a := &t.own
	for a.joined != nil {
		a = a.joined
	}
	return a
}

// join takes an allowance that has joined no other.
func (a *allowance) join(whole *allowance) {
	if whole == a {
		return // Damaged records have named each other.
	}
	whole.tally.Merge(a.tally)
	whole.addReadings(a.readings)
	*a = allowance{joined: whole}
}

func (a *allowance) addReadings(more rollout.Plans) { a.readings = a.readings.With(more) }

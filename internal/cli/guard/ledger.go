package guard

import (
	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// ledger counts each turn of one session towards the allowance of the prompt that led to it. It does no I/O.
//
// Between agents, only IDs join two turns: the one that Codex writes as a turn's root, or else that of a spawn's child.
// Within a thread, a turn that Codex began by itself continues the one before it. No call is in two allowances.
type ledger struct {
	root   lineage.AgentID
	turns  map[event.TurnID]*turn
	agents map[lineage.AgentID]*agent
	// rootTurns are those of the root's own thread, in order.
	rootTurns []*rollout.Turn
}

// agent has the turns of a thread that others depend on. Each is nil until it has been read.
type agent struct {
	// spawnedIn is the parent's turn that spawned it, and first the earliest of its own that is proved to be no copy.
	spawnedIn, first *turn
	// latest is the only one that can be open.
	latest *turn
}

// turn is one that a transcript has, or one that another turn names as its root.
type turn struct {
	// Turn has no calls.
	rollout.Turn
	// thread is empty until a transcript has the turn.
	thread lineage.AgentID
	// previous is the turn before it in its thread.
	previous *turn
	// reviewer is the ID of the reviewer's turn, if this is one of /review.
	reviewer event.TurnID
	// own is where its calls count until it proves to be part of other work.
	own allowance
	// counted has the keys of its model calls.
	counted     map[rollout.Key]bool
	calledTools bool
	// answerEnds has those of its last limit.BlindCalls answers.
	answerEnds []event.Time
	// refusals counts the rounds in which the server has said that it is too late to interrupt it.
	refusals int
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
	return &ledger{root: root, turns: map[event.TurnID]*turn{}, agents: map[lineage.AgentID]*agent{}}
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
		if own := l.agent(t.thread); own.first == nil && t.Own {
			own.first = t
		}
		if part.Thread.Traits.Side == event.Review && t.hasOtherRoot() {
			l.turn(t.Root).reviewer = t.ID
		}
		l.place(t)
		l.noteSpawns(t, more.ToolCalls)
		t.allowance().addReadings(more.Plans)
		for _, call := range more.ModelCalls {
			l.count(t, &part.Thread, call, prices)
		}
	}
}

// claim returns a thread's turn. It returns nil for a copy, with which a fork begins,
// and for a turn with no ID, which nobody can interrupt.
func (l *ledger) claim(id event.TurnID, thread lineage.AgentID) *turn {
	if id == "" {
		return nil
	}
	t := l.turn(id)
	if t.thread == "" {
		t.thread = thread
		t.previous = l.agent(thread).latest
		l.agent(thread).latest = t
		if thread == l.root {
			l.rootTurns = append(l.rootTurns, &t.Turn)
		}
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

func (l *ledger) agent(id lineage.AgentID) *agent {
	if l.agents[id] == nil {
		l.agents[id] = &agent{}
	}
	return l.agents[id]
}

// noteSpawns also places a child that has been quicker than its parent's transcript.
func (l *ledger) noteSpawns(t *turn, calls []rollout.ToolCall) {
	for i := range calls {
		if calls[i].Child == "" {
			continue
		}
		child := l.agent(calls[i].Child)
		child.spawnedIn = t
		if child.first != nil {
			l.place(child.first)
		}
	}
}

// place joins a turn to the work that it is part of, once the transcripts have shown that.
func (l *ledger) place(t *turn) {
	if t.own.joined != nil {
		return
	}
	if cause := l.causeOf(t); cause != nil {
		t.own.join(cause.allowance())
	}
}

// causeOf returns a turn that has led to another, or nil if none is known to have.
func (l *ledger) causeOf(t *turn) *turn {
	own := l.agent(t.thread)
	switch {
	case t.hasOtherRoot():
		return l.turn(t.Root)
	case t == own.first && own.spawnedIn != nil:
		return own.spawnedIn
	case l.continuesPrevious(t):
		return t.previous
	}
	return nil
}

func (t *turn) hasOtherRoot() bool { return t.Root != "" && t.Root != t.ID }

// continuesPrevious reports a turn that neither a user nor another agent has asked for.
func (l *ledger) continuesPrevious(t *turn) bool {
	switch {
	case t.Asked:
		return false
	case t.ForGoal:
		return true
	case t.thread != l.root:
		return false // It is a follow-up, which may be for any prompt.
	}
	// This waits for proof, since a prompt is written a moment after its turn's start.
	return t.calledTools || t.Outcome != ""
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
	if t := l.agent(thread).latest; t != nil && t.Outcome == "" {
		return t
	}
	return nil
}

// isAdrift reports a subagent's turn that has an allowance to itself, because nothing says which turn has led to it.
func (l *ledger) isAdrift(t *turn) bool {
	isUsersOwn := t.Asked && t.Root == t.ID
	isUnjoinedChild := t.thread != l.root && t.own.joined == nil
	return isUnjoinedChild && !isUsersOwn && len(t.counted) > 0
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

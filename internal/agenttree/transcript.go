package agenttree

import (
	"cmp"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file gathers what transcripts say, each thing once.

type transcripts map[lineage.AgentID]*transcript

// transcript is all the parts of one thread's files.
type transcript struct {
	rollout.Thread
	// begun means that some part has its first lines.
	begun, damaged bool
	// unreadable has the files of which the rest is missing, and cut those of them that break off in a line.
	unreadable, cut map[rollout.Key]bool
	// turns are in the order of the files, and marks has the mark of each.
	turns []*writtenTurn
	byKey map[TurnKey]*writtenTurn
	marks map[turnMark]bool
	calls map[rollout.Key]bool
	// amended has the calls that failed after they were first read. amendedTooLate means that one was folded by then.
	amended        map[rollout.Key]bool
	amendedTooLate bool

	// own are the turns that are no copies, by their start. unproven means that one which is left out may be its own too.
	own      []*writtenTurn
	unproven bool
	// missed has the turns of which its forks have more than it does. An ID is empty in old files.
	missed []event.TurnID
}

// writtenTurn has all of a turn's calls that are not folded.
type writtenTurn struct {
	rollout.Turn
	key  TurnKey
	mark turnMark
	// input is that of all its model calls, the folded ones too.
	input int64
	// isOwn means that it is no copy, and confirmed that telemetry has all of its calls.
	isOwn, confirmed bool
	// isShort means that each source lacks some of its model calls.
	isShort bool
	// root is the transcript of its session's root, for a spawned agent. It may be nil.
	root *transcript
}

func (w *writtenTurn) isMetered() bool { return w.input > 0 }

// turnMark is what a turn and its copies have in common: its ID, or in old files its first call's key.
type turnMark struct {
	id   event.TurnID
	call rollout.Key
}

func (all transcripts) add(part *rollout.Part) {
	t := all[part.Thread.ID]
	if t == nil {
		t = &transcript{
			Thread: part.Thread, unreadable: map[rollout.Key]bool{}, amended: map[rollout.Key]bool{}, cut: map[rollout.Key]bool{},
			byKey: map[TurnKey]*writtenTurn{}, marks: map[turnMark]bool{}, calls: map[rollout.Key]bool{},
		}
		all[part.Thread.ID] = t
	}
	// A revert repeats the header in a later file, and a file that cannot be read has none.
	if !t.HasHeader() || (!part.Continues && !t.begun) {
		t.Thread = part.Thread
	}
	t.Source = cmp.Or(t.Source, part.Thread.Source)
	t.begun = t.begun || !part.Continues
	t.damaged = t.damaged || part.Damaged
	delete(t.unreadable, part.File)
	delete(t.cut, part.File)
	if part.Unreadable || part.Cut {
		t.unreadable[part.File] = true
	}
	if part.Cut && !part.IsPlaceholder() {
		t.cut[part.File] = true
	}
	// What was stored before turns had a mark of their own does not say where the damage is.
	damageIsAnywhere := part.Damaged && !slices.ContainsFunc(part.Turns, func(turn rollout.Turn) bool { return turn.Damaged })
	for _, turn := range part.Turns {
		turn.Damaged = turn.Damaged || damageIsAnywhere
		t.addTurn(&turn)
	}
}

func (t *transcript) addTurn(more *rollout.Turn) {
	if more.ID != "" {
		t.marks[turnMark{id: more.ID}] = true
	}
	if more.Hidden || rollout.IsImported(more.ID) {
		return
	}
	key := WrittenTurn(more.ID, more.Start)
	turn := t.byKey[key]
	if turn == nil {
		turn = &writtenTurn{key: key, mark: turnMark{id: more.ID}}
		t.byKey[key], t.turns = turn, append(t.turns, turn)
	}
	turn.Update(more)
	for _, call := range more.ModelCalls {
		if t.isNew(turn, call.Key) {
			turn.ModelCalls = append(turn.ModelCalls, call.AsSent())
			turn.input += call.Tokens.Input
		}
	}
	for _, call := range more.ToolCalls {
		if t.isNew(turn, call.Key) {
			turn.ToolCalls = append(turn.ToolCalls, call)
		} else if call.Amends && !t.amended[call.Key] {
			t.amend(call)
		}
		if call.Amends {
			t.amended[call.Key] = true
		}
	}
}

// amend gives a command the failure that came after it was read, perhaps in a later turn.
func (t *transcript) amend(failed rollout.ToolCall) {
	for _, turn := range slices.Backward(t.turns) {
		if i := slices.IndexFunc(turn.ToolCalls, func(call rollout.ToolCall) bool { return call.Key == failed.Key }); i >= 0 {
			turn.ToolCalls[i].Cause = failed.Cause
			return
		}
	}
	t.amendedTooLate = true
}

func (t *transcript) isNew(turn *writtenTurn, call rollout.Key) bool {
	if t.calls[call] {
		return false
	}
	if t.calls[call] = true; turn.ID == "" {
		turn.mark.call = cmp.Or(turn.mark.call, call)
		t.marks[turnMark{call: call}] = true
	}
	return true
}

// isOnlyImported reports another agent's session that Codex has not continued. It is no agent of Codex's.
func (t *transcript) isOnlyImported() bool {
	if len(t.turns) > 0 {
		return false
	}
	for mark := range t.marks {
		if rollout.IsImported(mark.id) {
			return true
		}
	}
	return false
}

// isTorn reports that any of its lines may be missing.
func (t *transcript) isTorn() bool { return t.damaged || len(t.unreadable) > 0 }

// isFlawed also reports that its first lines are, as when migration has cut the start off a turn.
func (t *transcript) isFlawed() bool {
	return t.isTorn() || !t.begun ||
		slices.ContainsFunc(t.turns, func(turn *writtenTurn) bool { return turn.ID != "" && !turn.Started && turn.isMetered() })
}

// spawnedIn reports whether the turn with an ID made a child.
func (t *transcript) spawnedIn(id event.TurnID, child lineage.AgentID) bool {
	turn := t.byKey[TurnKey{id: string(id)}]
	return turn != nil && slices.ContainsFunc(turn.ToolCalls, func(call rollout.ToolCall) bool { return call.Child == child })
}

// facts finds each thread's own turns, and returns what they and its header say of lineage.
func (all transcripts) facts() (facts []lineage.Fact) {
	all.findOwnTurns()
	all.findRoots()
	for id, t := range all {
		if t.isOnlyImported() {
			continue
		}
		facts = append(facts, lineage.Fact{Kind: lineage.Seen, Agent: id})
		if t.Traits.Side == "" {
			facts = append(facts, lineage.Fact{Kind: lineage.Announced, Agent: t.Parent, Other: id})
		}
		// A parent knows the session better than a child that was resumed by itself.
		if all[t.Parent] == nil {
			facts = append(facts, lineage.Fact{Kind: lineage.Member, Agent: id, Other: t.Session})
		}
		for turn, spawn := range t.spawns {
			// A copy that is mistaken for the thread's own must not give it its source's child.
			if child := all[spawn.Child]; t.Source == "" || turn.Own || (child != nil && child.Parent == id) {
				facts = append(facts, lineage.Fact{Kind: lineage.Proven, Evidence: lineage.Transcript, Agent: id, Call: spawn.Tool.Call, Other: spawn.Child})
			}
		}
	}
	return facts
}

func (t *transcript) spawns(yield func(*writtenTurn, *rollout.ToolCall) bool) {
	for _, turn := range t.own {
		for i := range turn.ToolCalls {
			if call := &turn.ToolCalls[i]; call.Child != "" && !yield(turn, call) {
				return
			}
		}
	}
}

// childTraits returns what their parents' transcripts say of spawned agents.
func (all transcripts) childTraits() map[lineage.AgentID]event.Traits {
	traits := map[lineage.AgentID]event.Traits{}
	for _, t := range all {
		for _, spawn := range t.spawns {
			traits[spawn.Child] = cmp.Or(traits[spawn.Child], spawn.ChildTraits)
		}
	}
	return traits
}

// named returns the agents that should have a transcript, as another names them.
func (all transcripts) named() map[lineage.AgentID]bool {
	named := map[lineage.AgentID]bool{}
	for _, t := range all {
		named[t.Parent] = true
		named[t.Session] = true
		for _, spawn := range t.spawns {
			named[spawn.Child] = true
		}
	}
	return named
}

package agenttree

import (
	"cmp"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file gathers the parts of each thread's files into one transcript.

type transcripts map[lineage.AgentID]*transcript

// transcript is what all the parts of one thread's files say.
//
// It has each turn and each call once, however often a part is repeated. A folded call leaves its turn, but stays in seenCalls.
// A new field must be saved in checkpoint.go, unless each Update works it out again.
type transcript struct {
	rollout.Thread
	// hasFirstLines means that some part begins where the thread does.
	hasFirstLines bool
	// damaged means that some line was spoilt.
	damaged bool
	// unreadableFiles has the files whose rest is missing. cutFiles has those among them that break off in a line.
	unreadableFiles, cutFiles map[rollout.Key]bool

	// turns are in the order of the files, and include copies. turnsByKey has the same turns.
	turns      []*transcriptTurn
	turnsByKey map[TurnKey]*transcriptTurn
	// fingerprints has the fingerprint of each turn, also of the hidden and imported ones that turns leaves out.
	fingerprints map[fingerprint]bool
	seenCalls    map[rollout.Key]bool
	// amendedCalls has the calls that failed after they were first read.
	amendedCalls map[rollout.Key]bool
	// amendedTooLate means that a call was already folded when its failure came.
	amendedTooLate bool

	// findOwnTurns sets the remaining fields for each tree.

	// ownTurns are the turns that are no copies, ordered by start.
	ownTurns []*transcriptTurn
	// mayOwnMore means that a turn with usage was left out of ownTurns with no proof that it is a copy.
	mayOwnMore bool
	// turnsFullerInForks has the turns of which a fork's copy has more than this transcript. In old files the IDs are empty.
	turnsFullerInForks []event.TurnID
}

// transcriptTurn is a turn of a transcript, with all of its calls that are not folded.
type transcriptTurn struct {
	rollout.Turn
	key         TurnKey
	fingerprint fingerprint
	// inputTokens is the input of all the turn's model calls, the folded ones too.
	inputTokens int64

	// isOwn means that the turn is among the transcript's ownTurns. Turn.Own means more: that an ID proves it.
	isOwn bool
	// isWholeInTelemetry means that telemetry has all of the turn's calls.
	isWholeInTelemetry bool
	// bothLackCalls means that each source lacks some of the turn's model calls.
	bothLackCalls bool
	// rootTranscript is that of the session's root, if the turn is a spawned agent's. It may be nil.
	rootTranscript *transcript
}

func (turn *transcriptTurn) hasUsage() bool { return turn.inputTokens > 0 }

func (turn *transcriptTurn) callCount() int { return len(turn.ModelCalls) + len(turn.ToolCalls) }

// lacksFirstLine reports whether the line that starts the turn is missing. Old files have no such lines, and no IDs either.
func (turn *transcriptTurn) lacksFirstLine() bool { return turn.ID != "" && !turn.Started }

// fingerprint is what a turn and its copies have in common: the turn's ID or, in old files, the key of its first call.
type fingerprint struct {
	id   event.TurnID
	call rollout.Key
}

func newTranscript(thread rollout.Thread) *transcript {
	return &transcript{
		Thread:          thread,
		unreadableFiles: map[rollout.Key]bool{},
		cutFiles:        map[rollout.Key]bool{},
		turnsByKey:      map[TurnKey]*transcriptTurn{},
		fingerprints:    map[fingerprint]bool{},
		seenCalls:       map[rollout.Key]bool{},
		amendedCalls:    map[rollout.Key]bool{},
	}
}

func (all transcripts) add(part *rollout.Part) {
	t := all[part.Thread.ID]
	if t == nil {
		t = newTranscript(part.Thread)
		all[part.Thread.ID] = t
	}
	t.addHeader(part)
	t.addFileState(part)

	// A part from an older release says that it is damaged, but not in which turn.
	damageMayBeAnywhere := part.Damaged && !slices.ContainsFunc(part.Turns, func(turn rollout.Turn) bool { return turn.Damaged })
	for _, turn := range part.Turns {
		turn.Damaged = turn.Damaged || damageMayBeAnywhere
		t.addTurn(&turn)
	}
}

// addHeader prefers the header in the thread's first lines. A revert repeats it in a later file, and an unreadable file has none.
func (t *transcript) addHeader(part *rollout.Part) {
	bringsFirstLines := !part.Continues && !t.hasFirstLines
	if bringsFirstLines || !t.HasHeader() {
		t.Thread = part.Thread
	}
	t.Source = cmp.Or(t.Source, part.Thread.Source)
	t.hasFirstLines = t.hasFirstLines || bringsFirstLines
}

// addFileState notes what is wrong with the part's file. Damage stays, but a later part shows that a file can be read after all.
func (t *transcript) addFileState(part *rollout.Part) {
	t.damaged = t.damaged || part.Damaged
	delete(t.unreadableFiles, part.File)
	delete(t.cutFiles, part.File)
	if part.Unreadable || part.Cut {
		t.unreadableFiles[part.File] = true
	}
	if part.Cut && !part.IsPlaceholder() {
		t.cutFiles[part.File] = true
	}
}

// addTurn takes what one part says of a turn.
func (t *transcript) addTurn(inPart *rollout.Turn) {
	if inPart.ID != "" {
		t.fingerprints[fingerprint{id: inPart.ID}] = true
	}
	if inPart.Hidden || rollout.IsImported(inPart.ID) {
		return
	}
	key := TranscriptTurnKey(inPart.ID, inPart.Start)
	turn := t.turnsByKey[key]
	if turn == nil {
		turn = &transcriptTurn{key: key, fingerprint: fingerprint{id: inPart.ID}}
		t.turnsByKey[key] = turn
		t.turns = append(t.turns, turn)
	}
	turn.Update(inPart)
	for i := range inPart.ModelCalls {
		t.addModelCall(turn, &inPart.ModelCalls[i])
	}
	for i := range inPart.ToolCalls {
		t.addToolCall(turn, &inPart.ToolCalls[i])
	}
}

func (t *transcript) addModelCall(turn *transcriptTurn, call *rollout.ModelCall) {
	if t.seenCalls[call.Key] {
		return
	}
	t.noteCall(turn, call.Key)
	turn.ModelCalls = append(turn.ModelCalls, call.AsSent())
	turn.inputTokens += call.Tokens.Input
}

func (t *transcript) addToolCall(turn *transcriptTurn, call *rollout.ToolCall) {
	switch {
	case !t.seenCalls[call.Key]:
		t.noteCall(turn, call.Key)
		turn.ToolCalls = append(turn.ToolCalls, *call)
	case call.Amends && !t.amendedCalls[call.Key]:
		t.amend(call.Key, call.Cause)
	}
	if call.Amends {
		t.amendedCalls[call.Key] = true
	}
}

// noteCall remembers a new call. A turn with no ID is recognised in other transcripts by its calls.
func (t *transcript) noteCall(turn *transcriptTurn, call rollout.Key) {
	t.seenCalls[call] = true
	if turn.ID == "" {
		turn.fingerprint.call = cmp.Or(turn.fingerprint.call, call)
		t.fingerprints[fingerprint{call: call}] = true
	}
}

// amend gives a command the failure that came after the command was read, perhaps in a later turn.
func (t *transcript) amend(command rollout.Key, cause event.Cause) {
	for _, turn := range slices.Backward(t.turns) {
		for i := range turn.ToolCalls {
			if turn.ToolCalls[i].Key == command {
				turn.ToolCalls[i].Cause = cause
				return
			}
		}
	}
	t.amendedTooLate = true
}

// turnWithID returns a turn, whether own or copied, or nil.
func (t *transcript) turnWithID(id event.TurnID) *transcriptTurn {
	return t.turnsByKey[TurnKey{id: string(id)}]
}

// lastOwnTurn needs a transcript that has an own turn.
func (t *transcript) lastOwnTurn() *transcriptTurn { return t.ownTurns[len(t.ownTurns)-1] }

// isOnlyImported reports whether the thread is another program's session that Codex imported and has not continued.
// Such a thread is no agent of Codex's.
func (t *transcript) isOnlyImported() bool {
	if len(t.turns) > 0 {
		return false
	}
	for turn := range t.fingerprints {
		if rollout.IsImported(turn.id) {
			return true
		}
	}
	return false
}

// mayLackAnyLine reports whether lines may be missing at any place in the transcript.
func (t *transcript) mayLackAnyLine() bool { return t.damaged || len(t.unreadableFiles) > 0 }

// mayLackWork also covers missing first lines: of the thread, or of a turn whose start Codex's migration has cut off.
func (t *transcript) mayLackWork() bool {
	if t.mayLackAnyLine() || !t.hasFirstLines {
		return true
	}
	return slices.ContainsFunc(t.turns, func(turn *transcriptTurn) bool { return turn.lacksFirstLine() && turn.hasUsage() })
}

// spawns yields each call in the thread's own turns that names a child, with its turn.
func (t *transcript) spawns(yield func(*transcriptTurn, *rollout.ToolCall) bool) {
	for _, turn := range t.ownTurns {
		for i := range turn.ToolCalls {
			call := &turn.ToolCalls[i]
			if call.Child == "" {
				continue
			}
			if !yield(turn, call) {
				return
			}
		}
	}
}

// childTraits returns what the transcripts of parents say of the agents that they spawned.
func (all transcripts) childTraits() map[lineage.AgentID]event.Traits {
	traits := map[lineage.AgentID]event.Traits{}
	for _, t := range all {
		for _, spawn := range t.spawns {
			traits[spawn.Child] = cmp.Or(traits[spawn.Child], spawn.ChildTraits)
		}
	}
	return traits
}

// namedAgents returns the agents that some transcript names as its parent, root or child. Each should have a transcript too.
func (all transcripts) namedAgents() map[lineage.AgentID]bool {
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

package agenttree

import (
	"cmp"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file tells a thread's own turns from the copies with which a fork begins. The thread that they were copied from
// is the fork's original, which its header calls Source. Copies come first, so it is enough to find the last one.

// forkedTurn is a turn that some fork of an original has.
type forkedTurn struct {
	original lineage.AgentID
	turn     fingerprint
}

// findOwnTurns sets each transcript's own turns, and notes on each original the turns of which its forks have more.
func (all transcripts) findOwnTurns() {
	for _, t := range all {
		t.turnsFullerInForks = nil
	}
	forkCounts := all.countForksByTurn()
	for _, t := range all {
		original := all[t.Source]
		copies := t.countCopies(original, forkCounts)
		t.setOwnTurns(copies, t.mayHaveMoreCopies(original, copies))
		if original != nil {
			original.noteFullerCopies(t.turns[:copies])
		}
	}
}

// countForksByTurn returns, for each turn of any fork, how many forks of the same original have that turn.
func (all transcripts) countForksByTurn() map[forkedTurn]int {
	counts := map[forkedTurn]int{}
	for _, t := range all {
		if t.Source == "" {
			continue
		}
		for turn := range t.fingerprints {
			counts[forkedTurn{original: t.Source, turn: turn}]++
		}
	}
	return counts
}

// mayBeFork reports whether the header names an original, or is too spoilt to tell.
func (t *transcript) mayBeFork() bool { return t.Source != "" || (t.damaged && !t.HasHeader()) }

// predates reports whether the turn got its ID before a thread did.
func (turn *transcriptTurn) predates(thread lineage.AgentID) bool {
	made := codex.MadeAt(string(turn.ID))
	return !made.IsZero() && made.Before(codex.MadeAt(string(thread)))
}

// countCopies returns how many of the first turns are proven to be copies. The original is nil if it has no transcript.
func (t *transcript) countCopies(original *transcript, forkCounts map[forkedTurn]int) int {
	if !t.mayBeFork() {
		return 0
	}
	for i, turn := range slices.Backward(t.turns) {
		if turn.Own {
			continue
		}
		isInOriginal := original != nil && original.fingerprints[turn.fingerprint]
		// A turn that two forks of one original both have is a copy, even if the original's file lacks it.
		isInOtherFork := forkCounts[forkedTurn{original: t.Source, turn: turn.fingerprint}] > 1
		if isInOriginal || isInOtherFork || turn.predates(t.ID) {
			return i + 1
		}
	}
	return 0
}

// mayHaveMoreCopies reports whether the turn after the proven copies may be a copy of a turn that the original has lost.
func (t *transcript) mayHaveMoreCopies(original *transcript, copies int) bool {
	switch {
	case original == nil:
		return t.Source != ""
	case copies == 0:
		return original.mayLackWork()
	}
	// A child's copies end with the turn that spawned it.
	lastCopy := t.turns[copies-1]
	return original.mayLackAnyLine() && !original.spawnedIn(lastCopy.ID, t.ID)
}

// spawnedIn reports whether the turn with an ID spawned a child.
func (t *transcript) spawnedIn(id event.TurnID, child lineage.AgentID) bool {
	turn := t.turnWithID(id)
	if turn == nil {
		return false
	}
	return slices.ContainsFunc(turn.ToolCalls, func(call rollout.ToolCall) bool { return call.Child == child })
}

// setOwnTurns takes the turns after the proven copies. If more copies may follow, it begins with the first turn that an ID proves own.
func (t *transcript) setOwnTurns(copies int, moreCopiesMayFollow bool) {
	t.ownTurns = t.ownTurns[:0]
	t.mayOwnMore = false
	for i, turn := range t.turns {
		if turn.Own {
			moreCopiesMayFollow = false
		}
		isProvenCopy := i < copies
		mayBeCopyWithoutID := len(t.ownTurns) == 0 && t.mayBeFork() && t.mayHaveLostID(i)
		mayBeCopy := isProvenCopy || moreCopiesMayFollow || mayBeCopyWithoutID
		turn.isOwn = turn.Own || !mayBeCopy
		switch {
		case turn.isOwn:
			t.ownTurns = append(t.ownTurns, turn)
		case !isProvenCopy && turn.hasUsage():
			t.mayOwnMore = true
		}
	}
	slices.SortStableFunc(t.ownTurns, func(a, b *transcriptTurn) int { return cmp.Compare(a.Start, b.Start) })
}

// mayHaveLostID reports whether damage may have taken the first line of the turn at an index, and its ID with it.
func (t *transcript) mayHaveLostID(i int) bool {
	turn := t.turns[i]
	lacksIDAndStart := turn.ID == "" && !turn.Started
	// In an old file no turn has an ID, so none was lost.
	followsTurnWithoutID := i > 0 && t.turns[i-1].ID == ""
	return t.damaged && lacksIDAndStart && !followsTurnWithoutID
}

// noteFullerCopies looks through a fork's copies for work that this transcript lacks,
// as when its file was read early and then deleted.
func (t *transcript) noteFullerCopies(copies []*transcriptTurn) {
	for _, copied := range copies {
		// A damaged copy may have taken calls of the fork's own.
		mayBeForksWork := copied.Damaged || copied.Own
		if !copied.hasUsage() || mayBeForksWork || copied.predates(t.ID) {
			continue
		}
		here := t.turnWithID(copied.ID)
		isMissingHere := !t.fingerprints[copied.fingerprint]
		isSmallerHere := here != nil && here.inputTokens < copied.inputTokens
		if isMissingHere || isSmallerHere {
			t.turnsFullerInForks = append(t.turnsFullerInForks, copied.ID)
		}
	}
}

package agenttree

import (
	"cmp"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file tells a thread's own turns from the copies with which a fork begins.
// Copies come first, so it is enough to find the last one.

// findOwnTurns also notes on each source the turns that only its forks have.
func (all transcripts) findOwnTurns() {
	// What two forks of one source both have is a copy, also if the source's file lacks it.
	forksWith := map[sourceTurn]int{}
	for _, t := range all {
		t.missed = nil
		if t.Source != "" {
			for mark := range t.marks {
				forksWith[sourceTurn{t.Source, mark}]++
			}
		}
	}
	for _, t := range all {
		source := all[t.Source]
		copies := t.countCopies(source, forksWith)
		t.keepOwnTurns(copies, t.mayHaveMoreCopies(source, copies))
		if source != nil {
			source.noteMissed(t.turns[:copies])
		}
	}
}

type sourceTurn struct {
	source lineage.AgentID
	mark   turnMark
}

// mayBeFork includes a thread whose header is spoilt.
func (t *transcript) mayBeFork() bool { return t.Source != "" || (t.damaged && !t.HasHeader()) }

// predates reports a turn that got its ID before the thread did.
func (w *writtenTurn) predates(thread lineage.AgentID) bool {
	made := codex.MadeAt(string(w.ID))
	return !made.IsZero() && made.Before(codex.MadeAt(string(thread)))
}

// countCopies returns how many of the first turns are proven to be copies.
func (t *transcript) countCopies(source *transcript, forksWith map[sourceTurn]int) int {
	if !t.mayBeFork() {
		return 0
	}
	for i, turn := range slices.Backward(t.turns) {
		isInSource := source != nil && source.marks[turn.mark]
		isInSibling := forksWith[sourceTurn{t.Source, turn.mark}] > 1
		if !turn.Own && (isInSource || isInSibling || turn.predates(t.ID)) {
			return i + 1
		}
	}
	return 0
}

// mayHaveMoreCopies reports that the source may have lost the turn that follows the proven copies.
func (t *transcript) mayHaveMoreCopies(source *transcript, copies int) bool {
	switch {
	case source == nil:
		return t.Source != ""
	case copies == 0:
		return source.isFlawed()
	}
	// A child's copies end with the turn that spawned it.
	return source.isTorn() && !source.spawnedIn(t.turns[copies-1].ID, t.ID)
}

// keepOwnTurns takes the turns after the copies. If those are in doubt, it begins with the first that its own IDs prove.
func (t *transcript) keepOwnTurns(copies int, inDoubt bool) {
	t.own = t.own[:0]
	t.unproven = false
	for i, turn := range t.turns {
		inDoubt = inDoubt && !turn.Own
		// Damage may have taken the ID of a copy.
		lostItsID := turn.ID == "" && !turn.Started && t.damaged && (i == 0 || t.turns[i-1].ID != "")
		mayBeCopy := inDoubt || (lostItsID && t.mayBeFork() && len(t.own) == 0)
		turn.isOwn = turn.Own || (i >= copies && !mayBeCopy)
		if turn.isOwn {
			t.own = append(t.own, turn)
		} else if i >= copies && turn.isMetered() {
			t.unproven = true
		}
	}
	slices.SortStableFunc(t.own, func(a, b *writtenTurn) int { return cmp.Compare(a.Start, b.Start) })
}

// noteMissed looks through a fork's copies for work that this transcript lacks, as when it was read early and then deleted.
func (t *transcript) noteMissed(copies []*writtenTurn) {
	for _, copied := range copies {
		// A damaged copy may have taken calls of the fork's own.
		if !copied.isMetered() || copied.Damaged || copied.Own || copied.predates(t.ID) {
			continue
		}
		original := t.byKey[TurnKey{id: string(copied.ID)}]
		if !t.marks[copied.mark] || (original != nil && original.input < copied.input) {
			t.missed = append(t.missed, copied.ID)
		}
	}
}

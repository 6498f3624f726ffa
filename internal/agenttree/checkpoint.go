package agenttree

import (
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// The types of this file are stored in the history's index, so a change to them takes a new version of that.

// Checkpoint is what a Builder knows if it has had transcripts alone: the linker learns from those again at each Update.
// It leaves out the costs of what is folded, as the index has no prices. Its size follows
// the number of turns, and eight bytes for each call.
type Checkpoint struct {
	Threads []savedThread
}

// savedThread is a transcript and its draft. Which turns are its own is worked out again.
type savedThread struct {
	Thread                          rollout.Thread
	Begun, Damaged                  bool
	Unreadable, Cut, Calls, Amended []rollout.Key
	Turns                           []savedTurn
	// Marks has only those that no turn has.
	Marks []savedMark

	Folded      event.Time
	FoldedTurns int
	Earlier     savedTally
}

type savedTurn struct {
	_     struct{} `cbor:",toarray"`
	Turn  rollout.Turn
	Key   TurnKey
	Call  rollout.Key
	Input int64
}

type savedMark struct {
	ID   event.TurnID
	Call rollout.Key
}

type savedTally struct {
	Model, Tier, Effort                       string
	Own, Background                           event.Tokens
	OwnCalls, BackgroundCalls                 Cost
	Steps, Turns                              int
	TimedOutWaits, FailedTurns, RefusedSpawns int
	LastTurn                                  TurnKey
	Projects                                  []project.Key
	Open, Answered                            bool

	Active, Waits, Approvals, Unreconciled, Unended savedPeriods

	FailedCalls     int
	FailedProcesses map[int64]bool
	Streaks         []savedStreak
	Longest         savedStreak
}

type savedPeriods [][2]event.Time

type savedStreak struct {
	Tool   string
	Length int
	Turn   TurnKey
	End    event.Time
}

// Checkpoint shares the Builder's memory, and so is valid until that is used again.
func (b *Builder) Checkpoint() Checkpoint {
	var saved Checkpoint
	for id, t := range b.transcripts {
		thread := t.save()
		d := b.drafts[id]
		thread.Folded = fromTime(d.folded)
		thread.FoldedTurns = d.foldedTurns
		thread.Earlier = d.earlier.save()
		saved.Threads = append(saved.Threads, thread)
	}
	return saved
}

// Resume makes a new Builder go on from a checkpoint. Its trees then have every figure but the costs.
func (b *Builder) Resume(from Checkpoint) {
	for i := range from.Threads {
		thread := &from.Threads[i]
		b.transcripts[thread.Thread.ID] = thread.restore()
		b.drafts[thread.Thread.ID] = draft{
			earlier: thread.Earlier.restore(), folded: toTime(thread.Folded), foldedTurns: thread.FoldedTurns,
		}
	}
}

func (t *transcript) save() savedThread {
	saved := savedThread{
		Thread: t.Thread, Begun: t.begun, Damaged: t.damaged,
		Unreadable: slices.Collect(maps.Keys(t.unreadable)),
		Cut:        slices.Collect(maps.Keys(t.cut)),
		Calls:      slices.Collect(maps.Keys(t.calls)),
		Amended:    slices.Collect(maps.Keys(t.amended)),
	}
	for _, turn := range t.turns {
		saved.Turns = append(saved.Turns, savedTurn{Turn: turn.Turn, Key: turn.key, Call: turn.mark.call, Input: turn.input})
	}
	for mark := range t.marks {
		if mark.id == "" || t.byKey[TurnKey{id: string(mark.id)}] == nil {
			saved.Marks = append(saved.Marks, savedMark{ID: mark.id, Call: mark.call})
		}
	}
	return saved
}

func (s *savedThread) restore() *transcript {
	t := &transcript{
		Thread: s.Thread, begun: s.Begun, damaged: s.Damaged,
		unreadable: setOf(s.Unreadable), cut: setOf(s.Cut), calls: setOf(s.Calls), amended: setOf(s.Amended),
		byKey: make(map[TurnKey]*writtenTurn, len(s.Turns)), marks: make(map[turnMark]bool, len(s.Turns)),
	}
	for i := range s.Turns {
		saved := &s.Turns[i]
		id := event.TurnID(saved.Key.id)
		turn := &writtenTurn{Turn: saved.Turn, key: saved.Key, mark: turnMark{id, saved.Call}, input: saved.Input}
		t.turns = append(t.turns, turn)
		t.byKey[turn.key] = turn
		if id != "" {
			t.marks[turn.mark] = true
		}
	}
	for _, mark := range s.Marks {
		t.marks[turnMark{mark.ID, mark.Call}] = true
	}
	return t
}

func setOf(keys []rollout.Key) map[rollout.Key]bool {
	set := make(map[rollout.Key]bool, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return set
}

func (t *Tally) save() savedTally {
	saved := savedTally{
		Model: t.model, Tier: t.Tier, Effort: t.Effort, Own: t.Own, Background: t.Background,
		OwnCalls: withoutUSD(t.OwnCost), BackgroundCalls: withoutUSD(t.BackgroundCost), Steps: t.steps, Turns: t.turnCount,
		TimedOutWaits: t.TimedOutWaits, FailedTurns: t.FailedTurns, RefusedSpawns: t.RefusedSpawns,
		LastTurn: t.lastTurn, Projects: t.projects, Open: t.open, Answered: t.answered,
		Active: t.active.save(), Waits: t.waits.save(), Approvals: t.approvals.save(),
		Unreconciled: t.unreconciled.save(), Unended: t.unended.save(),
		FailedCalls: t.failures.calls, FailedProcesses: t.failures.processes, Longest: t.failures.longest.save(),
	}
	for _, streak := range t.failures.streaks {
		saved.Streaks = append(saved.Streaks, streak.save())
	}
	return saved
}

func withoutUSD(cost Cost) Cost {
	cost.USD = 0
	return cost
}

func (s *savedTally) restore() Tally {
	t := Tally{
		model: s.Model, Tier: s.Tier, Effort: s.Effort, Own: s.Own, Background: s.Background,
		OwnCost: s.OwnCalls, BackgroundCost: s.BackgroundCalls, steps: s.Steps, turnCount: s.Turns,
		TimedOutWaits: s.TimedOutWaits, FailedTurns: s.FailedTurns, RefusedSpawns: s.RefusedSpawns,
		lastTurn: s.LastTurn, projects: s.Projects, open: s.Open, answered: s.Answered,
		active: s.Active.restore(), waits: s.Waits.restore(), approvals: s.Approvals.restore(),
		unreconciled: s.Unreconciled.restore(), unended: s.Unended.restore(),
		failures: failures{calls: s.FailedCalls, processes: s.FailedProcesses, streaks: map[string]Streak{}, longest: s.Longest.restore()},
	}
	for _, streak := range s.Streaks {
		t.failures.streaks[streak.Tool] = streak.restore()
	}
	return t
}

func (p periods) save() (saved savedPeriods) {
	for _, each := range p {
		saved = append(saved, [2]event.Time{fromTime(each.start), fromTime(each.end)})
	}
	return saved
}

func (s savedPeriods) restore() (p periods) {
	for _, each := range s {
		p = append(p, period{toTime(each[0]), toTime(each[1])})
	}
	return p
}

func (s Streak) save() savedStreak { return savedStreak{s.Tool, s.Length, s.turn, fromTime(s.end)} }

func (s savedStreak) restore() Streak { return Streak{s.Tool, s.Length, s.Turn, toTime(s.End)} }

// fromTime is the inverse of toTime.
func fromTime(t time.Time) event.Time {
	if t.IsZero() {
		return 0
	}
	return event.Time(t.UnixNano())
}

// MarshalBinary gives the bytes of its span, and then its ID.
func (k TurnKey) MarshalBinary() ([]byte, error) { return append(k.span[:], k.id...), nil }

// UnmarshalBinary is the inverse of MarshalBinary.
func (k *TurnKey) UnmarshalBinary(data []byte) error {
	spanBytes := copy(k.span[:], data)
	k.id = string(data[spanBytes:])
	return nil
}

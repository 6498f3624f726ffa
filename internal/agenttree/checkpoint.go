package agenttree

import (
	"maps"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// The types of this file are a stored format: the history's index keeps them as CBOR, by the names of their fields.
// savedTurn is kept as an array, by the order of its fields. A change to any of them takes a new version of the index.
// That is why their names differ from those of the fields that they save.

// Checkpoint is the state of a Builder that has had only transcripts. It needs nothing of the linker, which learns from
// the transcripts again at each Update. It leaves out the costs of the folded steps, as the index has no prices.
// Its size follows the number of turns, and eight bytes for each call.
type Checkpoint struct {
	Threads []savedThread
}

// savedThread is a transcript and its draft. It leaves out which turns are the thread's own, as each Update works that out.
type savedThread struct {
	Thread                          rollout.Thread
	Begun, Damaged                  bool
	Unreadable, Cut, Calls, Amended []rollout.Key
	Turns                           []savedTurn
	// Marks has the fingerprints that restore cannot get from the IDs of Turns.
	Marks []savedMark

	Folded      event.Time
	FoldedTurns int
	Earlier     savedTally
}

// savedTurn is a transcriptTurn. Call is that of its fingerprint.
type savedTurn struct {
	_     struct{} `cbor:",toarray"`
	Turn  rollout.Turn
	Key   TurnKey
	Call  rollout.Key
	Input int64
}

// savedMark is a fingerprint.
type savedMark struct {
	ID   event.TurnID
	Call rollout.Key
}

// savedTally is a Tally. OwnCalls and BackgroundCalls are its costs with no dollars, which leaves the counts of calls.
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

// savedPeriods has the start and the end of each period.
type savedPeriods [][2]event.Time

type savedStreak struct {
	Tool   string
	Length int
	Turn   TurnKey
	End    event.Time
}

// Checkpoint returns the Builder's state. The result shares the Builder's memory, and is valid only until the Builder is used again.
func (b *Builder) Checkpoint() Checkpoint {
	var saved Checkpoint
	for id, t := range b.transcripts {
		thread := t.save()
		d := b.drafts[id]
		thread.Folded = fromTime(d.foldedUntil)
		thread.FoldedTurns = d.foldedTurns
		thread.Earlier = d.folded.save()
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
			folded:      thread.Earlier.restore(),
			foldedUntil: toTime(thread.Folded),
			foldedTurns: thread.FoldedTurns,
		}
	}
}

func (t *transcript) save() savedThread {
	saved := savedThread{
		Thread:     t.Thread,
		Begun:      t.hasFirstLines,
		Damaged:    t.damaged,
		Unreadable: slices.Collect(maps.Keys(t.unreadableFiles)),
		Cut:        slices.Collect(maps.Keys(t.cutFiles)),
		Calls:      slices.Collect(maps.Keys(t.seenCalls)),
		Amended:    slices.Collect(maps.Keys(t.amendedCalls)),
	}
	for _, turn := range t.turns {
		saved.Turns = append(saved.Turns, savedTurn{
			Turn:  turn.Turn,
			Key:   turn.key,
			Call:  turn.fingerprint.call,
			Input: turn.inputTokens,
		})
	}
	for f := range t.fingerprints {
		isSavedWithTurn := f.id != "" && t.turnWithID(f.id) != nil
		if !isSavedWithTurn {
			saved.Marks = append(saved.Marks, savedMark{ID: f.id, Call: f.call})
		}
	}
	return saved
}

func (s *savedThread) restore() *transcript {
	t := &transcript{
		Thread:          s.Thread,
		hasFirstLines:   s.Begun,
		damaged:         s.Damaged,
		unreadableFiles: setOf(s.Unreadable),
		cutFiles:        setOf(s.Cut),
		seenCalls:       setOf(s.Calls),
		amendedCalls:    setOf(s.Amended),
		turnsByKey:      make(map[TurnKey]*transcriptTurn, len(s.Turns)),
		fingerprints:    make(map[fingerprint]bool, len(s.Turns)),
	}
	for i := range s.Turns {
		turn := s.Turns[i].restore()
		t.turns = append(t.turns, turn)
		t.turnsByKey[turn.key] = turn
		if turn.fingerprint.id != "" {
			t.fingerprints[turn.fingerprint] = true
		}
	}
	for _, mark := range s.Marks {
		t.fingerprints[fingerprint{id: mark.ID, call: mark.Call}] = true
	}
	return t
}

func (s *savedTurn) restore() *transcriptTurn {
	return &transcriptTurn{
		Turn:        s.Turn,
		key:         s.Key,
		fingerprint: fingerprint{id: event.TurnID(s.Key.id), call: s.Call},
		inputTokens: s.Input,
	}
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
		Model:           t.lastModel,
		Tier:            t.Tier,
		Effort:          t.Effort,
		Own:             t.Own,
		Background:      t.Background,
		OwnCalls:        withoutUSD(t.OwnCost),
		BackgroundCalls: withoutUSD(t.BackgroundCost),
		Steps:           t.stepCount,
		Turns:           t.turnCount,
		TimedOutWaits:   t.TimedOutWaits,
		FailedTurns:     t.FailedTurns,
		RefusedSpawns:   t.RefusedSpawns,
		LastTurn:        t.lastTurn,
		Projects:        t.projects,
		Open:            t.lastTurnIsOpen,
		Answered:        t.modelHasAnswered,
		Active:          t.active.save(),
		Waits:           t.waits.save(),
		Approvals:       t.approvals.save(),
		Unreconciled:    t.unreconciled.save(),
		Unended:         t.unended.save(),
		FailedCalls:     t.failures.calls,
		FailedProcesses: t.failures.processes,
		Longest:         t.failures.longestEnded.save(),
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
		lastModel:        s.Model,
		Tier:             s.Tier,
		Effort:           s.Effort,
		Own:              s.Own,
		Background:       s.Background,
		OwnCost:          s.OwnCalls,
		BackgroundCost:   s.BackgroundCalls,
		stepCount:        s.Steps,
		turnCount:        s.Turns,
		TimedOutWaits:    s.TimedOutWaits,
		FailedTurns:      s.FailedTurns,
		RefusedSpawns:    s.RefusedSpawns,
		lastTurn:         s.LastTurn,
		projects:         s.Projects,
		lastTurnIsOpen:   s.Open,
		modelHasAnswered: s.Answered,
		active:           s.Active.restore(),
		waits:            s.Waits.restore(),
		approvals:        s.Approvals.restore(),
		unreconciled:     s.Unreconciled.restore(),
		unended:          s.Unended.restore(),
		failures: failures{
			calls:        s.FailedCalls,
			processes:    s.FailedProcesses,
			streaks:      map[string]Streak{},
			longestEnded: s.Longest.restore(),
		},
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
		p = append(p, period{start: toTime(each[0]), end: toTime(each[1])})
	}
	return p
}

func (s Streak) save() savedStreak {
	return savedStreak{Tool: s.Tool, Length: s.Length, Turn: s.turn, End: fromTime(s.end)}
}

func (s savedStreak) restore() Streak {
	return Streak{Tool: s.Tool, Length: s.Length, turn: s.Turn, end: toTime(s.End)}
}

// MarshalBinary gives the stored form of a key: the bytes of its span, and then its ID.
func (k TurnKey) MarshalBinary() ([]byte, error) { return append(k.span[:], k.id...), nil }

// UnmarshalBinary is the inverse of MarshalBinary.
func (k *TurnKey) UnmarshalBinary(data []byte) error {
	spanBytes := copy(k.span[:], data)
	k.id = string(data[spanBytes:])
	return nil
}

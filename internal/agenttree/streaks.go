package agenttree

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// This file counts an agent's failed tool calls, and tells when the agent is stuck.

const (
	// StuckAfter is the length of a Streak from which an agent counts as stuck, until the tool succeeds.
	StuckAfter = 5
	// stuckForGoodAfter is the length from which the agent stays stuck even after a success. Healthy real sessions recover from four.
	stuckForGoodAfter = 10
)

// Streak is the failures of one tool in one turn, with no success of that tool between them.
// Calls that ran side by side count as one, since the model made them before it knew of any failure.
type Streak struct {
	Tool   string
	Length int
	turn   TurnKey
	// end is the latest end among the failed calls.
	end time.Time
}

// Turn returns the key of the turn that the failures were in.
func (s Streak) Turn() TurnKey { return s.turn }

// outranks reports whether the streak is the longer one. The tool's name decides among equals, so that the order of a map does not.
func (s Streak) outranks(other Streak) bool {
	if s.Length != other.Length {
		return s.Length > other.Length
	}
	return s.Tool < other.Tool
}

// failures is what an agent's failed tool calls add up to.
type failures struct {
	// calls counts the failed calls, but for refused spawns.
	calls int
	// processes has the commands that failed after they were left running.
	processes map[int64]bool
	// streaks has the streaks that no success has ended, by tool. They are all in the turn of the latest call.
	streaks map[string]Streak
	// longestEnded is the longest of the streaks that are over and that left the agent stuck.
	longestEnded Streak
}

func (f failures) clone() failures {
	f.processes = cloneMap(f.processes)
	f.streaks = cloneMap(f.streaks)
	return f
}

// add takes an agent's tool calls in order.
func (f *failures) add(call *Step) {
	failed := call.isFailedCall()
	if failed {
		f.calls++
	}
	// A later command with the same number of process replaces an earlier one.
	delete(f.processes, call.Process)
	if failed && call.Process != 0 {
		f.processes[call.Process] = true
	}

	for tool, streak := range f.streaks {
		if streak.turn != call.Turn() {
			f.endStreak(tool, StuckAfter)
		}
	}
	switch {
	case call.Cause.Type == event.ToolAborted, call.isPoll() && !failed:
		// Neither an aborted call nor a poll that went well says whether the agent is making progress.
	case failed:
		f.extendStreak(call)
	default:
		f.endStreak(call.Name, stuckForGoodAfter)
	}
}

// isFailedCall reports whether a tool call counts among FailedCalls.
func (s *Step) isFailedCall() bool {
	isRefusedSpawn := s.SpawnStatus == spawnFailed
	// A spawn that made its child has succeeded, even if an interrupt took its result.
	madeChild := s.ChildID != ""
	return s.hasCause() && !isRefusedSpawn && !madeChild
}

func (f *failures) extendStreak(call *Step) {
	streak := f.streaks[call.Name]
	ranBesideLastFailure := call.Start.Before(streak.end)
	if !ranBesideLastFailure {
		streak.Length++
	}
	streak.Tool = call.Name
	streak.turn = call.Turn()
	streak.end = latest(streak.end, call.End)
	f.streaks[call.Name] = streak
}

// endStreak ends a tool's streak. The streak leaves the agent stuck if it has at least stuckLength failures.
func (f *failures) endStreak(tool string, stuckLength int) {
	streak := f.streaks[tool]
	delete(f.streaks, tool)
	if streak.Length >= stuckLength && streak.outranks(f.longestEnded) {
		f.longestEnded = streak
	}
}

// FailedCalls counts the tool calls that failed, were denied or were interrupted. A refused spawn is counted apart.
func (t *Tally) FailedCalls() int { return t.failures.calls }

// Stuck returns the longest Streak that is a problem, and whether there is one.
func (t *Tally) Stuck() (Streak, bool) {
	longest := t.failures.longestEnded
	for _, streak := range t.failures.streaks {
		if streak.outranks(longest) {
			longest = streak
		}
	}
	return longest, longest.Length >= StuckAfter
}

// Failing returns the longest Streak that still goes on in the agent's last turn, or the zero Streak.
func (t *Tally) Failing() (longest Streak) {
	for _, streak := range t.failures.streaks {
		if streak.outranks(longest) && streak.turn == t.lastTurn {
			longest = streak
		}
	}
	return longest
}

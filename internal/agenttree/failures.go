package agenttree

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// Codex can report one failure on two calls, and each source does so in its own way.
// This file leaves each on the call that failed, so that every source gives the same count.

// placeFailures takes an agent's steps in order. earlier is the tally of those before them.
func placeFailures(steps []Step, earlier *Tally) {
	clearFailedScripts(steps)
	moveLateFailures(steps, earlier)
}

// clearFailedScripts takes the failure off a script that only passes on that of one of its calls.
// An agent's own timestamps tell which those are, as a log does not name the script.
func clearFailedScripts(steps []Step) {
	for i := range steps {
		script := &steps[i]
		if !event.IsScript(script.Name) || script.Cause.Type == "" {
			continue
		}
		for j := i + 1; j < len(steps) && !steps[j].Start.After(script.End); j++ {
			if steps[j].Scripted && passesOn(script.Cause, steps[j].Cause) {
				script.Cause = event.Cause{}
				break
			}
		}
	}
}

// passesOn knows that a call which cannot be made throws, whereas a command's exit code is only printed.
func passesOn(script, call event.Cause) bool {
	if script.Type == event.NonzeroExit || call.Type == event.NonzeroExit {
		return script == call
	}
	return call.Type != ""
}

// moveLateFailures gives a command the exit code that Codex reported on a later poll of it.
// The poll keeps the failure only if the command is not known.
func moveLateFailures(steps []Step, earlier *Tally) {
	commands := map[int64]*Step{}
	// Older collectors removed the number of the process from a poll, so that only its exit code leads to a command.
	unpolled := map[event.Cause]int{}
	for i := range steps {
		step := &steps[i]
		if step.Process != 0 {
			commands[step.Process] = step
			unpolled[step.Cause]++
		}
		if !step.isPoll() || step.Cause.Type != event.NonzeroExit {
			continue
		}
		switch command := commands[step.Polled]; {
		case command != nil:
			command.Cause = step.Cause
		case earlier.failures.processes[step.Polled]:
		case step.Polled == 0 && unpolled[step.Cause] > 0:
			unpolled[step.Cause]--
		default:
			continue
		}
		step.Cause = event.Cause{}
	}
}

func (s *Step) isPoll() bool { return s.Polled != 0 || s.Name == event.PollToolName }

const (
	// StuckAfter is the length of a Streak from which an agent counts as stuck, until the tool succeeds.
	StuckAfter = 5
	// stuckForGoodAfter is the length from which a later success does not clear it. Healthy real sessions recover from four.
	stuckForGoodAfter = 10
)

// Streak is the failures of one tool in one turn, with no success of that tool between them.
// Calls that ran side by side count as one, since the model made them before it knew of any failure.
type Streak struct {
	Tool   string
	Length int
	turn   TurnKey
	end    time.Time
}

// Turn names the one that the failures were in.
func (s Streak) Turn() TurnKey { return s.turn }

// failures is what an agent's failed tool calls add up to.
type failures struct {
	// calls leaves out refused spawns.
	calls int
	// processes has the commands that failed after they were left running.
	processes map[int64]bool
	// streaks has those that no success has ended, by tool. They are all in the turn of the latest call.
	streaks map[string]Streak
	// longest is the longest of those that are over and that left the agent stuck.
	longest Streak
}

func (f failures) clone() failures {
	f.processes = cloneMap(f.processes)
	f.streaks = cloneMap(f.streaks)
	return f
}

// add takes an agent's tool calls in order.
func (f *failures) add(call *Step) {
	// A spawn that made its child has succeeded, even if an interrupt took its result.
	failed := call.Cause.Type != "" && call.SpawnStatus != string(stamp.Failed) && call.ChildID == ""
	if failed {
		f.calls++
	}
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
		// Neither says whether the agent gets on.
	case failed:
		f.extendStreak(call)
	default:
		f.endStreak(call.Name, stuckForGoodAfter)
	}
}

func (f *failures) extendStreak(call *Step) {
	streak := f.streaks[call.Name]
	if !call.Start.Before(streak.end) {
		streak.Length++
	}
	streak.Tool = call.Name
	streak.turn = call.Turn()
	streak.end = latest(streak.end, call.End)
	f.streaks[call.Name] = streak
}

// endStreak remembers a tool's streak if it has the least length.
func (f *failures) endStreak(tool string, least int) {
	streak := f.streaks[tool]
	delete(f.streaks, tool)
	if streak.Length >= least && streak.outranks(f.longest) {
		f.longest = streak
	}
}

// outranks goes by the tool's name among equals, so that the order of a map does not decide.
func (s Streak) outranks(other Streak) bool {
	return s.Length > other.Length || (s.Length == other.Length && s.Tool < other.Tool)
}

// FailedCalls counts the tool calls that failed, were denied or were interrupted. A refused spawn is counted apart.
func (t *Tally) FailedCalls() int { return t.failures.calls }

// Stuck returns the longest Streak that is a problem, and whether there is one.
func (t *Tally) Stuck() (Streak, bool) {
	longest := t.failures.longest
	for _, streak := range t.failures.streaks {
		if streak.outranks(longest) {
			longest = streak
		}
	}
	return longest, longest.Length >= StuckAfter
}

// Failing returns the longest Streak that still goes on in the agent's last turn, or the zero one.
func (t *Tally) Failing() (longest Streak) {
	for _, streak := range t.failures.streaks {
		if streak.outranks(longest) && streak.turn == t.lastTurn {
			longest = streak
		}
	}
	return longest
}

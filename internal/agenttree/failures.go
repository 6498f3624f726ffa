package agenttree

import "github.com/spawnlink/otelcol-codex/internal/codex/event"

// Codex can report one failure on two calls, and each source does so in its own way.
// This file leaves each failure on the call that failed, so that every source gives the same count.

// placeFailures takes an agent's steps in order, and the tally of the folded steps before them.
func placeFailures(steps []Step, folded *Tally) {
	clearFailedScripts(steps)
	moveFailuresOffPolls(steps, folded)
}

// clearFailedScripts takes the failure off a script that only passes on the failure of one of its calls.
// A log does not name the script that made a call, so the agent's own timestamps tell which calls are the script's.
func clearFailedScripts(steps []Step) {
	for i := range steps {
		script := &steps[i]
		isFailedScript := event.IsScript(script.Name) && script.hasCause()
		if isFailedScript && passesOnFailure(script, steps[i+1:]) {
			script.Cause = event.Cause{}
		}
	}
}

// passesOnFailure reports whether a call that began while a script ran explains the script's failure.
func passesOnFailure(script *Step, laterSteps []Step) bool {
	for i := range laterSteps {
		call := &laterSteps[i]
		if call.Start.After(script.End) {
			break
		}
		if call.Scripted && explains(call.Cause, script.Cause) {
			return true
		}
	}
	return false
}

// explains reports whether a call's cause accounts for its script's. A call that cannot be made throws, and so fails the script
// in any way. A command's exit code is only printed, so it accounts for nothing but the same exit code.
func explains(ofCall, ofScript event.Cause) bool {
	if ofScript.Type == event.NonzeroExit || ofCall.Type == event.NonzeroExit {
		return ofScript == ofCall
	}
	return ofCall.Type != ""
}

// moveFailuresOffPolls gives a command the exit code that Codex reported on a later poll of the command.
// The poll keeps the failure only if the command is not known.
func moveFailuresOffPolls(steps []Step, folded *Tally) {
	commandsByProcess := map[int64]*Step{}
	// Older collectors removed the number of the process from a poll, so that only its exit code leads to a command.
	unclaimedByCause := map[event.Cause]int{}
	for i := range steps {
		step := &steps[i]
		if step.Process != 0 {
			commandsByProcess[step.Process] = step
			unclaimedByCause[step.Cause]++
		}
		isFailedPoll := step.isPoll() && step.Cause.Type == event.NonzeroExit
		if !isFailedPoll {
			continue
		}
		command := commandsByProcess[step.Polled]
		switch {
		case command != nil:
			command.Cause = step.Cause
		case folded.failures.processes[step.Polled]:
			// The command is folded, and its failure is counted already.
		case step.Polled == 0 && unclaimedByCause[step.Cause] > 0:
			unclaimedByCause[step.Cause]--
		default:
			continue
		}
		step.Cause = event.Cause{}
	}
}

// isPoll reports whether the step asked for more output of a command that was left running.
func (s *Step) isPoll() bool { return s.Polled != 0 || s.Name == event.PollToolName }

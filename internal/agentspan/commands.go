package agentspan

import "github.com/spawnlink/otelcol-codex/internal/codex/event"

// Codex reports a slow command as a success once it stops waiting for it, and its exit code
// on a later poll. The command's span waits for that, so that the failure is its own.

// awaitsExit reports whether a command that was left running may still be seen to fail.
func (as *Assembler) awaitsExit(c *call) bool {
	isLeftRunning := c.tool.Process != 0 && c.cause.Type == ""
	s := c.agent.session
	if !isLeftRunning || c.turn.state == emitted || s.state != listening {
		return false
	}
	return !as.hasWaited(s, c.arrived, as.options.ExitWait)
}

// moveLateFailures gives each poll's exit code to the command with the same process. Both are then emitted at once,
// so that a repeated record cannot lose or double the failure. A poll keeps the failure if its command is not among the calls.
func moveLateFailures(calls []readyCall) {
	byProcess := map[int64][]*call{}
	for _, c := range calls {
		if c.tool.Process != 0 {
			byProcess[c.tool.Process] = append(byProcess[c.tool.Process], c.call)
		}
	}
	for _, poll := range calls {
		if poll.cause.Type != event.NonzeroExit {
			continue
		}
		// Codex can use a process's number again, so the latest command before the poll is the one.
		if command := lastEndedBy(byProcess[poll.tool.Polled], poll.End); command != nil {
			command.cause = poll.cause
			poll.cause = event.Cause{}
		}
	}
}

// lastEndedBy returns the last of some calls that had ended by a time, or nil.
func lastEndedBy(calls []*call, at event.Time) (last *call) {
	for _, c := range calls {
		if c.End <= at && (last == nil || c.End > last.End) {
			last = c
		}
	}
	return last
}

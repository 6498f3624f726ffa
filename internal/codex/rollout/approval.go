package rollout

import (
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// A transcript has no record of a request for approval. It has when a call and its
// output were written, and how long the command itself ran. The rest was a wait.

const (
	// escalation is how a call asks to run outside the sandbox.
	escalation = "require_escalated"
	// leastEscalatedWait is more than it takes to start a command.
	leastEscalatedWait = time.Second
	// leastOtherWait is for a call that may have needed no approval. On a busy machine, those take up to 5 s to start.
	leastOtherWait = 10 * time.Second
	// longestYield is the longest that Codex waits for a command before it leaves it running.
	longestYield = 30 * time.Second

	patchTool      = "apply_patch"
	localShellTool = "local_shell"
)

func isCommand(tool string) bool {
	return slices.Contains([]string{event.CommandToolName, "shell", "shell_command", localShellTool}, tool)
}

// approvalWait returns when a call that has just ended waited for a decision, or the zero Interval.
func (r *Reader) approvalWait(call *PendingCall, output codex.Header) event.Interval {
	// Outputs are written in the order of their calls, so the time before the last one may have been another call's.
	unexplained := event.Interval{Start: max(call.Start, r.Calls.Busy), End: call.End}
	switch {
	case call.Cause.Type == event.Denied:
		return r.waitWithin(unexplained, 0, true)
	case call.Tool.Name == patchTool:
		return r.waitWithin(unexplained, output.Ran, false)
	case isCommand(call.Tool.Name) && output.Timed:
		return r.waitWithin(unexplained, output.Ran, call.Escalated)
	case call.Tool.Name == event.CommandToolName:
		return r.waitWithin(unexplained, longestYield, call.Escalated)
	}
	return event.Interval{}
}

// waitWithin takes a call's running time off the end of an interval. What is left is a wait if it is long enough to be nothing else.
func (r *Reader) waitWithin(during event.Interval, ran time.Duration, asked bool) event.Interval {
	least := leastOtherWait
	if asked {
		least = leastEscalatedWait
	}
	wait := during.End.Local().Sub(during.Start.Local()) - max(0, ran)
	if r.Calls.NeverAsks || during.Start == 0 || wait < least {
		return event.Interval{}
	}
	return event.Interval{Start: during.Start, End: during.Start + event.Time(wait)}
}

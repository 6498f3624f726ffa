package rollout

import (
	"regexp"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// A transcript has no record of a request for approval. It has when a call and its
// output were written, and how long the command itself ran. The rest was a wait.

const (
	// leastEscalatedWait is more than it takes to start a command.
	leastEscalatedWait = time.Second
	// leastOtherWait is for a call that may have needed no approval. On a busy machine, those take up to 5 s to start.
	leastOtherWait = 10 * time.Second
	// slowCommand is a running time within which a laptop may well have gone to sleep.
	slowCommand = 2 * time.Second
	// longestYield is the longest that Codex waits for a command before it leaves it running.
	longestYield = 30 * time.Second

	patchTool      = "apply_patch"
	localShellTool = "local_shell"
)

// Policy is a turn's approval_policy, where that is one word.
type Policy string

const (
	neverAsks Policy = "never"
	// asksOnRequest asks about few calls that do not request it, such as `rm -f`.
	asksOnRequest Policy = "on-request"
)

// escalation is how a call asks for more than the sandbox allows, in arguments or a script that are still escaped as JSON.
var escalation = regexp.MustCompile(`_permissions[\\"']*\s*:\s*(?:true|[\\"']+(?:require_escalated|with_additional_permissions))`)

func isCommand(tool string) bool {
	return slices.Contains([]string{event.CommandToolName, "shell", "shell_command", localShellTool}, tool)
}

// asksUser reports a tool that does nothing but put a question and wait for the answer, whatever the policy.
func asksUser(tool string) bool {
	return slices.Contains([]string{"request_permissions", "request_user_input", "request_plugin_install", "tool_suggest"}, tool)
}

// noteWaits gives a call that has just ended the parts of its time in which it did not run.
func (r *Reader) noteWaits(call *PendingCall, output codex.Header) {
	call.Approval = r.approvalWait(call, output)
	if call.Approval.Start != 0 {
		call.Queued = between(call.Start, call.Approval.Start)
		r.Calls.Decided = call.Approval.End
		return
	}
	if output.Timed {
		notRunning := max(0, between(call.Start, call.End)-max(0, output.Ran))
		call.Queued = min(notRunning, between(call.Start, r.Calls.Busy))
		return
	}
	// Nothing says how long it ran, but it has not worked through another call's wait for approval.
	call.Queued = between(call.Start, min(call.End, r.Calls.Decided))
}

// between is 0 if the end is the earlier.
func between(start, end event.Time) time.Duration { return time.Duration(end - min(start, end)) }

// approvalWait returns when a call that has just ended waited for a decision, or the zero Interval.
func (r *Reader) approvalWait(call *PendingCall, output codex.Header) event.Interval {
	// Outputs are written in the order of their calls, so the time before the last one may have been another call's.
	unexplained := event.Interval{Start: max(call.Start, r.Calls.Busy), End: call.End}
	switch {
	case asksUser(call.Tool.Name) && unexplained.Start != 0 && between(unexplained.Start, unexplained.End) >= leastEscalatedWait:
		return unexplained
	case call.Cause.Type == event.Denied:
		return r.waitWithin(unexplained, 0, true)
	case call.Tool.Name == patchTool:
		return r.waitWithin(unexplained, output.Ran, false)
	case isCommand(call.Tool.Name) && output.Timed:
		return r.waitBeforeRun(unexplained, output.Ran, call.Escalated)
	case call.Tool.Name == event.CommandToolName:
		return r.waitWithin(unexplained, longestYield, call.Escalated)
	}
	return event.Interval{}
}

// waitBeforeRun is waitWithin for a command whose running time is known. Codex's timer stops while a laptop sleeps,
// and its timestamps do not. For a slow command that nothing is likely to have asked about, sleep is the better guess.
func (r *Reader) waitBeforeRun(during event.Interval, ran time.Duration, asked bool) event.Interval {
	if !asked && r.Calls.Policy == asksOnRequest && ran >= slowCommand {
		return event.Interval{}
	}
	return r.waitWithin(during, ran, asked)
}

// waitWithin takes a call's running time off the end of an interval. What is left is a wait if it is long enough to be nothing else.
func (r *Reader) waitWithin(during event.Interval, ran time.Duration, asked bool) event.Interval {
	least := leastOtherWait
	if asked {
		least = leastEscalatedWait
	}
	wait := between(during.Start, during.End) - max(0, ran)
	if r.Calls.Policy == neverAsks || during.Start == 0 || wait < least {
		return event.Interval{}
	}
	return event.Interval{Start: during.Start, End: during.Start + event.Time(wait)}
}

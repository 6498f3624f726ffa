package rollout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file reads what the model asked for and was told. items.go reads Codex's own records of the same calls.

const (
	// maxPending bounds the calls that wait for their output. Past it, the oldest is given up.
	maxPending = 256
	// maxRunning is as many processes as Codex keeps for a thread.
	maxRunning = 64
)

// PendingCall is a call that has no output yet.
type PendingCall struct {
	ToolCall
	// Escalated means that it asked to run outside the sandbox.
	Escalated bool `json:"escalated,omitzero"`
}

// CallState is what it takes to tell how calls ended, and how long they waited.
type CallState struct {
	// Running are the commands that Codex has stopped waiting for, and whose end has not been read.
	Running []ToolCall
	// Busy is when a call or an output was last written.
	Busy event.Time
	// Decided is when the latest wait for approval ended.
	Decided event.Time
	// Policy says which of the turn's calls can wait for approval.
	Policy Policy
	// ScriptsHaveItems means that Codex records the commands within scripts, as it does not in legacy files.
	ScriptsHaveItems bool
	// Recorded counts the calls that only Codex's own records show.
	Recorded int64
}

// newCall is for a call that the model made.
func (r *Reader) newCall(tool event.Tool) ToolCall {
	r.Serial++
	return ToolCall{Key: keyOf(string(tool.Call), r.Usage.Total, r.Serial), Interval: event.Instant(r.Now), Tool: tool}
}

func (r *Reader) readCall(l line) {
	r.noteAnswer(l)
	namespace := name[string](l.getRare("namespace"))
	tool := codex.CalledTool(namespace, name[string](l.get("payload.name")), name[lineage.CallID](l.get("payload.call_id")))
	switch tool.Name {
	case event.PollToolName:
		tool.Polled = codex.PolledProcess(l.get("payload.arguments").Str)
	case event.ScriptToolName:
		tool.Polled = polledInScript(string(l))
	}
	r.addPending(PendingCall{ToolCall: r.newCall(tool), Escalated: escalation.MatchString(string(l))})
}

// readLocalShell reads the command of an early model, which has a record of its own kind.
func (r *Reader) readLocalShell(l line) {
	r.noteAnswer(l)
	tool := codex.CalledTool("", localShellTool, name[lineage.CallID](l.get("payload.call_id")))
	r.addPending(PendingCall{ToolCall: r.recordedCall(tool)})
}

func (r *Reader) addPending(call PendingCall) {
	r.Pending = appendBounded(r.Pending, call, maxPending)
	r.Turn.Asking = 0
	r.Calls.Busy = r.Now
}

// appendBounded drops the oldest to make room.
func appendBounded[T any](list []T, more T, limit int) []T {
	return append(list[max(0, len(list)+1-limit):], more)
}

// pending returns the index of the oldest call with the ID, or -1.
func (r *Reader) pending(id lineage.CallID) int {
	return slices.IndexFunc(r.Pending, func(call PendingCall) bool { return call.Tool.Call == id })
}

func (r *Reader) takePending(i int) PendingCall {
	call := r.Pending[i]
	call.End = max(call.Start, r.Now)
	r.Pending = slices.Delete(r.Pending, i, i+1)
	return call
}

func (r *Reader) readOutput(l line) {
	r.touch(l)
	if i := r.pending(name[lineage.CallID](l.get("payload.call_id"))); i >= 0 {
		// Most of a transcript is what tools printed, of which only the header is of use.
		opening := l.cut(cmp.Or(codex.HeaderEnd(string(l)), openingBytes))
		output := firstText(opening.get("payload.output"))
		if codex.NeedsWhole(output) {
			output = firstText(l.get("payload.output"))
		}
		r.endCall(r.takePending(i), output, l)
	}
	r.Calls.Busy = r.Now
	if !r.Usage.Answering {
		r.Usage.Asked = r.Now
	}
	if len(r.Pending) == 0 && r.Turn.Outcome == "" {
		r.Turn.Asking = r.Now
	}
}

// firstText takes a text, or a list of parts.
func firstText(output gjson.Result) string {
	if output.IsArray() {
		return output.Get("0.text").Str
	}
	return output.Str
}

// endCall takes the start of a call's output, and the line that has all of it.
func (r *Reader) endCall(call PendingCall, output string, l line) {
	result, _ := codex.ReadOutput(call.Tool, output)
	isScriptWithoutItems := event.IsScript(call.Tool.Name) && !r.Calls.ScriptsHaveItems
	if isScriptWithoutItems && result.Cause.Type == "" && strings.Contains(string(l), "chunk_id") {
		result.Header = printedResult(l.get("payload.output"))
		result.Cause = exitCause(result.ExitCode)
	}
	// An item can only say that a call failed, where its output says why.
	outputSaysWhy := call.Cause.Type == event.ToolFailed && result.Cause.Type != ""
	if call.Cause.Type == "" || outputSaysWhy {
		call.Cause = result.Cause
	}
	call.Child = result.Child
	call.ChildTraits.Name = cmp.Or(call.ChildTraits.Name, strings.Clone(result.ChildName))
	call.TimedOut = result.TimedOut
	call.OutputBytes = l.sizeOf("output")
	r.noteWaits(&call, result.Header)
	if result.Process != 0 && call.Tool.Polled == 0 {
		call.Tool.Process = result.Process
		r.Calls.Running = appendBounded(r.Calls.Running, call.ToolCall, maxRunning)
	}
	if result.Exited && call.Tool.Polled != 0 {
		wasPolled := func(command ToolCall) bool { return command.Tool.Process == call.Tool.Polled }
		r.Calls.Running = slices.DeleteFunc(r.Calls.Running, wasPolled)
	}
	r.toolCalls = append(r.toolCalls, call.ToolCall)
}

func exitCause(code int64) event.Cause {
	if code == 0 {
		return event.Cause{}
	}
	return event.Cause{Type: event.NonzeroExit, ExitCode: code}
}

// abandonCalls ends those that have no output when their turn is over.
func (r *Reader) abandonCalls() {
	for _, call := range r.Pending {
		call.End = max(call.Start, r.Turn.End)
		if call.Cause.Type != event.Denied {
			call.Cause = event.Cause{Type: event.ToolAborted}
		}
		r.noteWaits(&call, codex.Header{})
		r.toolCalls = append(r.toolCalls, call.ToolCall)
		r.changed = true
	}
	r.Pending = nil
}

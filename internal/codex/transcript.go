package codex

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file reads the words that transcripts have in common with telemetry.

// ToolOutput is what a tool's output says, with no content.
type ToolOutput struct {
	Header
	Cause event.Cause
	// Child is the agent that a spawn made, and ChildName what Codex calls it.
	Child     lineage.AgentID
	ChildName string
	TimedOut  bool
}

// ReadOutput is for a transcript, where nothing else says whether a call succeeded. The body is the output less its header.
func ReadOutput(tool event.Tool, output string) (read ToolOutput, body string) {
	read.Header, body = CutHeader(output)
	if strings.HasPrefix(output, wrappedLead) {
		read.Header, body = unwrap(output)
	}
	switch {
	case isAbort(output):
		read.Header = Header{} // its time is that of the whole call, with any wait for approval
		read.Cause.Type = event.ToolAborted
	case tool.Kind == event.SpawnTool:
		read.readSpawn(output)
	case read.ExitCode != 0:
		read.Cause = event.Cause{Type: event.NonzeroExit, ExitCode: read.ExitCode}
	case isFailure(output) && isDenial(output):
		read.Cause.Type = event.Denied
	case isFailure(output):
		read.Cause.Type = event.ToolFailed
	case tool.Kind == event.WaitTool:
		read.TimedOut = parseAnswer(output).TimedOut
	}
	return read, body
}

// NeedsWhole reports whether the start of an output is too little for ReadOutput,
// because Codex has put a command or an output of any length before the verdict.
func NeedsWhole(start string) bool {
	if strings.HasPrefix(start, commandLead) {
		return !strings.Contains(start, "\nOutput:")
	}
	return hasAnyPrefix(start, wrappedLead, "exec_command failed")
}

func (o *ToolOutput) readSpawn(output string) {
	switch {
	case strings.HasPrefix(output, "{"):
		answer := parseAnswer(output)
		o.ChildName = cmp.Or(answer.TaskName, answer.Nickname)
		if isUUID(answer.AgentID) {
			o.Child = lineage.AgentID(answer.AgentID)
		}
	case strings.HasPrefix(output, "You are the newly spawned agent"):
		// A forked child has this in its copy of the call that made it.
	default:
		o.Cause = event.Cause{Type: event.SpawnRefused, Refusal: parseRefusal(output)}
	}
}

// isAbort knows what Codex writes for a call that was interrupted. For a command, the time may come first.
func isAbort(output string) bool {
	if first, rest, _ := strings.Cut(output, "\n"); strings.HasPrefix(first, "Wall time") {
		output = rest
	}
	return output == "aborted" || strings.HasPrefix(output, "aborted by user")
}

// isFailure knows how Codex begins when a script fails, or a call is refused or never runs.
func isFailure(output string) bool {
	return hasAnyPrefix(output,
		"Script failed", "exec_command failed", "write_stdin failed", "apply_patch verification failed",
		"patch rejected", "exec command rejected", "rejected by user", reviewersDenial,
		"failed to parse function arguments", "unsupported call", "unsupported custom tool call",
		"unable to locate image", "unable to read image", "unable to process image",
		"resources/list failed", "resources/read failed", "resources/templates/list failed",
		"Command blocked by PreToolUse hook", "Tool call blocked by PreToolUse hook",
		"collab tool failed", "invalid agent id", "agent with id ", "live agent path ",
	)
}

const reviewersDenial = "This action was rejected due to unacceptable risk"

// isDenial reports whether a failure is a person's or a reviewer's decision. One by Codex's config is not.
func isDenial(failure string) bool {
	if _, reason, found := strings.Cut(failure, `message: "Rejected(\"`); found {
		failure = reason
	}
	failure = strings.TrimPrefix(failure, "patch rejected: ")
	if strings.HasPrefix(failure, "rejected by user approval settings") {
		return false
	}
	return hasAnyPrefix(failure, "rejected by user", "exec command rejected by user", "patch rejected by user", reviewersDenial)
}

// wrappedLead begins the JSON in which old releases give the result of a command or a patch.
const wrappedLead = `{"output":`

func unwrap(output string) (header Header, body string) {
	code := gjson.Get(output, "metadata.exit_code")
	if !code.Exists() {
		return Header{}, output
	}
	ran := gjson.Get(output, "metadata.duration_seconds")
	header = Header{ExitCode: code.Int(), Exited: true, Ran: time.Duration(ran.Float() * float64(time.Second)), Timed: ran.Exists()}
	return header, gjson.Get(output, "output").Str
}

// ReadPrinted reads the result of a command, if that is what a script has printed.
func ReadPrinted(text string) (header Header, body string, isResult bool) {
	if !strings.HasPrefix(text, "{") || !gjson.Get(text, "chunk_id").Exists() {
		return Header{}, text, false
	}
	code := gjson.Get(text, "exit_code")
	header = Header{ExitCode: code.Int(), Exited: code.Type == gjson.Number, Process: gjson.Get(text, "session_id").Int()}
	return header, gjson.Get(text, "output").Str, true
}

// vagueKinds count where neither a status nor the message says more.
var vagueKinds = map[string]event.ErrorType{
	"http_connection_failed":            event.ConnectionFailed,
	"response_stream_connection_failed": event.ConnectionFailed,
	"response_stream_disconnected":      event.StreamFailed,
}

// TurnCause explains a failed turn from its kind of error, any HTTP status and Codex's message.
func TurnCause(kind string, status int64, message string) event.Cause {
	cause := parseError(message)
	if statusType(status) != "" {
		cause.HTTPStatus = status
	}
	cause.Type = cmp.Or(errorKinds[kind], cause.Type, statusType(cause.HTTPStatus), vagueKinds[kind], event.OtherError)
	return cause
}

package codex

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file reads the words that transcripts have in common with telemetry.

// ToolOutput is what a tool's output says, with no content.
type ToolOutput struct {
	Cause    event.Cause
	Child    lineage.AgentID
	TimedOut bool
}

// failedOutput is how Codex begins when a script fails, or a call is refused or never runs.
var failedOutput = regexp.MustCompile(`\A(?:(?:Script|exec_command|write_stdin|apply_patch verification) failed|(?:patch|exec command) rejected|failed to parse function arguments)`)

// ReadOutput is for a transcript, where nothing else says whether a call succeeded.
func ReadOutput(tool event.Tool, output string) (read ToolOutput) {
	switch {
	case strings.HasPrefix(output, "aborted"):
		read.Cause.Type = event.ToolAborted
	case tool.Kind == event.SpawnTool && !strings.HasPrefix(output, "{"):
		read.Cause = event.Cause{Type: event.SpawnRefused, Refusal: parseRefusal(output)}
	case tool.Kind == event.SpawnTool:
		if child := parseAnswer(output).AgentID; isUUID(child) {
			read.Child = lineage.AgentID(child)
		}
	case tool.Kind == event.WaitTool:
		read.TimedOut = parseAnswer(output).TimedOut
	case failedOutput.MatchString(output):
		read.Cause.Type = event.ToolFailed
	default:
		if code := cmp.Or(parseExitCode(output), wrappedExitCode(output)); code != 0 {
			read.Cause = event.Cause{Type: event.NonzeroExit, ExitCode: code}
		}
	}
	return read
}

// wrappedExitCode reads the output of an old release's shell.
func wrappedExitCode(output string) int64 {
	if !strings.HasPrefix(output, `{"output":`) {
		return 0
	}
	return gjson.Get(output, "metadata.exit_code").Int()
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

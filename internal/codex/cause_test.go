package codex

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/story"
)

// readRawAndRedacted calls read with the fields of a log, as it is and after each of two redactions.
func readRawAndRedacted(t *testing.T, event string, attributes map[string]string, read func(*fields)) {
	t.Helper()
	logs := plog.NewLogs()
	record := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
	record.Attributes().PutStr("event.name", event)
	record.Attributes().PutStr("conversation.id", "agent")
	for name, value := range attributes {
		record.Attributes().PutStr(name, value)
	}
	for range 3 {
		f, ok := logFields(record)
		require.True(t, ok)
		read(&f)
		Redactor{}.Logs(logs)
		text, err := new(plog.JSONMarshaler).MarshalLogs(logs)
		require.NoError(t, err)
		assert.NotContains(t, strings.ToUpper(string(text)), "CANARY")
	}
}

func TestEachErrorLandsOnItsCause(t *testing.T) {
	for want, messages := range map[story.Cause][]string{
		{Type: story.ContextWindowExceeded}: {
			"Codex ran out of room in the model's context window. Start a new thread or clear earlier history before retrying.",
			`{"type":"response.failed","response":{"instructions":"CANARY: mind the quota","error":{"code":"context_length_exceeded"}}}`,
			"context window",
		},
		{Type: story.BudgetExceeded}: {"budget reached", "shared rollout token budget exhausted", "session budget exceeded"},
		{Type: story.QuotaExceeded}: {
			"You’ve hit your usage limit. Try again later.", "Quota exceeded. Check your plan and billing details.",
			"Your workspace is out of credits. Add credits to continue.", "You hit your spend cap set in your workspace.",
			"CANARY has reached its spend limit.", "To use Codex with your ChatGPT plan, upgrade to Plus: https://chatgpt.com/explore/plus.",
		},
		{Type: story.QuotaExceeded, HTTPStatus: 429}: {`{"status": 429, "error": {"type": "usage_limit_reached"}}`},
		{Type: story.RateLimited}:                    {"stream disconnected before completion: Rate limit reached for CANARY. Ask for more quota."},
		{Type: story.RateLimited, HTTPStatus: 429}:   {"exceeded retry limit, last status: 429 Too Many Requests", "http 429"},
		{Type: story.Overloaded}: {
			"Selected model is at capacity. Please try a different model.", "Flex capacity unavailable.",
			"Policy-restricted capacity is unavailable. Please try again later.",
		},
		{Type: story.Overloaded, HTTPStatus: 503}: {`{"status": 503, "error": {"code": "server_is_overloaded"}}`},
		{Type: story.PolicyRefused}: {
			"This request has been flagged for possible cybersecurity risk.", "This content was flagged for possible biological risk.",
			"stream disconnected before completion: Incomplete response returned, reason: content_filter",
			`{"type":"response.failed","response":{"error":{"code":"invalid_prompt","message":"CANARY"}}}`,
		},
		{Type: story.Unauthorized}:                  {"Your access token could not be refreshed. Please log out and sign in again."},
		{Type: story.Unauthorized, HTTPStatus: 401}: {`{"status": 401, "error": {"type": "invalid_request_error", "code": null}}`},
		{Type: story.Unauthorized, HTTPStatus: 403}: {"Access blocked by Cloudflare. (status 403 Forbidden)"},
		{Type: story.BadRequest}:                    {"Image poisoning", `{"error": {"type": "invalid_request_error", "code": 7}}`},
		{Type: story.BadRequest, HTTPStatus: 400}:   {`{"type": "error", "status": 400, "error": {"message": "CANARY: unsupported model"}}`},
		{Type: story.ServerError}:                   {"We're currently experiencing high demand, which may cause temporary errors."},
		{Type: story.ServerError, HTTPStatus: 502}:  {"unexpected status 502 Bad Gateway: CANARY"},
		{Type: story.ConnectionFailed}:              {"Connection failed: CANARY", "request timed out"},
		{Type: story.StreamFailed}: {
			"stream disconnected before completion: idle timeout waiting for websocket", "CANARY", "{CANARY", "failed", "status 40000",
		},
	} {
		for _, message := range messages {
			readRawAndRedacted(t, eventStream, map[string]string{"error.message": message}, func(f *fields) {
				attempt, ok := f.attempt(1)
				assert.True(t, ok, message)
				assert.Equal(t, want, attempt.Cause, message)
			})
		}
	}
}

func TestOnlyARefusedHandshakeIsAnAttempt(t *testing.T) {
	for _, test := range []struct {
		attributes map[string]string
		want       story.ErrorType
	}{
		{map[string]string{"success": "true"}, ""},
		{map[string]string{"success": "false", "http.response.status_code": "426", "error.message": "http 426"}, ""},
		{map[string]string{"success": "false", "http.response.status_code": "429", "error.message": "http 429"}, story.RateLimited},
		{map[string]string{"success": "false", "error.message": "CANARY"}, story.ConnectionFailed},
	} {
		readRawAndRedacted(t, eventSocketConnect, test.attributes, func(f *fields) {
			attempt, ok := f.attempt(1)
			if assert.Equal(t, test.want != "", ok, test.attributes) && ok {
				assert.Equal(t, test.want, attempt.Cause.Type)
			}
		})
	}
}

func TestARefusedSpawnKeepsItsKindAndNoContent(t *testing.T) {
	for output, want := range map[string]story.Refusal{
		"Agent depth limit reached. Solve the task yourself.":            story.DepthLimit,
		"collab spawn failed: agent thread limit reached":                story.ThreadLimit,
		"agent path `/root/canary` already exists":                       story.NameTaken,
		"Unknown model `CANARY` for spawn_agent. Available models: a, b": story.UnknownModel,
		"unknown agent_type 'CANARY'":                                    story.UnknownRole,
		"Reasoning effort `CANARY` is not supported for model `a`.":      story.BadArguments,
		"agent_name must use only lowercase letters, digits, and _":      story.BadArguments,
		"Tool call blocked by PreToolUse hook: CANARY, an unknown model": story.HookBlocked,
		`{"agent_id": "CANARY"}`:                                         "",
	} {
		readRawAndRedacted(t, eventToolResult, map[string]string{"tool_name": toolSpawn, "success": "false", "output": output}, func(f *fields) {
			assert.Equal(t, story.Cause{Type: story.SpawnRefused, Refusal: want}, f.toolCause(), output)
		})
	}
}

func TestALongCommandFailsOnTheCallThatSeesItEnd(t *testing.T) {
	const header = "Chunk ID: 1a\nWall time: 1.0 seconds\n"
	for _, test := range []struct {
		tool, output string
		want         story.Cause
	}{
		{"exec_command", header + "Process running with session ID 7\nOutput:\nProcess exited with code 9\nCANARY", story.Cause{}},
		{"write_stdin", header + "Process exited with code 3\nOutput:\nCANARY", story.Cause{Type: story.NonzeroExit, ExitCode: 3}},
	} {
		readRawAndRedacted(t, eventToolResult, map[string]string{"tool_name": test.tool, "success": "true", "output": test.output}, func(f *fields) {
			assert.Equal(t, test.want, f.toolCause())
		})
	}
}

func TestAWaitSaysWhetherItTimedOut(t *testing.T) {
	for output, want := range map[string]bool{
		`{"message":"CANARY","timed_out":true}`:                                 true,
		`{"status":{"a":{"completed":"\"timed_out\":true"}},"timed_out":false}`: false,
	} {
		readRawAndRedacted(t, eventToolResult, map[string]string{"tool_name": toolWait, "output": output}, func(f *fields) {
			assert.Equal(t, want, f.timedOut(), output)
		})
	}
}

func TestAnOpaqueTaskIsNoText(t *testing.T) {
	for text, want := range map[string]bool{"[plaintext]": true, "gAAAAABp" + strings.Repeat("x-_9", 20) + "==": true, "gAAAA is a prefix": false} {
		assert.Equal(t, want, isOpaqueTask(text), text)
	}
}

package codex

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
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
	for want, messages := range map[event.Cause][]string{
		{Type: event.ContextWindowExceeded}: {
			"Codex ran out of room in the model's context window. Start a new thread or clear earlier history before retrying.",
			`{"type":"response.failed","response":{"instructions":"CANARY: mind the quota","error":{"code":"context_length_exceeded"}}}`,
			"context window",
		},
		{Type: event.BudgetExceeded}: {"budget reached", "shared rollout token budget exhausted", "session budget exceeded"},
		{Type: event.QuotaExceeded}: {
			"You’ve hit your usage limit. Try again later.", "Quota exceeded. Check your plan and billing details.",
			"Your workspace is out of credits. Add credits to continue.", "You hit your spend cap set in your workspace.",
			"CANARY has reached its spend limit.", "To use Codex with your ChatGPT plan, upgrade to Plus: https://chatgpt.com/explore/plus.",
		},
		{Type: event.QuotaExceeded, HTTPStatus: 429}: {`{"status": 429, "error": {"type": "usage_limit_reached"}}`},
		{Type: event.RateLimited}:                    {"stream disconnected before completion: Rate limit reached for CANARY. Ask for more quota."},
		{Type: event.RateLimited, HTTPStatus: 429}:   {"exceeded retry limit, last status: 429 Too Many Requests", "http 429"},
		{Type: event.Overloaded}: {
			"Selected model is at capacity. Please try a different model.", "Flex capacity unavailable.",
			"Policy-restricted capacity is unavailable. Please try again later.",
		},
		{Type: event.Overloaded, HTTPStatus: 503}: {`{"status": 503, "error": {"code": "server_is_overloaded"}}`},
		{Type: event.PolicyRefused}: {
			"This request has been flagged for possible cybersecurity risk.", "This content was flagged for possible biological risk.",
			"stream disconnected before completion: Incomplete response returned, reason: content_filter",
			`{"type":"response.failed","response":{"error":{"code":"invalid_prompt","message":"CANARY"}}}`,
		},
		{Type: event.Unauthorized}:                  {"Your access token could not be refreshed. Please log out and sign in again."},
		{Type: event.Unauthorized, HTTPStatus: 401}: {`{"status": 401, "error": {"type": "invalid_request_error", "code": null}}`},
		{Type: event.Unauthorized, HTTPStatus: 403}: {"Access blocked by Cloudflare. (status 403 Forbidden)"},
		{Type: event.BadRequest}:                    {"Image poisoning", `{"error": {"type": "invalid_request_error", "code": 7}}`},
		{Type: event.BadRequest, HTTPStatus: 400}:   {`{"type": "error", "status": 400, "error": {"message": "CANARY: unsupported model"}}`},
		{Type: event.ServerError}:                   {"We're currently experiencing high demand, which may cause temporary errors."},
		{Type: event.ServerError, HTTPStatus: 502}:  {"unexpected status 502 Bad Gateway: CANARY"},
		{Type: event.ConnectionFailed}:              {"Connection failed: CANARY", "request timed out"},
		{Type: event.StreamFailed}: {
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
		want       event.ErrorType
	}{
		{map[string]string{"success": "true"}, ""},
		{map[string]string{"success": "false", "http.response.status_code": "426", "error.message": "http 426"}, ""},
		{map[string]string{"success": "false", "http.response.status_code": "429", "error.message": "http 429"}, event.RateLimited},
		{map[string]string{"success": "false", "error.message": "CANARY"}, event.ConnectionFailed},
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
	for output, want := range map[string]event.Refusal{
		"Agent depth limit reached. Solve the task yourself.":            event.DepthLimit,
		"collab spawn failed: agent thread limit reached":                event.ThreadLimit,
		"agent path `/root/canary` already exists":                       event.NameTaken,
		"Unknown model `CANARY` for spawn_agent. Available models: a, b": event.UnknownModel,
		"unknown agent_type 'CANARY'":                                    event.UnknownRole,
		"Reasoning effort `CANARY` is not supported for model `a`.":      event.BadArguments,
		"agent_name must use only lowercase letters, digits, and _":      event.BadArguments,
		"Tool call blocked by PreToolUse hook: CANARY, an unknown model": event.HookBlocked,
		`{"agent_id": "CANARY"}`:                                         "",
	} {
		readRawAndRedacted(t, eventToolResult, map[string]string{"tool_name": toolSpawn, "success": "false", "output": output}, func(f *fields) {
			assert.Equal(t, event.Cause{Type: event.SpawnRefused, Refusal: want}, f.toolCause(), output)
		})
	}
}

func TestALongCommandFailsOnTheCallThatSeesItEnd(t *testing.T) {
	const header = "Chunk ID: 1a\nWall time: 1.0 seconds\n"
	for _, test := range []struct {
		tool, output string
		want         event.Cause
	}{
		{"exec_command", header + "Process running with session ID 7\nOutput:\nProcess exited with code 9\nCANARY", event.Cause{}},
		{"write_stdin", header + "Process exited with code 3\nOutput:\nCANARY", event.Cause{Type: event.NonzeroExit, ExitCode: 3}},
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

// Codex interrupts a turn whose reviewer has refused too often.
func TestTooManyDenialsIsADenial(t *testing.T) {
	traces := ptrace.NewTraces()
	span := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	span.SetTraceID(pcommon.TraceID{1})
	span.SetSpanID(pcommon.SpanID{1})
	span.Attributes().PutStr("target", "codex_core::tasks")
	require.NoError(t, span.Events().AppendEmpty().Attributes().FromRaw(map[string]any{
		"event.name": "codex.multi_agent.turn.lifecycle", "conversation.id": "a", "child_thread_id": "a", "turn_id": "t",
		"status": "interrupted", "error_kind": "too_many_denials",
	}))
	var events Events
	events.ReadTraces(traces)
	assert.Contains(t, events.List, event.TurnNote{
		Turn: "t", Agent: "a", Source: event.FromSpan, Sign: event.Stated, Outcome: event.Interrupted, Cause: event.Cause{Type: event.Denied},
	})
}

package codexredactprocessor

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func onlyLog(t *testing.T, requests []capture.Request) plog.LogRecord {
	t.Helper()
	require.Len(t, requests, 1)
	require.Equal(t, 1, requests[0].Records())
	return requests[0].Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0)
}

func kept(t *testing.T, config Config, record codextest.Record) map[string]any {
	t.Helper()
	return onlyLog(t, redact(t, config, codextest.Requests(record)...)).Attributes().AsRaw()
}

func TestEachClassIsKeptOnlyOnRequest(t *testing.T) {
	long := strings.Repeat("p", 5000)
	record := codextest.Hook("UserPromptSubmit", "s", "prompt", long, "user.email", "a@example.com", "cwd", `C:\Users\a\shop\`)
	for class, more := range map[Class][2]string{
		ClassContent: {"prompt", long}, ClassUser: {"user.email", "a@example.com"}, ClassProject: {"codex.project", "shop"},
	} {
		want := map[string]any{"hook_event_name": "UserPromptSubmit", "session_id": "s"}
		assert.Equal(t, want, kept(t, shipped, record))
		want[more[0]] = more[1]
		assert.Equal(t, want, kept(t, Config{Keep: []Class{class}}, record))
	}
}

func TestAnUnknownClassIsNamed(t *testing.T) {
	require.NoError(t, everything.Validate())
	require.EqualError(t, (&Config{Keep: []Class{"prompts"}}).Validate(), `keep may list "content", "user" and "project", not "prompts"`)
}

func TestToolTextIsCutToWhatIsRead(t *testing.T) {
	spawn := codextest.SpawnResult("x", "c", `{"task_name":"/root/a","note":"secret"}`).With("arguments", `{"message":"secret","agent_type":"explorer"}`)
	for name, test := range map[string]struct {
		record            codextest.Record
		arguments, output any
	}{
		"spawn":             {spawn, `{"agent_type":"explorer"}`, `{"task_name":"/root/a"}`},
		"cut off":           {spawn.With("output", `{"task_name":"/root/a`, "arguments", "{"), nil, nil},
		"another namespace": {spawn.With("tool_namespace", "crew"), nil, nil},
		"an MCP server's":   {spawn.With("mcp_server", strings.Repeat("m", 300)), nil, nil},
		"follow-up":         {spawn.With("tool_name", "send_input", "output", `{"submission_id":"t"}`), nil, `{"submission_id":"t"}`},
		"wait":              {spawn.With("tool_name", "wait_agent", "output", `{"message":"secret","timed_out":true}`), nil, `{"timed_out":true}`},
		"command":           {spawn.With("tool_name", "shell", "output", "Wall time: 1\nProcess exited with code 3\nsecret"), nil, "Exit code: 3"},
		"no tool's result":  {spawn.With("event.name", "codex.tool_decision"), nil, nil},
	} {
		got := kept(t, shipped, test.record)
		assert.Equal(t, []any{test.arguments, test.output}, []any{got["arguments"], got["output"]}, name)
	}
}

func TestAnUnusableAgentIDDoesNotMakeAChildPassForItsRoot(t *testing.T) {
	got := kept(t, shipped, codextest.Hook("Stop", "root", "agent_id", strings.Repeat("a", 300)))
	assert.Equal(t, map[string]any{"hook_event_name": "Stop", "session_id": "root", "agent_id": ""}, got)
}

func TestAHookInTheBodyMovesToTheAttributes(t *testing.T) {
	requests := codextest.Requests(codextest.Record{Attributes: codextest.Attributes{
		"agent_id": "the relay's", "codex.trace_seed": "seed", stamp.KeySession: "s",
	}})
	require.NoError(t, onlyLog(t, requests).Body().FromRaw(map[string]any{
		"hook_event_name": "PostToolUse", "session_id": "s", "tool_name": "spawn_agent", "tool_use_id": "c",
		"tool_input": map[string]any{"message": "secret"}, "tool_response": map[string]any{"agent_id": "a", "note": "secret"},
	}))
	redacted := redact(t, shipped, requests...)
	assert.Equal(t, map[string]any{
		"hook_event_name": "PostToolUse", "session_id": "s", "tool_name": "spawn_agent", "tool_use_id": "c",
		"tool_response": `{"agent_id":"a"}`, "codex.trace_seed": "seed", stamp.KeySession: "s",
	}, onlyLog(t, redacted).Attributes().AsRaw())
	assert.Empty(t, onlyLog(t, redacted).Body().AsString())
	assert.Equal(t, facts(requests...), facts(redacted...))
}

func TestWhatAnEarlierSpawnLinkWroteSurvives(t *testing.T) {
	requests := codextest.Requests(codextest.Turn("child", "t", ""))
	span := requests[0].Traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0)
	stamp.Emitter{Reason: stamp.TTL, Verdict: lineage.Verdict{
		Agent: "child", Session: "root", Parent: "root", Call: "c", Depth: 1, Scope: lineage.ScopeSpawn, Evidence: lineage.SharedSpan,
	}}.Write(span.Attributes())
	stamp.Spawn{Status: stamp.Linked, Child: "grandchild"}.Write(span.Attributes())
	stamp.Link(span, lineage.NewSpan(lineage.TraceID{1}, lineage.SpanID{2}))
	assert.Equal(t, text(t, requests...), text(t, redact(t, shipped, requests...)...))
}

func TestAnotherServicesRecordsAreStrippedOrDropped(t *testing.T) {
	requests := codextest.Requests(codextest.Span("GET /secret", "s", "", "target", "shop", "url.path", "/secret"),
		codextest.Record{Attributes: codextest.Attributes{"message": "secret"}})
	assert.Empty(t, redact(t, shipped, requests...))
	stripped := redact(t, Config{}, requests...)
	assert.Len(t, stripped, 2)
	assert.NotContains(t, text(t, stripped...), "secret")
}

func TestAResourceKeepsTheUsersOwnAttributesUpToALimit(t *testing.T) {
	record := codextest.Root("x")
	record.Resource = codextest.Attributes{"team": "shop", "shard": int64(3), "host.name": "h", "user.name": "u", "process.pid": int64(1), "cwd": "/"}
	resource := func() map[string]any {
		return redact(t, everything, codextest.Requests(record)...)[0].Logs.ResourceLogs().At(0).Resource().Attributes().AsRaw()
	}
	assert.Equal(t, map[string]any{"team": "shop", "shard": int64(3)}, resource())
	for i := range 200 {
		record.Resource[strconv.Itoa(i)] = ""
	}
	assert.Len(t, resource(), 128)
}

func TestAResourceLosesItsEntityReferences(t *testing.T) {
	logs, err := new(plog.JSONUnmarshaler).UnmarshalLogs([]byte(`{"resourceLogs": [{
		"resource": {"entityRefs": [{"schemaUrl": "secret", "type": "secret"}]}, "scopeLogs": [{"logRecords": [{}]}]}]}`))
	require.NoError(t, err)
	require.Contains(t, text(t, capture.OfLogs(logs)), "secret")
	assert.NotContains(t, text(t, redact(t, Config{}, capture.OfLogs(logs))...), "secret")
}

func TestOnlyTheListedMembersOfATraceStateAreKept(t *testing.T) {
	request := codextest.Requests(codextest.Turn("root", "t", ""))[0]
	for span := range collectortest.Spans(request.Traces) {
		span.TraceState().FromRaw("vendor=secret,customer=acme")
	}
	assert.NotContains(t, text(t, redact(t, shipped, request)...), "traceState")
	assert.Contains(t, text(t, redact(t, Config{KeepTraceState: []string{"customer"}}, request)...), `"traceState":"customer=acme"`)
	assert.ErrorContains(t, (&Config{KeepTraceState: []string{"Customer"}}).Validate(), `keep_tracestate: "Customer"`)
}

package codex

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

func TestOnlyCodexsOwnToolIsASpawn(t *testing.T) {
	for tool, want := range map[[2]string]bool{
		{"collaboration", "spawn_agent"}: true, {"multi_agent_v1", "spawn_agent"}: true, {"", "spawn_agent"}: true,
		{"", "collaborationspawn_agent"}: true, {"", "multi_agent_v1spawn_agent"}: true, {"functions", "spawn_agent"}: true,
		{"mcp__crew", "spawn_agent"}: false, {"", "mcp__crew__spawn_agent"}: false, {"crew", "collaborationspawn_agent"}: false,
	} {
		_, builtin := splitTool(tool[0], tool[1])
		assert.Equal(t, want, builtin == toolSpawn, tool)
	}
}

func TestAnExitCodeIsReadFromTheHeaderAlone(t *testing.T) {
	for output, want := range map[string]int64{
		"Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 3\nOutput:\n":            3,
		"Exit code: 127\nWall time: 0 seconds\nOutput:\n":                                       127,
		"Process exited with code -1":                                                           -1,
		"Chunk ID: 1\nProcess running with session ID 4\nOutput:\nProcess exited with code 9\n": 0,
		"Process exited with code 99999999999999999999":                                         0,
	} {
		header, _ := CutHeader(output)
		assert.Equal(t, want, header.ExitCode, output)
	}
}

func TestRedactionKeepsOfACommandOnlyTheNumberOfItsProcess(t *testing.T) {
	from := pcommon.NewMap()
	require.NoError(t, from.FromRaw(map[string]any{
		"event.name": eventToolResult, "tool_name": "write_stdin", "arguments": `{"session_id": 7, "chars": "CANARY"}`,
		"output": "Chunk ID: 1\nProcess running with session ID 7\nOutput:\nCANARY",
	}))
	f := newFields(from, pcommon.TraceID{}, pcommon.SpanID{})
	assert.JSONEq(t, `{"session_id":7}`, f.arguments())
	assert.Equal(t, "Process running with session ID 7", f.output())
}

func TestAHookPassesOnOnlyIDsUnlessContentIsAskedFor(t *testing.T) {
	payload := []byte(`{"hook_event_name":"PostToolUse","session_id":"s","cwd":"/CANARY","agent_id":7,"novel":"CANARY",
		"tool_name":"spawn_agent","tool_input":{"message":"CANARY"},"tool_response":{"agent_id":"a","nickname":"n","note":"CANARY"}}`)
	ids, content := pcommon.NewMap(), pcommon.NewMap()
	require.NoError(t, HookAttributes(payload, IDsOnly, ids))
	assert.Equal(t, map[string]any{
		"hook_event_name": "PostToolUse", "session_id": "s", "agent_id": "", "tool_name": "spawn_agent", "tool_response": `{"agent_id":"a","nickname":"n"}`,
	}, ids.AsRaw())
	require.NoError(t, HookAttributes(payload, WithContent, content))
	assert.Contains(t, content.AsRaw()["tool_input"], `"message":"CANARY"`)
	assert.NotContains(t, content.AsRaw(), "cwd")

	require.ErrorIs(t, HookAttributes([]byte(`{"session_id":"s"}`), IDsOnly, ids), ErrNotHook)
	require.Error(t, HookAttributes(payload[:20], IDsOnly, ids))
}

func TestContentIsCutBetweenCharacters(t *testing.T) {
	f := fields{attributes: pcommon.NewMap()}
	f.attributes.PutStr("prompt", strings.Repeat("é", 5))
	assert.Equal(t, "ééé", (&Events{MaxContentChars: 3}).content(&f, keyPrompt))
	assert.Empty(t, new(Events).content(&f, keyPrompt))
}

// Collectors and files that still have transform/private hold these forms.
func TestWhatTransformPrivateKeptReadsTheSame(t *testing.T) {
	read := func(attributes map[string]any) *fields {
		from := pcommon.NewMap()
		require.NoError(t, from.FromRaw(attributes))
		return new(newFields(from, pcommon.TraceID{}, pcommon.SpanID{}))
	}
	shell := read(map[string]any{"event.name": eventToolResult, "tool_name": "shell", "output": "Process exited with code 3"})
	assert.EqualValues(t, 3, shell.header().ExitCode)
	spawn := read(map[string]any{"event.name": eventToolResult, "tool_name": toolSpawn, "output": `{"agent_id":"a","nickname":"N"}`})
	assert.Equal(t, toolAnswer{AgentID: "a", Nickname: "N"}, parseAnswer(spawn.output()))
	for phrase, want := range map[string]string{
		"failed": "failed", "Rate limit": "rate_limited", "usage_limit": "quota_exceeded", "quota": "quota_exceeded",
		"status: 503": "failed http 503", "context_length": "context_window_exceeded",
	} {
		assert.Equal(t, want, read(map[string]any{"error.message": phrase}).excerpt(keyError), phrase)
	}
}

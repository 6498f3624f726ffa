package tree

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

type result struct {
	stdout, stderr string
	code           int
}

func run(command *cobra.Command, args ...string) result {
	var stdout, stderr strings.Builder
	command.SetOut(&stdout)
	command.SetErr(&stderr)
	command.SetArgs(append([]string{}, args...)) // nil would mean the test's own arguments
	err := command.Execute()
	return result{stdout.String(), stderr.String(), exit.Code(err)}
}

func otlp(name string) string  { return filepath.Join(capture.Dir(name), "otlp.jsonl.gz") }
func hooks(name string) string { return filepath.Join(capture.Dir(name), "hooks.jsonl") }

func truthOf(t *testing.T, name string) (truth capture.Truth) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(capture.Dir(name), "truth.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &truth))
	return truth
}

func agents(t *testing.T, args ...string) map[string]view.Record {
	t.Helper()
	r := run(Command(), append(args, "--json")...)
	require.Zero(t, r.code, r.stderr)
	require.Empty(t, r.stderr)
	var document struct{ Agents []view.Record }
	require.NoError(t, json.Unmarshal([]byte(r.stdout), &document))
	byID := map[string]view.Record{}
	for _, agent := range document.Agents {
		require.NotContains(t, byID, agent.AgentID)
		byID[agent.AgentID] = agent
	}
	return byID
}

type edge struct{ scope, session, parent, call string }

func edgeOf(agent view.Record) edge {
	text := func(s *string) string {
		if s == nil {
			return ""
		}
		return *s
	}
	return edge{agent.Scope, text(agent.SessionID), text(agent.ParentID), text(agent.SpawnCallID)}
}

func TestEveryCaptureGivesItsTrueEdgesAndTokens(t *testing.T) {
	for _, name := range capture.Names(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := agents(t, otlp(name))
			for _, want := range truthOf(t, name).Agents {
				require.Contains(t, got, want.ID, want.Label)
				agent := got[want.ID]
				assert.Equal(t, []*int64{&want.InputTokens, &want.CachedTokens, &want.OutputTokens, &want.ReasoningTokens},
					[]*int64{agent.Input, agent.Cached, agent.Output, agent.Reasoning}, want.Label)
				switch want.Scope {
				case "internal":
					assert.Nil(t, agent.SpawnCallID, want.Label)
				case "parent":
					assert.Equal(t, edge{want.Scope, want.Session, want.Parent, ""}, edgeOf(agent), want.Label)
				default:
					assert.Equal(t, edge{want.Scope, want.Session, want.Parent, want.SpawnCall}, edgeOf(agent), want.Label)
				}
			}
		})
	}
}

func TestHooksAloneGiveTheTrueTreeInV1AndNoEdgeInV2(t *testing.T) {
	children := map[string]int{}
	for _, name := range capture.Names(t) {
		if _, err := os.Stat(hooks(name)); err != nil {
			continue
		}
		truth, got := truthOf(t, name), agents(t, hooks(name))
		for _, agent := range truth.Agents {
			want := edge{scope: "session", session: agent.Session}
			switch {
			case agent.Scope == "internal":
				assert.Nil(t, got[agent.ID].SpawnCallID, name)
				continue
			case agent.Parent == "":
				want.scope = "root"
			case truth.Dialect == "v1":
				want = edge{"spawn", agent.Session, agent.Parent, agent.SpawnCall}
				fallthrough
			default:
				children[truth.Dialect]++
			}
			assert.Equal(t, want, edgeOf(got[agent.ID]), "%s %s", name, agent.Label)
		}
	}
	assert.NotZero(t, children["v1"])
	assert.NotZero(t, children["v2"])
}

func TestOverlappingFilesCountNothingTwice(t *testing.T) {
	file := otlp("0.177.4/nested-v2")
	assert.Equal(t, agents(t, file), agents(t, file, file))
}

func TestNoContentIsShown(t *testing.T) {
	const name = "0.177.4/content-v2"
	path := filepath.Join(t.TempDir(), "tree.html")
	r := run(Command(), "--html", path, otlp(name), hooks(name))
	require.Zero(t, r.code, r.stderr)
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, output := range []string{r.stdout, string(page), run(Command(), "--json", otlp(name), hooks(name)).stdout} {
		assert.Contains(t, output, "/root/a/a1")
		assert.NotContains(t, output, "CANARY")
	}
}

func TestVerify(t *testing.T) {
	const nested = "0.177.4/nested-v2"
	for name, test := range map[string]struct {
		args []string
		code int
		want string
	}{
		"exact":              {[]string{otlp(nested)}, 0, "OK: 1 root, 3 linked subagents\n"},
		"refused spawn":      {[]string{otlp("0.153.4/same-name-v2")}, 0, "2 refused spawns"},
		"interrupted spawns": {[]string{otlp("0.177.4/spawn-interrupt-v2")}, 0, "9 linked subagents, 2 idle threads, 39 interrupted spawns"},
		"guardian":           {[]string{otlp("0.177.4/guardian-v2")}, 0, "internal thread"},
		"review":             {[]string{otlp("0.153.4/review-v2")}, 0, "internal thread"},
		"parent alone":       {[]string{otlp("0.177.4/logs-only-v2")}, 1, "(call_unproven)"},
		"v2 hooks":           {[]string{hooks(nested)}, 1, truthOf(t, nested).Agent("a1").ID},
		"declared evidence":  {[]string{"--evidence", "declared", otlp(nested)}, 1, "0 linked subagents"},
		"as JSON":            {[]string{"--json", hooks(nested)}, 1, `"ok": false`},
		"unknown evidence":   {[]string{"--evidence", "timing", otlp(nested)}, 2, "timing"},
		"unknown flag":       {[]string{"--exact"}, 2, "--exact"},
		"missing file":       {[]string{"absent.jsonl"}, 2, "absent.jsonl"},
		"nothing of Codex":   {[]string{filepath.Join(capture.Dir(nested), "truth.json")}, 2, "no Codex agent found"},
	} {
		r := run(Verify(), test.args...)
		assert.Equal(t, test.code, r.code, name)
		assert.Contains(t, r.stdout+r.stderr, test.want, name)
	}
}

func TestVerifyNamesAChildThatTwoCallsClaim(t *testing.T) {
	command := Verify()
	command.SetIn(strings.NewReader(`
		{"hook_event_name":"SubagentStart","session_id":"root","agent_id":"child"}
		{"hook_event_name":"PostToolUse","session_id":"root","tool_name":"spawn_agent","tool_use_id":"one","tool_response":{"agent_id":"child"}}
		{"hook_event_name":"PostToolUse","session_id":"root","tool_name":"spawn_agent","tool_use_id":"two","tool_response":{"agent_id":"child"}}`))
	r := run(command, "-")
	assert.Equal(t, 1, r.code)
	assert.Regexp(t, `\(conflict\).*\n  \? child\n`, r.stdout)
}

func TestFiltersThatLeaveNothingSaySo(t *testing.T) {
	r := run(Command(), "--failed", hooks("0.177.4/nested-v1"))
	assert.Equal(t, result{stderr: "No session matches the filters, of 1 in the input. Leave them out to see all.\n"}, r)
}

func TestPageNameIsCheckedBeforeTheInputIsRead(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("otlp.jsonl", nil, 0o600))
	for name, want := range map[string]string{"otlp.jsonl": "does not end in .html", "--json": "looks like a flag", "a.html": "absent.jsonl"} {
		r := run(Command(), "--html", name, "absent.jsonl")
		assert.Equal(t, 2, r.code, name)
		assert.Contains(t, r.stderr, want)
	}
	left, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Len(t, left, 1)
}

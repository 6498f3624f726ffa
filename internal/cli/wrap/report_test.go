//go:build unix

package wrap

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

func (s *session) read(name string) string {
	text, err := os.ReadFile(filepath.Join(s.Dir, name))
	require.NoError(s.t, err)
	return string(text)
}

func TestTheReportsBeginWithTheVerdict(t *testing.T) {
	t.Parallel()
	const (
		// The capture costs $0.29, so only its last call passes the limit.
		tooMuch = "`it had cost \\$0\\.\\d+, and --max-cost is 0\\.28`\n\nExit code 124\\. Limited by `--max-cost 0\\.28`\\.\n"
		// Whenever wrap's interrupt comes, this Codex finishes.
		finishes = "trap '' INT; " + replay
	)
	for name, c := range map[string]struct {
		script, capture, flag string
		code                  int
		summary, json         string
	}{
		"within its limit": {
			script: replay, flag: "--max-cost=50",
			summary: "Codex finished\n\nExit code 0\\. Limited by `--max-cost 50`\\.\n\n### Codex agents",
			json:    `["completed",0,0,null,50,4]`,
		},
		"stopped": {
			script: replay + "exec sleep 1000", flag: "--max-cost=0.28", code: exitLimit,
			summary: "Stopped Codex: " + tooMuch,
			json:    `["stopped",124,130,"--max-cost",0.28,4]`,
		},
		"finished over its limit": {
			script: finishes, flag: "--max-cost=0.28", code: exitLimit,
			summary: "Codex had ended by itself, but over its limit: " + tooMuch,
			json:    `["over_limit",124,0,"--max-cost",0.28,4]`,
		},
		"failed": {
			script: "exit 7", flag: "--no-history", code: 7,
			summary: "Codex failed: `exit status 7`\n\nExit code 7\\. No limit was set\\.\n\n\\z",
			json:    `["codex_failed",7,7,null,null,0]`,
		},
		"silent": {
			flag: "--max-cost=5", code: exitOwnError,
			summary: "Codex finished, but could not be checked: `no telemetry came",
			json:    `["unchecked",125,0,"--max-cost",5,0]`,
		},
		"a child is cut off": {
			script: replay, capture: "0.177.4/killed-followup-v1", flag: "--fail-on-agent-failure", code: exitAgentFailed,
			summary: "Codex finished, but a subagent did not: `the last turn was cut off in \\S+`",
			json:    `["agent_failed",123,0,null,null,2]`,
		},
		"no child is cut off": {
			script: replay, flag: "--fail-on-agent-failure",
			summary: "Codex finished\n",
			json:    `["completed",0,0,null,null,4]`,
		},
		"not started": {
			flag: "--prices=absent.yaml", code: exitOwnError,
			summary: "Did not start Codex: `.*absent\\.yaml",
			json:    `["not_started",125,null,null,null,0]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSession(t, c.script, c.flag, "--summary", "summary.md", "--json", "run.json")
			s.Env = append(s.Env, "CAPTURE="+c.capture)
			require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "run.json"), []byte(strings.Repeat("earlier", 1e4)), 0o600))
			_ = s.Run()
			assert.Equal(t, c.code, s.ProcessState.ExitCode(), &s.stderr)
			assert.Regexp(t, `\A### `+c.summary, s.read("summary.md"))
			assert.Equal(t, name == "stopped", strings.Contains(s.stderr.String(), "stopped"), &s.stderr)

			document := s.read("run.json")
			require.True(t, gjson.Valid(document), document)
			var fields []string
			for _, field := range gjson.GetMany(document, "status", "exit_code", "codex_exit_code", "limit.flag", "max_cost_usd", "agents.#") {
				fields = append(fields, cmp.Or(field.Raw, "null"))
			}
			assert.JSONEq(t, c.json, "["+strings.Join(fields, ",")+"]")
			own := 0.0
			for _, cost := range gjson.Get(document, "agents.#.cost_usd").Array() {
				own += cost.Float()
			}
			assert.InDelta(t, own, gjson.Get(document, "cost_usd").Float(), 1e-6)
			assert.NotContains(t, document+s.read("summary.md"), "CANARY")
		})
	}
}

func TestJSONOnStandardOutputFollowsCodexsAnswer(t *testing.T) {
	t.Parallel()
	s := newSession(t, "echo answer", "--json", "/dev/stdout")
	output, err := os.Create(filepath.Join(s.Dir, "output"))
	require.NoError(t, err)
	s.Stdout = output
	require.NoError(t, s.Run())
	require.NoError(t, output.Close())
	assert.Regexp(t, `\Aanswer\n\{\s*"status"`, s.read("output"))
}

func TestANameInTheVerdictStaysText(t *testing.T) {
	var summary strings.Builder
	v := verdict{status: statusAgentFailed, reason: "the last turn failed in a``\n# @b`", code: exitAgentFailed}
	require.NoError(t, report{verdict: v, tree: new(agenttree.Tree)}.markdown(&summary))
	assert.Contains(t, summary.String(), ": ``` the last turn failed in a`` # @b` ```\n")
}

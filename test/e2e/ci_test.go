//go:build e2e

package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

func TestWrapGivesTitlesOnlyToATerminalOutsideCI(t *testing.T) {
	const secret = "hunter2"
	// With --json, Codex itself prints no prompt.
	argv := []string{"otelcol-codex", "wrap", "--", "codex", "exec", "--json", secret + " " + scripted.Prompt("root")}
	screenOf := func(u *user, env ...string) string {
		term := u.openTerminal(slices.Concat([]string{"env"}, env, argv)...)
		term.await("exit code 0")
		return term.screen
	}
	forEachCase(t, oneCommand, map[string]func(*testing.T, *user){
		"a terminal": func(t *testing.T, u *user) {
			t.Helper()
			assert.Contains(t, screenOf(u), secret)
		},
		"a terminal in CI": func(t *testing.T, u *user) {
			t.Helper()
			screen := screenOf(u, "CI=true")
			assert.Contains(t, screen, "\n/root ")
			assert.NotContains(t, screen, secret)
		},
		"a log": func(t *testing.T, u *user) {
			t.Helper()
			log, err := u.command(argv...).CombinedOutput()
			require.NoError(t, err)
			assert.Contains(t, string(log), "\n/root ")
			assert.NotContains(t, string(log), secret)
		},
	})
}

func TestAChildThatOutlastsItsRootFailsTheRun(t *testing.T) {
	s := scenario{dialect: scripted.V2, websocket: true, agents: 2, script: scripted.Script{
		"root": {spawns("a"), {Started: []string{"a"}}}, "a": {{Hang: true}},
	}}
	forEachCase(t, s, map[string]func(*testing.T, *user){"exec": func(t *testing.T, u *user) {
		t.Helper()
		u.wrapped("--fail-on-agent-failure", "--json", u.path("run.json"))
		assert.Contains(t, u.execExpecting(123), "the last turn was cut off in /root/a\n")
		assert.Equal(t, "agent_failed", gjson.Get(u.read("run.json"), "status").Str)
	}})
}

// Whether wrap's interrupt or Codex's end comes first is a race. The exit code is the same, and the verdict says which it was.
func TestARunWhoseLastAnswerPassesItsLimit(t *testing.T) {
	s := scenario{dialect: scripted.V2, websocket: true, agents: 1}
	forEachCase(t, s, map[string]func(*testing.T, *user){"exec": func(t *testing.T, u *user) {
		t.Helper()
		u.wrapped("--max-cost", "0.001", "--json", u.path("run.json"))
		u.execExpecting(124)
		run := gjson.Parse(u.read("run.json"))
		want := "stopped"
		if run.Get("codex_exit_code").Raw == "0" && run.Get("agents.0.outcome").Str == "completed" {
			want = "over_limit"
		}
		assert.Equal(t, want, run.Get("status").Str)
		assert.InDelta(t, run.Get("cost_usd").Float(), run.Get("limit.reached").Float(), 1e-6)
	}})
}

// Codex's help calls -c deprecated. wrap has no other way to redirect one run's telemetry, and `setup` asks its questions with it.
func TestCodexStillTakesItsExportersFromDashC(t *testing.T) {
	forEachCase(t, oneCommand, map[string]func(*testing.T, *user){"exec": func(t *testing.T, u *user) {
		t.Helper()
		const advice = "wrap needs another way to set Codex's exporters: see launch.Command.Argv"
		logs, traces := collectortest.NewSink(t), collectortest.NewSink(t)
		printed, err := u.codexCommand(
			"-c", "otel.exporter={otlp-http={endpoint='"+logs.URL+"/v1/logs',protocol='binary'}}",
			"-c", "otel.trace_exporter={otlp-http={endpoint='"+traces.URL+"/v1/traces',protocol='binary'}}",
			"exec", scripted.Prompt("root")).CombinedOutput()
		require.NoError(t, err, "Codex refuses -c, so %s\n%s", advice, printed)
		assert.NotEmpty(t, logs.Exports(), "Codex ignores -c for its logs, so %s", advice)
		assert.NotEmpty(t, traces.Exports(), "Codex ignores -c for its traces, so %s", advice)
		assert.NotRegexp(t, `(?i)(-c|--config)\b.*deprecated|deprecated.*(-c|--config)\b`, string(printed), "Codex warns of -c, so soon %s", advice)
	}})
}

//go:build e2e

package e2e

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

// wrapped returns a user who starts Codex through wrap, and the backend of the agent spans.
func wrapped(t *testing.T, codex release, s scenario, flags ...string) (*user, *collectortest.Sink) {
	t.Helper()
	t.Parallel()
	return newUser(t, codex, s).wrapped(flags...)
}

func (u *user) wrapped(flags ...string) (*user, *collectortest.Sink) {
	backend := collectortest.NewSink(u.t)
	u.launcher = slices.Concat([]string{"otelcol-codex", "wrap", "--html", u.path("agents.html")}, flags, []string{"--"})
	u.env = append(u.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+backend.URL)
	return u, backend
}

func TestWrap(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		for _, name := range []string{"nested-v1", "nested-v2", "streamed-v2", "code-shell-v2", "mcp-held-v2"} {
			t.Run(name, func(t *testing.T) {
				u, backend := wrapped(t, codex, scenarios[name])
				u.installHooks("")
				config := u.read(".codex/config.toml")
				printed := u.play()[0]

				checkPrintedTree(t, printed.stderr)
				assert.NotContains(t, printed.stderr, "are kept in")
				if u.scenario.waves == nil {
					assert.Equal(t, scripted.Canary+"-answer of root\n", printed.stdout)
				}
				assert.Equal(t, config, u.read(".codex/config.toml"))
				truth, page := u.truth(), u.read("agents.html")
				checkAgentSpans(t, truth, backend)
				assert.Zero(t, strings.Count(page, scripted.Canary), "content reached the page")
				for _, agent := range truth.Agents {
					assert.Positive(t, strings.Count(page, agent.ID), "the page lacks %s", agent.Label)
				}
			})
		}
	})
}

func TestWrapAppServerHasAParentPerRequest(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		for _, name := range []string{"app-server-v1", "app-server-v2"} {
			t.Run(name, func(t *testing.T) {
				u, backend := wrapped(t, codex, scenarios[name])
				u.play()
				truth := u.truth()
				trace := checkAgentSpans(t, truth, backend)
				assert.Equal(t, sampledParent, traceparentOf(trace.turn(t, truth.Agent("xroot"), 0)))
				assert.Equal(t, otherParent, traceparentOf(trace.turn(t, truth.Agent("xroot"), 1)))
				assert.True(t, trace.turn(t, truth.Agent("yroot"), 0).ParentSpanID().IsEmpty())
			})
		}
	})
}

// The user's own -c stands behind the innermost subcommand, where 0.153.4 lets it displace all others.
func TestWrapResume(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		s := scenarios["nested-v2"]
		s.script = nestedBut(scripted.Script{"root": append([]scripted.Step{{}}, s.script["root"]...)})
		s.runs = [][]string{{scripted.Prompt("root")}, {"resume", "--last", "-c", `otel.environment="mine"`, "again"}}
		u, backend := wrapped(t, codex, s)
		checkPrintedTree(t, u.play()[1].stderr)
		checkAgentSpans(t, u.truth(), backend)
		exports := backend.Exports()
		assert.Equal(t, "mine", collectortest.Text(exports[len(exports)-1].Traces.ResourceSpans().At(0).Resource().Attributes(), "env"))
	})
}

// Each of these settings, passed on as it is, loses Codex's telemetry or sends it astray.
func TestWrapInAConfiguredShell(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		u, backend := wrapped(t, codex, scenarios["nested-v2"])
		elsewhere := collectortest.NewSink(t)
		u.configure(
			fmt.Sprintf("otel.exporter.otlp-http = {endpoint = %q, protocol = \"binary\"}", elsewhere.URL+"/v1/logs"),
			fmt.Sprintf("otel.trace_exporter.otlp-grpc.endpoint = %q", elsewhere.URL))
		u.env = append(u.env, "HTTP_PROXY="+elsewhere.URL, "OTEL_TRACES_SAMPLER=always_off",
			"OTEL_EXPORTER_OTLP_COMPRESSION=gzip", "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Basic%20a2V5",
			"OTEL_RESOURCE_ATTRIBUTES=team=payments", "LANGFUSE_CODEX_TRACEPARENT="+sampledParent)
		checkPrintedTree(t, u.play()[0].stderr)

		truth := u.truth()
		assert.Equal(t, sampledParent, traceparentOf(checkAgentSpans(t, truth, backend).turn(t, truth.Agent("root"), 0)))
		assert.Empty(t, elsewhere.Exports())
		for _, export := range backend.Exports() {
			assert.Equal(t, "Basic a2V5", export.Header.Get("Authorization"))
			assert.Equal(t, "payments", collectortest.Text(export.Traces.ResourceSpans().At(0).Resource().Attributes(), "team"))
		}
	})
}

func TestWrapSeed(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		const seed = "job=7 at 100%"
		u, backend := wrapped(t, codex, scenarios["nested-v2"])
		u.env = append(u.env, "CODEX_TRACE_SEED="+seed)
		u.play()
		sum := sha256.Sum256([]byte(seed + ":1"))
		for _, span := range checkAgentSpans(t, u.truth(), backend).spans {
			assert.Equal(t, hex.EncodeToString(sum[:16]), span.TraceID().String(), span.Name())
		}
	})
}

func TestWrapCtrlC(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		s := scenarios["nested-v2"]
		s.script = nestedBut(scripted.Script{"root": {spawns("a", "b"), {Hang: true}}})
		u, _ := wrapped(t, codex, s)
		command := u.codexCommand("exec", scripted.Prompt("root"))
		var stderr strings.Builder
		command.Stderr = &stderr
		require.NoError(t, command.Start())
		u.await("a", "b")
		require.NoError(t, syscall.Kill(-command.Process.Pid, syscall.SIGINT))
		require.Error(t, command.Wait())
		checkPrintedTree(t, stderr.String())
	})
}

// Codex exits before its last export, so this is a race that wrap must win.
func TestWrapShowsWhyExecFailed(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		t.Parallel()
		for range 10 {
			u, backend := newUser(t, codex, scenario{
				dialect: scripted.V2, websocket: true, agents: 1, script: scripted.Script{"root": {shell, {Fail: scripted.UsageLimit}}},
			}).wrapped()
			assert.Regexp(t, `/root .* failed(?s:.*)usage limit reached`, u.execExpecting(1))
			truth := u.truth()
			assert.Equal(t, "quota_exceeded", attribute(checkAgentSpans(t, truth, backend).turn(t, truth.Agent("root"), 0), "error.type"))
		}
	})
}

func TestWrapShowsARefusedHandshake(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		u, _ := wrapped(t, codex, scenario{dialect: scripted.V2, websocket: true})
		u.model.RefuseSockets = scripted.UsageLimit
		assert.Regexp(t, `/root .* failed(?s:.*)(usage limit reached|rate limited)`, u.execExpecting(1))
	})
}

func TestWrapApprovals(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		ask := scripted.Do(scripted.Escalated("echo " + scripted.Canary + "-output"))
		u, backend := wrapped(t, codex, scenario{
			dialect: scripted.V2, websocket: true, agents: 1, script: scripted.Script{"root": {ask, ask}},
			waves: [][]turnRequest{{{label: "root"}}}, decisions: []string{"accept", "decline"},
		})
		u.play()
		var calls [][3]string
		for _, span := range checkAgentSpans(t, u.truth(), backend).spans {
			if waited, decided := span.Attributes().Get("codex.approval.wait_ms"); decided {
				assert.GreaterOrEqual(t, waited.Int(), decisionTime.Milliseconds())
				calls = append(calls, [3]string{attribute(span, "codex.approval.decision"), attribute(span, "codex.approval.by"), attribute(span, "error.type")})
			}
		}
		assert.ElementsMatch(t, [][3]string{{"approved", "user", ""}, {"denied", "user", "denied"}}, calls)
	})
}

// runaway never ends, and it is a child that spends. A call costs some cents.
var runaway = scenario{
	dialect: scripted.V2, websocket: true, agents: 2,
	script: scripted.Script{"root": {spawns("a"), {Hang: true}}, "a": append(slices.Repeat([]scripted.Step{delayed(shell, 200*time.Millisecond)}, 1000), scripted.Step{Hang: true})},
}

func TestWrapMaxCostStopsARunaway(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		u, _ := wrapped(t, codex, runaway, "--max-cost", "0.25")
		assert.Regexp(t, `(?s)\n└─ /root/a .*stopped Codex: it had cost \$\d`, u.execExpecting(124))
		truth := u.truth()
		shown := tree(t, u.history())[truth.Agent("root").ID]
		assert.GreaterOrEqual(t, shown.WithDescendants.CostUSD, 0.25)
		assert.Equal(t, "interrupted", shown.Outcome)
		t.Logf("stopped at $%.2f", shown.WithDescendants.CostUSD)
		time.Sleep(time.Second)
		assert.Equal(t, truth, u.truth(), "Codex still asks the model")
	})
}

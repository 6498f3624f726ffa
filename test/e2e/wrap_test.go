//go:build e2e

package e2e

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

// wrapped returns a user who starts Codex through wrap, and the backend of the agent spans.
func wrapped(t *testing.T, codex release, s scenario) (*user, *collectortest.Sink) {
	t.Helper()
	t.Parallel()
	u, backend := newUser(t, codex, s), collectortest.NewSink(t)
	u.launcher = []string{"otelcol-codex", "wrap", "--html", u.path("agents.html"), "--"}
	u.env = append(u.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+backend.URL)
	return u, backend
}

func TestWrap(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		for _, name := range []string{"nested-v1", "nested-v2", "code-shell-v2", "mcp-held-v2"} {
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

func TestWrapTUI(t *testing.T) {
	if _, err := exec.LookPath("tmux"); err != nil && os.Getenv("CI") == "" {
		t.Skip("tmux is not installed")
	}
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		u, backend := wrapped(t, codex, scenarios["nested-v2"])
		tmux := func(args ...string) string {
			screen, err := u.command(append([]string{"tmux", "-S", u.path("tmux")}, args...)...).CombinedOutput()
			require.NoError(t, err, "%s", screen)
			return string(screen)
		}
		var screen string
		shows := func(text string) bool {
			screen = tmux("capture-pane", "-p", "-S", "-")
			return strings.Contains(screen, text)
		}
		tmux("new-session", "-d", "-x", "160", "-y", "50", "sh", "-c", `"$@"; echo "exit code $?"; read line`, "sh",
			"otelcol-codex", "wrap", "--", "codex", scripted.Prompt("root"))
		defer func() {
			tmux("kill-server")
			if t.Failed() {
				t.Log(screen)
			}
		}()
		poll(t, func() bool {
			if shows("Use existing model") {
				tmux("send-keys", "2")
			}
			return shows(scripted.Canary + "-answer of root")
		})
		u.await("root")
		tmux("send-keys", "C-d")
		poll(t, func() bool { return shows("exit code") })

		assert.Contains(t, screen, "exit code 0")
		checkPrintedTree(t, screen)
		checkAgentSpans(t, u.truth(), backend)
	})
}

//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

// terminal is a program in tmux. When the program ends, it shows "exit code" and the terminal's modes.
type terminal struct {
	user   *user
	socket string
	screen string
}

func (u *user) openTerminal(argv ...string) *terminal {
	if _, err := exec.LookPath("tmux"); err != nil && os.Getenv("CI") == "" {
		u.t.Skip("tmux is not installed")
	}
	term := &terminal{user: u, socket: u.path("tmux-" + argv[0])}
	term.tmux(append([]string{"new-session", "-d", "-x", "160", "-y", "50", "sh", "-c", `"$@"; code=$?; stty -a; echo "exit code $code"; read line`, "sh"}, argv...)...)
	u.t.Cleanup(func() {
		// The test's context has ended by now.
		assert.NoError(u.t, exec.Command("tmux", "-S", term.socket, "kill-server").Run()) //nolint:noctx // See above.
		if u.t.Failed() {
			u.t.Log(term.screen)
		}
	})
	return term
}

// openTUI starts the TUI with the root's prompt.
func (u *user) openTUI(flags ...string) *terminal {
	return u.openTerminal(slices.Concat(u.launcher, []string{"codex"}, flags, []string{scripted.Prompt("root")})...)
}

func (term *terminal) tmux(args ...string) string {
	output, err := term.user.command(append([]string{"tmux", "-S", term.socket}, args...)...).CombinedOutput()
	require.NoError(term.user.t, err, "%s", output)
	return string(output)
}

// await waits until the screen, or what has scrolled off it, has the text.
func (term *terminal) await(text string) {
	term.user.t.Helper()
	poll(term.user.t, func() bool {
		term.screen = term.tmux("capture-pane", "-p", "-J", "-S", "-")
		if strings.Contains(term.screen, "Use existing model") {
			term.tmux("send-keys", "2")
		}
		return strings.Contains(term.screen, text)
	})
}

func (term *terminal) awaitAnswer() {
	term.await(scripted.Canary + "-answer of root")
	term.user.await("root")
}

func (term *terminal) quit() {
	term.tmux("send-keys", "C-d")
	term.await("exit code")
	assert.Contains(term.user.t, term.screen, "exit code 0")
}

func TestWrapTUI(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		u, backend := wrapped(t, codex, scenarios["nested-v2"])
		tui := u.openTUI()
		tui.awaitAnswer()
		tui.quit()
		checkPrintedTree(t, tui.screen)
		checkAgentSpans(t, u.truth(), backend)
	})
}

func TestMaxCostLeavesTheTUIsTerminalUsable(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		u, _ := wrapped(t, codex, runaway, "--max-cost", "0.25")
		tui := u.openTUI()
		tui.await("exit code")
		assert.Regexp(t, `(?s)\n/root .*stopped Codex: .* icanon .* echo .*exit code 124`, tui.screen)
		assert.Equal(t, "0 0 1\n", tui.tmux("display-message", "-p", "#{alternate_on} #{mouse_any_flag} #{cursor_flag}"))
	})
}

// The TUI holds back the span of a turn that spawns until it quits.
func TestAFinishedTurnIsInTheBackendWhileTheTUIStaysOpen(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		t.Parallel()
		u, backend := newUser(t, codex, scenarios["streamed-v2"]), collectortest.NewSink(t)
		shipped := filepath.Join(collectortest.Root(), "deploy", "collector")
		collector := collectortest.Start(t, collectortest.Options{
			Configs: []string{filepath.Join(shipped, "pipeline.yaml"), filepath.Join(shipped, "jaeger.yaml")}, Env: []string{"JAEGER_URL=" + backend.URL},
		})
		u.exportTo(collector.URL, "binary")
		var flags []string
		if u.codexCommand("--no-daemon", "--version").Run() == nil {
			flags = []string{"--no-daemon"}
		}
		tui := u.openTUI(flags...)
		tui.awaitAnswer()
		truth, answered := u.truth(), time.Now()
		ofSession := func() []ptrace.Span {
			return slices.DeleteFunc(backend.Spans(), func(span ptrace.Span) bool { return attribute(span, "codex.session_id") != truth.Agent("root").ID })
		}
		poll(t, func() bool {
			return slices.ContainsFunc(ofSession(), func(span ptrace.Span) bool { return span.ParentSpanID().IsEmpty() })
		})
		t.Logf("the root's span came %v after its turn", time.Since(answered).Round(time.Second))

		trace, spans := checkAgentSpans(t, u.truth(), backend), ofSession()
		root := trace.turn(t, truth.Agent("root"), 0)
		for _, label := range []string{"root", "a", "b", "a1"} {
			assert.Equal(t, "completed", attribute(trace.turn(t, truth.Agent(label), 0), "codex.turn_outcome"), label)
		}
		for _, span := range spans {
			assert.Equal(t, root.TraceID(), span.TraceID(), span.Name())
			if span.SpanID() != root.SpanID() {
				assert.Contains(t, trace.byID, span.ParentSpanID(), "the parent of %s", span.Name())
			}
		}

		tui.quit()
		collector.Stop()
		assert.Len(t, ofSession(), len(spans), "the spans that Codex held back add nothing")
	})
}

func TestWatchShowsAChildWhileCodexRuns(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		u, _ := wrapped(t, codex, scenario{
			dialect: scripted.V2, websocket: true, script: scripted.Script{"root": {spawns("watched"), {Hang: true}}, "watched": {shell, {Hang: true}}},
		})
		watch := u.openTerminal("otelcol-codex", "tree", "--watch")
		command := u.codexCommand("exec", scripted.Prompt("root"))
		require.NoError(t, command.Start())
		watch.await("└─ /root/watched")
		require.NoError(t, command.Cancel())
		assert.ErrorContains(t, command.Wait(), "killed", "Codex was still running")
	})
}

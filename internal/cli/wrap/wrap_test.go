//go:build unix

package wrap

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const (
	// replayVariable makes the test program stand in for Codex's exporters, and names the capture's folder.
	replayVariable = "WRAP_TEST_REPLAY"
	replayed       = "0.177.4/nested-v2"
	// replay is a shell command that exports the capture to where wrap said.
	replay = replayVariable + `="$CAPTURES/${CAPTURE:-` + replayed + `}" "$TEST_PROGRAM" "$@"; `
)

func TestMain(m *testing.M) {
	if os.Getenv(replayVariable) == "" {
		// Under nohup, or in the background, wrap would inherit these signals as ignored. A caught one is not inherited.
		for _, sent := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
			if signal.Ignored(sent) {
				signal.Notify(make(chan os.Signal, 1), sent)
			}
		}
		os.Exit(m.Run())
	}
	name, secret, _ := strings.Cut(os.Getenv("OTEL_EXPORTER_OTLP_LOGS_HEADERS"), "=")
	client := collectortest.Client{URL: strings.TrimSuffix(os.Getenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"), "/v1/logs"), Header: http.Header{name: {secret}}}
	// A refusal then comes before the body, whose writing it would otherwise cut off.
	client.Header.Set("Expect", "100-continue")
	recorded, err := capture.Read(os.Getenv(replayVariable))
	for i := 0; err == nil && i < len(recorded.Requests); i++ {
		err = client.Post(context.Background(), recorded.Requests[i])
	}
	if err != nil {
		log.Fatalln("export failed:", err)
	}
}

// session is wrap around a shell script in Codex's place.
type session struct {
	*exec.Cmd
	t      *testing.T
	temp   string
	home   local.Home
	stderr bytes.Buffer
}

func newSession(t *testing.T, script string, flags ...string) *session {
	t.Helper()
	dir := t.TempDir()
	// Not a file of the test's writing: a parallel fork can leave that too busy to run.
	require.NoError(t, os.WriteFile(filepath.Join(dir, "codex"), []byte(`[ "$1" != app-server ] || exit; `+script), 0o600))
	self, err := os.Executable()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), collectortest.Patience)
	t.Cleanup(cancel)
	args := slices.Concat([]string{"wrap"}, flags, []string{"--", "sh", "codex", "exec"})
	s := &session{Cmd: exec.CommandContext(ctx, collectortest.Binary(t), args...), t: t, temp: t.TempDir()}
	s.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + s.temp, "CODEX_HOME=" + dir, "TEST_PROGRAM=" + self, "CAPTURES=" + capture.Dir("")}
	s.home = local.Home(filepath.Join(t.TempDir(), `${odd} "home"`))
	s.Env = append(s.Env, local.HomeVariable+"="+string(s.home))
	s.Dir, s.Stderr = dir, &s.stderr
	s.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	s.Cancel = func() error { return syscall.Kill(-s.Process.Pid, syscall.SIGKILL) }
	return s
}

// start returns a function that reads a line of the script's output. Its input stays open.
func (s *session) start() (readLine func() string) {
	stdout, err := s.StdoutPipe()
	require.NoError(s.t, err)
	_, err = s.StdinPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, s.Start())
	lines := bufio.NewScanner(stdout)
	return func() string {
		require.True(s.t, lines.Scan(), "the script's output ended")
		return lines.Text()
	}
}

func (s *session) leftBehind() []string {
	files, err := filepath.Glob(filepath.Join(s.temp, "*"))
	require.NoError(s.t, err)
	return files
}

func (s *session) assertWholeTree() {
	assert.Regexp(s.t, `(?ms)^/root .*^├─ .*^│  └─ .*^└─ `, s.stderr.String())
}

func TestStreamsAndExitCodeAreCodexs(t *testing.T) {
	t.Parallel()
	s := newSession(t, replay+"cat; echo complaint >&2; exit 7", "--html", "agents.html")
	s.Stdin = strings.NewReader("input")
	stdout, err := s.Output()
	require.Error(t, err)
	assert.Equal(t, 7, s.ProcessState.ExitCode())
	assert.Equal(t, "input", string(stdout))
	assert.True(t, strings.HasPrefix(s.stderr.String(), "complaint\n"), &s.stderr)
	s.assertWholeTree()
	page, err := os.ReadFile(filepath.Join(s.Dir, "agents.html"))
	require.NoError(t, err)
	assert.True(t, bytes.Contains(page, []byte(capture.Load(t, replayed).Truth.Agent("a1").ID)))
	assert.Empty(t, s.leftBehind(), s.stderr.String())
}

func TestTheRunIsRecordedAndShownAlone(t *testing.T) {
	t.Parallel()
	s := newSession(t, replay)
	earlier := capture.Load(t, "0.177.4/nested-v1")
	historytest.Record(t, s.home.History(), earlier.Requests...)
	require.NoError(t, s.Run())
	s.assertWholeTree()
	assert.NotContains(t, s.stderr.String(), earlier.Truth.Agent("root").ID)
	keys, err := historytest.Open(t, s.home.History()).Keys(t.Context(), history.Filter{})
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{earlier.Truth.Agent("root").ID, capture.Load(t, replayed).Truth.Agent("root").ID}, keys)
}

func TestNoHistoryLeavesNothing(t *testing.T) {
	t.Parallel()
	s := newSession(t, replay, "--no-history")
	require.NoError(t, s.Run())
	s.assertWholeTree()
	assert.NoDirExists(t, string(s.home))
	assert.Empty(t, s.leftBehind(), s.stderr.String())
}

func TestAHistoryThatCannotBeWrittenCostsOnlyItself(t *testing.T) {
	t.Parallel()
	s := newSession(t, replay)
	require.NoError(t, os.WriteFile(string(s.home), nil, 0o600))
	require.NoError(t, s.Run())
	s.assertWholeTree()
	assert.Contains(t, s.stderr.String(), "The history cannot be written")
}

// In this capture two agents' records are still waiting for evidence when Codex ends.
func TestTreeHasRecordsThatWereStillHeld(t *testing.T) {
	t.Parallel()
	const name = "0.177.4/logs-only-v2"
	s := newSession(t, replay)
	s.Env = append(s.Env, "CAPTURE="+name)
	require.NoError(t, s.Run())
	assert.NotContains(t, s.stderr.String(), "otelcol-codex:")
	for _, agent := range capture.Load(t, name).Truth.Agents {
		assert.Contains(t, strings.ReplaceAll(s.stderr.String(), ",", ""), fmt.Sprintf(" %d ", agent.InputTokens), agent.Label)
	}
}

// In this capture neither the root's turn nor its child's has an end.
func TestTheExitEndsATurnThatIsStillOpen(t *testing.T) {
	t.Parallel()
	const name = "0.177.4/killed-followup-v1"
	root := capture.Load(t, name).Truth.Agent("root").ID
	for script, outcome := range map[string]string{
		"exit 0": "incomplete",
		"exit 1": "failed",
		"trap 'exit 1' TERM; kill $PPID; while :; do sleep 0.05; done": "interrupted",
	} {
		s, backend := newSession(t, replay+script), collectortest.NewSink(t)
		s.Env = append(s.Env, "CAPTURE="+name, "OTEL_EXPORTER_OTLP_ENDPOINT="+backend.URL)
		_ = s.Run()
		assert.Regexp(t, `/root .* `+outcome, s.stderr.String())
		sessions, err := historytest.Open(t, s.home.History()).Sessions(t.Context(), history.Filter{}, price.Table{})
		require.NoError(t, err)
		require.Len(t, sessions, 1)
		assert.Equal(t, outcome, sessions[0].State)
		var exported []string
		for _, span := range backend.Spans() {
			if ended := collectortest.Text(span.Attributes(), "codex.turn_outcome"); ended != "" && collectortest.Text(span.Attributes(), "codex.agent_id") == root {
				exported = append(exported, ended)
			}
		}
		assert.Equal(t, []string{outcome}, exported)
	}
}

func TestSilenceIsExplained(t *testing.T) {
	t.Parallel()
	for script, cause := range map[string]string{"exit 0": "drops its arguments", "exit 2": "ended (exit status 2) before its first export"} {
		s := newSession(t, script, "--html", "agents.html")
		_ = s.Run()
		assert.Contains(t, s.stderr.String(), "no telemetry came")
		assert.Contains(t, s.stderr.String(), cause)
		assert.NoFileExists(t, filepath.Join(s.Dir, "agents.html"))
		assert.Empty(t, s.leftBehind(), s.stderr.String())
	}
}

func TestWhatBecomesOfTheUsersOwnExporter(t *testing.T) {
	t.Parallel()
	const (
		gateway = `otel.exporter.otlp-http = {endpoint = "https://me:CANARY@gateway.example/v1/logs"}`
		mutual  = `otel.exporter.otlp-http = {endpoint = "https://gateway.example", tls.client-certificate = "c.pem"}`
		proxy   = "HTTP_PROXY=http://127.0.0.1:1\nNO_PROXY=corp.example"
	)
	for _, test := range []struct {
		config, dotenv, flag string
		code                 int
		args, said           string
	}{
		{"", proxy, "--max-cost=9", 0, "otel.exporter={otlp-grpc", ""},
		{gateway, "", "--max-cost=9", 0, "otel.exporter={otlp-http", "logs do not go to https://gateway.example/v1/logs, as"},
		{`otel.exporter.otlp-grpc = {endpoint = "http://127.0.0.1:1", headers.otelcol-codex-secret = "x"}`, "", "--no-history", 0, "otel.exporter={otlp-grpc", ""},
		{gateway, proxy, "--no-history", exitOwnError, "", "content and all"},
		{mutual, "", "--max-cost=9", exitOwnError, "", "client certificate"},
		{mutual, "", "--no-history", 0, `\A-c otel.trace_exporter=\S+ exec`, "logs will not come here"},
		{"", "OTEL_EXPORTER_OTLP_COMPRESSION=gzip", "--max-cost=9", exitOwnError, "", "no exporter at all"},
		{"", "OTEL_EXPORTER_OTLP_LOGS_HEADERS=a=b", "--max-cost=9", exitOwnError, "", ".env sets OTEL_EXPORTER_OTLP_LOGS_HEADERS"},
	} {
		s := newSession(t, replay+`echo "$@"`, test.flag)
		require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "config.toml"), []byte(test.config), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(s.Dir, ".env"), []byte(test.dotenv), 0o600))
		args, _ := s.Output()
		assert.Equal(t, test.code, s.ProcessState.ExitCode(), test)
		assert.Regexp(t, cmp.Or(test.args, `\A\z`), string(args), test)
		assert.NotContains(t, string(args), "otelcol-codex-run", "a command line has the secret")
		if test.said == "" {
			assert.NotContains(t, s.stderr.String(), "otelcol-codex:", test)
		}
		assert.Contains(t, s.stderr.String(), test.said, test)
		assert.NotContains(t, s.stderr.String(), "CANARY")
		assert.Empty(t, s.leftBehind(), s.stderr.String())
	}
}

func TestASenderWithoutTheRunsSecretIsRefused(t *testing.T) {
	t.Parallel()
	s := newSession(t, "OTEL_EXPORTER_OTLP_LOGS_HEADERS=otelcol-codex-run=guess "+replay)
	require.Error(t, s.Run())
	assert.Contains(t, s.stderr.String(), "answered with 401")
	assert.NotContains(t, s.stderr.String(), "/root")
}

func TestAnotherProgramRunsUnchanged(t *testing.T) {
	t.Parallel()
	s := newSession(t, "")
	s.Args = append(s.Args[:2], "--", "echo", "exec", "app.js")
	stdout, err := s.Output()
	require.NoError(t, err)
	assert.Equal(t, "exec app.js\n", string(stdout))
	assert.Regexp(t, "is not Codex.*otelcol-codex setup", s.stderr.String())
}

func TestFailureToStart(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		args, env []string
		code      int
		cause     string
	}{
		{nil, nil, 125, "name the command"},
		{[]string{"--htlm", "x", "sh"}, nil, 125, "--htlm"},
		{[]string{"--html", "missing/a.html", "sh"}, nil, 125, `folder "missing": no such file`},
		{[]string{"--html", "codex", "sh"}, nil, 125, "does not end in .html"},
		{[]string{"--html", "--", "sh"}, nil, 125, "looks like a flag"},
		{[]string{"--html", ".", "sh"}, nil, 125, "is a folder"},
		{[]string{"sh"}, []string{"OTEL_EXPORTER_OTLP_ENDPOINT=localhost:4318"}, 125, "OTEL_EXPORTER_OTLP_ENDPOINT"},
		{[]string{"sh"}, []string{"CODEX_TRACE_SEED=a,b"}, 125, "comma"},
		{[]string{"--json", "--", "sh"}, nil, 125, "looks like a flag"},
		{[]string{"--json", "codex", "exec"}, nil, 125, "does not end in .json"},
		{[]string{"--json", "missing/run.json", "sh"}, nil, 125, "no such file"},
		{[]string{"--max-cost", "0", "codex"}, nil, 125, "above 0"},
		{[]string{"--max-cost", "NaN", "codex"}, nil, 125, "above 0"},
		{[]string{"--max-cost", "1", "sh"}, nil, 125, "cannot see"},
		{[]string{"--max-cost", "1", "codex", "--remote=ws://server"}, nil, 125, "cannot see"},
		{[]string{"--max-cost", "1", "codex", "app"}, nil, 125, "cannot see"},
		{[]string{"--prices", "absent.yaml", "sh"}, nil, 125, "absent.yaml"},
		{[]string{"--max-cost", "1", "./run-codex.sh"}, nil, 125, "cannot see"},
		{[]string{"./codex"}, nil, 126, "permission denied"},
		{[]string{"no-such-codex"}, nil, 127, "no-such-codex"},
	} {
		s := newSession(t, "")
		s.Args, s.Env = append(s.Args[:2], test.args...), append(s.Env, test.env...)
		require.Error(t, s.Run())
		assert.Equal(t, test.code, s.ProcessState.ExitCode(), test.cause)
		assert.Contains(t, s.stderr.String(), test.cause)
		assert.Empty(t, s.leftBehind(), s.stderr.String())
	}
}

// reportSignals prints each signal that it gets, until SIGUSR2.
const reportSignals = `for s in HUP INT TERM USR1; do trap "echo $s" $s; done; trap 'exit 0' USR2; echo ready; while :; do sleep 0.05; done 2>/dev/null`

func TestEachSignalReachesCodexOnce(t *testing.T) {
	t.Parallel()
	s := newSession(t, replay+reportSignals)
	readLine := s.start()
	require.Equal(t, "ready", readLine())
	for name, sent := range map[string]syscall.Signal{"HUP": syscall.SIGHUP, "INT": syscall.SIGINT, "TERM": syscall.SIGTERM} {
		for _, target := range []int{s.Process.Pid, -s.Process.Pid} {
			require.NoError(t, syscall.Kill(target, sent))
			require.Equal(t, name, readLine())
			// A second copy would show in place of this signal, or of the next.
			require.NoError(t, s.Process.Signal(syscall.SIGUSR1))
			require.Equal(t, "USR1", readLine(), "after %s to %d", name, target)
		}
	}
	require.NoError(t, s.Process.Signal(syscall.SIGUSR2))
	require.NoError(t, s.Wait())
	s.assertWholeTree()
}

func TestDiesOfCodexsSignalAfterTheTree(t *testing.T) {
	t.Parallel()
	for _, sent := range []syscall.Signal{syscall.SIGINT, syscall.SIGHUP} {
		s := newSession(t, replay+"echo ready; exec cat")
		readLine := s.start()
		readLine()
		require.NoError(t, syscall.Kill(-s.Process.Pid, sent))
		require.Error(t, s.Wait())
		assert.Equal(t, sent, s.ProcessState.Sys().(syscall.WaitStatus).Signal())
		s.assertWholeTree()
		assert.Empty(t, s.leftBehind(), s.stderr.String())
	}
}

func TestNohupHolds(t *testing.T) {
	t.Parallel()
	s := newSession(t, "kill -HUP 0; echo survived")
	s.Path, s.Args = "/bin/sh", append([]string{"sh", "-c", `trap '' HUP; exec "$@"`, "sh"}, s.Args...)
	stdout, err := s.Output()
	require.NoError(t, err)
	assert.Equal(t, "survived\n", string(stdout))
}

func TestForwardsAgentSpansOnceDespiteOutageAndHangup(t *testing.T) {
	t.Parallel()
	steady, recovering := collectortest.NewSink(t), collectortest.NewSink(t)
	s := newSession(t, replay)
	s.Env = append(s.Env, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+steady.URL+"/v1/traces")
	require.NoError(t, s.Run())
	require.NotEmpty(t, steady.Spans())

	// The second export of each record adds a span only if SIGHUP has made the collector forget the first.
	recovering.SetStatus(http.StatusServiceUnavailable)
	s = newSession(t, "trap '' HUP; "+replay+"kill -HUP 0; "+replay+"echo done")
	s.Env = append(s.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+recovering.URL)
	readLine := s.start()
	readLine()
	refused := recovering.Refused()
	require.Eventually(t, func() bool { return recovering.Refused() > refused }, collectortest.Patience, collectortest.Poll)
	recovering.SetStatus(http.StatusOK)
	require.NoError(t, s.Wait())

	assert.Len(t, recovering.Spans(), len(steady.Spans()))
	assert.NotRegexp(t, "export failed|otelcol-codex:", s.stderr.String())
	for _, export := range recovering.Exports() {
		assert.False(t, bytes.Contains(export.Body, []byte("CANARY")))
	}
}

func TestUndeliveredSpansAreReportedAndKept(t *testing.T) {
	t.Parallel()
	backend := collectortest.NewSink(t)
	backend.SetStatus(http.StatusUnauthorized)
	s := newSession(t, replay)
	s.Env = append(s.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+backend.URL)
	require.NoError(t, s.Run())
	s.assertWholeTree()
	assert.Regexp(t, `\d+ of \d+ agent spans did not reach 127.0.0.1:\d+: .*401`, s.stderr.String())
	assert.NotContains(t, s.stderr.String(), "export failed")

	require.Len(t, s.leftBehind(), 1)
	assert.Contains(t, s.stderr.String(), "kept in "+s.leftBehind()[0])
	kept, err := os.ReadFile(filepath.Join(s.leftBehind()[0], "agent-traces", "otlp.jsonl"))
	require.NoError(t, err)
	assert.True(t, bytes.Contains(kept, []byte("invoke_agent /root/a/a1")))
	keys, err := historytest.Open(t, local.Home(s.leftBehind()[0]).History()).Keys(t.Context(), history.Filter{})
	require.NoError(t, err)
	assert.Equal(t, []string{capture.Load(t, replayed).Truth.Agent("root").ID}, keys)
}

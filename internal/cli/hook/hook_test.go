package hook

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const (
	endpointVariable = "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"

	spawnPayload = `{"hook_event_name":"PostToolUse","session_id":"root","turn_id":"turn","tool_name":"spawn_agent","tool_use_id":"call",
"cwd":"/home/user/CANARY","tool_input":{"message":"CANARY"},"tool_response":"{\"agent_id\":\"child\",\"nickname\":\"Mill\",\"note\":\"CANARY\"}"}`
)

func newSink(t *testing.T) *collectortest.Sink {
	t.Helper()
	sink := collectortest.NewSink(t)
	t.Setenv(endpointVariable, sink.URL+"/v1/logs")
	return sink
}

func TestRecord(t *testing.T) {
	sink := newSink(t)
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "team=pay%20ments,service.name=ci")
	t.Setenv("LANGFUSE_CODEX_TRACEPARENT", "parent")
	t.Setenv("CODEX_TRACE_SEED", "a,b")
	before := time.Now()
	require.NoError(t, send(t.Context(), strings.NewReader("\ufeff"+spawnPayload+"\r\n"), codex.IDsOnly))

	require.Len(t, sink.Logs(), 1)
	record := sink.Logs()[0]
	assert.Equal(t, map[string]any{
		"hook_event_name": "PostToolUse", "session_id": "root", "turn_id": "turn", "tool_name": "spawn_agent", "tool_use_id": "call",
		"tool_response": `{"agent_id":"child","nickname":"Mill"}`, "codex.traceparent": "parent", "codex.trace_seed": "a,b",
	}, record.Attributes().AsRaw())
	assert.WithinRange(t, record.Timestamp().AsTime(), before, time.Now())
	assert.Equal(t, record.Timestamp(), record.ObservedTimestamp())
	assert.Equal(t, map[string]any{"team": "pay ments", "service.name": "ci"}, sink.Exports()[0].Logs.ResourceLogs().At(0).Resource().Attributes().AsRaw())
}

func TestAfterSetupNothingGoesToTheSharedPort(t *testing.T) {
	home := local.Home(t.TempDir())
	t.Setenv(local.HomeVariable, string(home))
	t.Setenv(endpointVariable, "")
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "")
	require.NoError(t, home.SetSecret("secret"))
	require.ErrorContains(t, send(t.Context(), strings.NewReader(spawnPayload), codex.IDsOnly), "your collector is not running")

	collector := collectortest.Start(t, collectortest.Options{Configs: []string{local.ConfigURI}})
	require.Eventually(t, func() bool {
		receiver, _ := home.Running()
		return receiver.HTTP == collector.URL
	}, collectortest.Patience, 10*time.Millisecond)
	require.NoError(t, send(t.Context(), strings.NewReader(spawnPayload), codex.IDsOnly))
}

func TestMistypedResourceKeepsTheRecord(t *testing.T) {
	sink := newSink(t)
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "team,pod=7")
	require.ErrorContains(t, send(t.Context(), strings.NewReader(spawnPayload), codex.IDsOnly), "entry 1")
	require.Len(t, sink.Exports(), 1)
	assert.Equal(t, "7", collectortest.Text(sink.Exports()[0].Logs.ResourceLogs().At(0).Resource().Attributes(), "pod"))
}

func TestRealPayloadsLeakNothing(t *testing.T) {
	sink := newSink(t)
	sent := 0
	for _, name := range []string{"0.153.4/code-mode-v1", "0.177.4/failures-v1", "0.177.4/content-v2", "0.177.4/hook-block-v2"} {
		payloads, err := os.ReadFile(filepath.Join(capture.Dir(name), "hooks.jsonl"))
		require.NoError(t, err)
		for payload := range bytes.Lines(payloads) {
			require.NoError(t, send(t.Context(), bytes.NewReader(payload), codex.IDsOnly))
			sent++
		}
	}
	require.Len(t, sink.Logs(), sent)
	for _, export := range sink.Exports() {
		assert.NotRegexp(t, "CANARY|/home/user", string(export.Body))
	}
}

func TestPayloadPastTheLimitIsReadToItsEnd(t *testing.T) {
	payload := bytes.NewReader(make([]byte, maxPayloadBytes+1<<20))
	require.ErrorContains(t, send(t.Context(), payload, codex.IDsOnly), "larger than 32 MiB")
	assert.Zero(t, payload.Len())
}

func TestGivesUpWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		endless, writer := io.Pipe()
		start := time.Now()
		require.ErrorContains(t, run(t.Context(), endless, codex.IDsOnly), "gave up")
		assert.Less(t, time.Since(start), time.Second)
		require.NoError(t, writer.Close())
	})
}

// runBinary returns the real command's exit code, and all that it printed.
func runBinary(tb testing.TB, endpoint, payload string, env []string, args ...string) (*os.ProcessState, string) {
	tb.Helper()
	command := exec.CommandContext(tb.Context(), collectortest.Binary(tb), append([]string{"hook"}, args...)...)
	command.Env = append([]string{endpointVariable + "=" + endpoint + "/v1/logs"}, env...)
	command.Stdin = strings.NewReader(payload)
	output, err := command.CombinedOutput()
	require.NotNil(tb, command.ProcessState, err)
	return command.ProcessState, string(output)
}

func TestContentOnlyOnRequest(t *testing.T) {
	sink := collectortest.NewSink(t)
	runBinary(t, sink.URL, spawnPayload, nil)
	runBinary(t, sink.URL, spawnPayload, nil, "--capture-content")
	require.Len(t, sink.Logs(), 2)
	assert.NotContains(t, string(sink.Exports()[0].Body), "CANARY")
	assert.JSONEq(t, `{"message":"CANARY"}`, collectortest.Text(sink.Logs()[1].Attributes(), "tool_input"))
}

func TestFailureIsSilentUnlessAskedFor(t *testing.T) {
	answering := func(status int) string {
		sink := collectortest.NewSink(t)
		sink.SetStatus(status)
		return sink.URL
	}
	working := answering(http.StatusOK)
	for name, test := range map[string]struct {
		endpoint, payload, cause string
		args                     []string
	}{
		"nothing listens": {endpoint: "http://" + collectortest.FreeAddress(t), payload: spawnPayload, cause: "refused"},
		"no answer":       {endpoint: answering(collectortest.NoAnswer), payload: spawnPayload, cause: "gave up"},
		"refusal":         {endpoint: answering(http.StatusServiceUnavailable), payload: spawnPayload, cause: "503"},
		"bad endpoint":    {endpoint: "nowhere", payload: spawnPayload, cause: endpointVariable},
		"no input":        {endpoint: working, cause: "reading the hook payload"},
		"other JSON":      {endpoint: working, payload: "{}", cause: "not a Codex hook payload"},
		"unknown flag":    {endpoint: working, payload: spawnPayload, args: []string{"--typo"}, cause: "--typo"},
		"stray argument":  {endpoint: working, payload: spawnPayload, args: []string{"stray"}, cause: "stray"},
	} {
		t.Run(name, func(t *testing.T) {
			state, output := runBinary(t, test.endpoint, test.payload, nil, test.args...)
			assert.Zero(t, state.ExitCode())
			assert.Empty(t, output)

			// Never 2, which would block Codex's tool call.
			state, output = runBinary(t, test.endpoint, test.payload, nil, append(test.args, "--fail-on-error")...)
			assert.Equal(t, 1, state.ExitCode())
			assert.Contains(t, output, test.cause)
			state, _ = runBinary(t, test.endpoint, test.payload, []string{failVariable + "=true"}, test.args...)
			assert.Equal(t, 1, state.ExitCode())
		})
	}
}

// BenchmarkProcess times the whole process, as Codex waits for it. "start" does
// nothing but start and end, so the ratio is the cost of the hook's own work.
func BenchmarkProcess(b *testing.B) {
	sink := collectortest.NewSink(b)
	collectortest.Binary(b)
	for name, flag := range map[string]string{"start": "--help", "send": "--fail-on-error"} {
		b.Run(name, func(b *testing.B) {
			var cpu time.Duration
			for b.Loop() {
				state, output := runBinary(b, sink.URL, spawnPayload, nil, flag)
				require.True(b, state.Success(), output)
				cpu += state.UserTime() + state.SystemTime()
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms/op")
			b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

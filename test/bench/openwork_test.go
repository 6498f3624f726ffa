package bench

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// agentTraceAlone has default settings, and storage for the connector only, so all writes are its own.
const agentTraceAlone = `yaml:
receivers: {otlp: {protocols: {http: {}}}}
extensions: {file_storage: {directory: .}}
processors: {codex_redact: {drop_unused: true}, spawn_link: {}}
connectors: {agent_trace: {storage: file_storage}}
exporters: {otlp_http: {endpoint: %q}}
service:
  extensions: [file_storage]
  pipelines:
    logs: {receivers: [otlp], processors: [codex_redact, spawn_link], exporters: [agent_trace]}
    traces: {receivers: [otlp], processors: [codex_redact, spawn_link], exporters: [agent_trace]}
    traces/agents: {receivers: [agent_trace], exporters: [otlp_http]}
`

// openTurn makes the records of a root's turn. Each of its rounds is a model call and a tool call.
type openTurn struct{ agent, id string }

func (t openTurn) at(second int, records ...codextest.Record) []codextest.Record {
	for i := range records {
		r := &records[i]
		r.Trace, r.Start, r.End = t.id, pcommon.Timestamp(1+second)*1e9, pcommon.Timestamp(1+second)*1e9+5e8
	}
	return records
}

func (t openTurn) begin() []codextest.Record {
	return t.at(0, codextest.Root(t.agent), codextest.Span("turn/start", "request", "", "rpc.method", "turn/start", "turn.id", t.id))
}

func (t openTurn) round(n int) []codextest.Record {
	in := func(span string) string { return span + strconv.Itoa(n) }
	result := codextest.Log("codex.tool_result", t.agent, "tool_name", "exec_command", "call_id", in("call_")).In(in("dispatch"))
	return t.at(1+n, result, codextest.Log("codex.api_request", t.agent).In(in("post")),
		codextest.Log("codex.sse_event", t.agent, "input_token_count", "100", "output_token_count", "1"),
		codextest.ResultSpan(result, in("dispatch"), in("tool")),
		codextest.Span("exec_command", in("tool"), in("path"), "tool_name", "exec_command", "call_id", in("call_"), "aborted", "false", "conversation.id", t.agent, "turn.id", t.id),
		codextest.Span("handle_tool_call_with_source", in("path"), in("item")),
		codextest.Span("handle_output_item_done", in("item"), in("stream")),
		codextest.Span("handle_responses", in("usage"), in("stream"), "gen_ai.usage.input_tokens", "100", "gen_ai.usage.output_tokens", "1"),
		codextest.Span("receiving_stream", in("stream"), in("model")),
		codextest.Span("codex.sampling", in("phase"), in("model"), "conversation.id", t.agent, "turn.id", t.id),
		codextest.Span("try_run_sampling_request", in("model"), in("round"), "turn_id", t.id),
		codextest.Span("run_sampling_request", in("round"), "loop", "turn_id", t.id))
}

func (t openTurn) done(rounds int) []codextest.Record {
	return t.at(1+rounds, codextest.Span("run_legacy_after_agent_hook", "done", "loop"))
}

// BenchmarkOpenWork reports the memory and the writes that open turns take, and requires that all of them end whole.
func BenchmarkOpenWork(b *testing.B) {
	for _, load := range []struct{ sessions, rounds, roundsInBatch int }{{1, 25_000, 8}, {10_000, 3, 8}, {1, 200, 1}} {
		b.Run(fmt.Sprintf("%d turns of %d calls, %d calls a batch", load.sessions, 2*load.rounds, 2*load.roundsInBatch), func(b *testing.B) {
			sink := collectortest.NewSink(b)
			collector, peakKiB := startWatched(b, collectortest.Options{Binary: collectortest.Binary(b), Configs: []string{fmt.Sprintf(agentTraceAlone, sink.URL)}})
			var batch []codextest.Record
			parts := 0
			inTurn := func(part func(openTurn) []codextest.Record) {
				for n := range load.sessions {
					batch = append(batch, part(openTurn{fmt.Sprintf("agent-%030d", n), fmt.Sprintf("turn-%031d", n)})...)
					if parts++; parts%load.roundsInBatch == 0 {
						collector.Send(b, codextest.Requests(batch...)...)
						batch = nil
					}
				}
			}
			inTurn(openTurn.begin)
			for n := range load.rounds {
				inTurn(func(t openTurn) []codextest.Record { return t.round(n) })
			}
			inTurn(func(t openTurn) []codextest.Record { return t.done(load.rounds) })
			collector.Send(b, codextest.Requests(batch...)...)

			calls := 2 * load.rounds * load.sessions
			require.Eventually(b, func() bool { return len(sink.Spans()) >= calls+load.sessions }, collectortest.Patience, time.Second)
			kinds := map[string]int{}
			for _, span := range sink.Spans() {
				kinds[collectortest.Text(span.Attributes(), "codex.turn_outcome")+collectortest.Text(span.Attributes(), "gen_ai.usage.input_tokens")]++
			}
			require.Equal(b, map[string]int{"completed": load.sessions, "100": calls / 2, "": calls / 2}, kinds)
			b.ReportMetric(float64(bytesWritten(b, collector.Pid()))/1024/float64(calls), "KiB-written/call")
			collector.Stop()
			b.ReportMetric(float64(peakKiB())/1024, "peak-MiB")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// bytesWritten counts what a process has written to files and sockets.
func bytesWritten(b *testing.B, pid int) (written int64) {
	b.Helper()
	counts, err := os.ReadFile(fmt.Sprintf("/proc/%d/io", pid))
	require.NoError(b, err)
	_, value, _ := bytes.Cut(counts, []byte("wchar:"))
	_, err = fmt.Sscan(string(value), &written)
	require.NoError(b, err)
	return written
}

package bench

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	grpcgzip "google.golang.org/grpc/encoding/gzip"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// shipped is pipeline.yaml with jaeger.yaml, and its backend.
type shipped struct {
	*collectortest.Collector
	sink    *collectortest.Sink
	peakKiB func() int64
}

func startShipped(b *testing.B, overlays ...string) shipped {
	b.Helper()
	s := shipped{sink: collectortest.NewSink(b)}
	s.Collector, s.peakKiB = startWatched(b, collectortest.Options{
		Binary: collectortest.Binary(b), Configs: append([]string{deployed("pipeline.yaml"), deployed("jaeger.yaml")}, overlays...),
		Env: []string{"JAEGER_URL=" + s.sink.URL},
	})
	return s
}

func (s shipped) reportPeak(b *testing.B) {
	b.Helper()
	s.Stop()
	b.ReportMetric(float64(s.peakKiB())/1024, "peak-MiB")
	b.ReportMetric(0, "ns/op")
}

// outcomes returns those of each turn's spans, once that many turns have one.
func (s shipped) outcomes(b *testing.B, turns int) (byTurn map[string][]string) {
	b.Helper()
	require.Eventually(b, func() bool {
		byTurn = map[string][]string{}
		for _, span := range s.sink.Spans() {
			if outcome := collectortest.Text(span.Attributes(), "codex.turn_outcome"); outcome != "" {
				id := collectortest.Text(span.Attributes(), "codex.turn_id")
				byTurn[id] = append(byTurn[id], outcome)
			}
		}
		return len(byTurn) >= turns
	}, collectortest.Patience, time.Second)
	return byTurn
}

func largeResults(b *testing.B, records int) export {
	b.Helper()
	result := codextest.Log("codex.tool_result", "root", "call_id", "call", "output", strings.Repeat("x", 1_000_000))
	return encode(b, codextest.Requests(slices.Repeat([]codextest.Record{result}, records)...)[0])
}

func (s shipped) postPacked(b *testing.B, e export) func() error {
	b.Helper()
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(e.body)
	require.NoError(b, errors.Join(err, packer.Close()))
	return func() error {
		request, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, s.URL+e.path, bytes.NewReader(packed.Bytes()))
		request.Header = http.Header{"Content-Type": {protobuf}, "Content-Encoding": {"gzip"}}
		response, err := http.DefaultClient.Do(request)
		if err == nil && errors.Join(response.Body.Close()) == nil && response.StatusCode != http.StatusOK {
			err = collectortest.StatusError(response.StatusCode)
		}
		return err
	}
}

// BenchmarkTroubleInFlight sends 32 requests at once that unpack to 62 MB each, and ordinary exports among them.
func BenchmarkTroubleInFlight(b *testing.B) {
	for _, protocol := range []string{"http", "grpc"} {
		b.Run(protocol, func(b *testing.B) {
			s, large := startShipped(b, "yaml:receivers::otlp::protocols::grpc::max_recv_msg_size_mib: 256"), largeResults(b, 62)
			send := s.postPacked(b, large)
			ordinary := encode(b, codextest.Requests(codextest.Root("ordinary"))[0])
			sendOrdinary := s.postPacked(b, ordinary)
			if conn, other := dial(b, s.Collector), dial(b, s.Collector); protocol == "grpc" {
				sendOrdinary = func() error { return ordinary.invoke(b.Context(), other) }
				send = func() error { return large.invoke(b.Context(), conn, grpc.UseCompressor(grpcgzip.Name)) }
			}
			var senders sync.WaitGroup
			var answered atomic.Int32
			for range 32 {
				senders.Go(func() {
					defer answered.Add(1)
					assert.NoError(b, send())
				})
			}
			var slowest time.Duration
			for ; answered.Load() < 32; time.Sleep(20 * time.Millisecond) {
				began := time.Now()
				require.NoError(b, sendOrdinary())
				slowest = max(slowest, time.Since(began))
			}
			senders.Wait()
			b.ReportMetric(slowest.Seconds()*1000, "slowest-ordinary-ms")
			s.reportPeak(b)
		})
	}
	b.Run("200 records of 1 MB", func(b *testing.B) {
		s := startShipped(b)
		require.NoError(b, s.postPacked(b, largeResults(b, 200))())
		s.reportPeak(b)
	})
}

// BenchmarkTroubleSeries has one team use 20,000 model names, and requires the spend of another.
func BenchmarkTroubleSeries(b *testing.B) {
	address := collectortest.FreeAddress(b)
	s := startShipped(b, deployed("prometheus.yaml"), "yaml:exporters::prometheus::endpoint: "+address)
	usage := func(team, model string, n int) codextest.Record {
		call := codextest.Log("codex.sse_event", team, "model", model, "input_token_count", "0", "output_token_count", strconv.Itoa(100_000+n))
		call.Resource = codextest.Attributes{"team": team}
		return openTurn{}.at(n, call)[0]
	}
	flood := []codextest.Record{codextest.Root("noisy"), codextest.Root("quiet")}
	for n := range 20_000 {
		flood = append(flood, usage("noisy", strconv.Itoa(n), n))
	}
	s.Send(b, codextest.Requests(flood...)...)
	require.Eventually(b, func() bool { return strings.Contains(s.Output(), "no room for more series") }, collectortest.Patience, time.Second)
	s.Send(b, codextest.Requests(usage("quiet", "gpt-6.2-sol", 0))...)
	require.EventuallyWithT(b, func(c *assert.CollectT) {
		assert.Regexp(c, `codex_cost_total{.*codex_model="gpt-6.2-sol".*team="quiet"} 1\n`, string(call(b, http.MethodGet, "http://"+address+"/metrics", nil)))
	}, collectortest.Patience, time.Second)
	s.reportPeak(b)
}

// family is a root and its three children, each with an open turn.
func family(n int) (turns [4]openTurn) {
	for i := range turns {
		turns[i] = openTurn{fmt.Sprintf("agent-%028d-%d", n, i), fmt.Sprintf("turn-%029d-%d", n, i)}
	}
	return turns
}

// takeTurns has sessions of four agents begin, make some rounds of calls and end, all in step.
func (s shipped) takeTurns(b *testing.B, sessions, rounds int) {
	b.Helper()
	for step := range rounds + 2 {
		var batch []codextest.Record
		for n := range sessions {
			turns := family(n)
			for i, t := range turns {
				switch {
				case step == 0 && i > 0:
					batch = append(batch, turns[0].at(0, codextest.SpawnOf(turns[0].agent, strconv.Itoa(i), t.agent))...)
				case step == 0:
					batch = append(batch, t.begin()...)
				case step <= rounds:
					batch = append(batch, t.round(step-1)...)
				default:
					batch = append(batch, t.done(rounds)...)
				}
			}
			if len(batch) >= fullExport || n == sessions-1 {
				s.Send(b, codextest.Requests(batch...)...)
				batch = nil
			}
		}
	}
}

// BenchmarkTroubleOverflow reports the share of turns that do not end whole, within the bound and past it.
func BenchmarkTroubleOverflow(b *testing.B) {
	run := func(b *testing.B, sessions int, overlays ...string) (heldMiB, suffering float64) {
		b.Helper()
		s := startShipped(b, overlays...)
		s.takeTurns(b, sessions, 2)
		_, held, _ := strings.Cut(s.OwnMetrics(), "\notelcol_connector_agent_trace_held_bytes")
		_, err := fmt.Sscan(held[strings.IndexByte(held, ' '):], &heldMiB)
		require.NoError(b, err)
		for _, outcomes := range s.outcomes(b, 4*sessions) {
			if !slices.Equal(outcomes, []string{"completed"}) {
				suffering += 1 / float64(4*sessions)
			}
		}
		b.ReportMetric(100*suffering, "%-of-turns-suffer")
		b.ReportMetric(heldMiB/(1<<20), "held-MiB")
		s.reportPeak(b)
		return heldMiB / (1 << 20), suffering
	}
	var needed float64
	b.Run("10,000 sessions by default", func(b *testing.B) {
		var suffering float64
		needed, suffering = run(b, 10_000)
		require.Zero(b, suffering)
	})
	b.Run("1.5 times the bound", func(b *testing.B) {
		_, suffering := run(b, 10_000, fmt.Sprintf("yaml:connectors::agent_trace::max_held_mib: %.0f", needed/1.5))
		require.LessOrEqual(b, suffering, 0.5)
	})
}

// BenchmarkTroubleSlowDisk has strace add a second to every sync, and kills the collector after its last answer.
func BenchmarkTroubleSlowDisk(b *testing.B) {
	const turns = 40
	s := startShipped(b)
	strace := exec.CommandContext(b.Context(), "strace", "-f", "-o", "/dev/null", "-p", strconv.Itoa(s.Pid()), "--trace=fsync,fdatasync", "--inject=fsync,fdatasync:delay_enter=1s")
	attached, err := strace.StderrPipe()
	require.NoError(b, errors.Join(err, strace.Start()))
	_, err = attached.Read(make([]byte, 1024))
	require.NoError(b, err)
	var requests []capture.Request
	for n := range turns {
		t := family(n)[0]
		requests = append(requests, codextest.Requests(slices.Concat(t.begin(), t.round(0), t.done(1))...)...)
	}
	began := time.Now()
	s.Send(b, requests...)
	b.ReportMetric(time.Since(began).Seconds()*1000/float64(len(requests)), "ms/answer")
	require.Contains(b, s.OwnMetrics(), "\notelcol_extension_file_storage_late_syncs")
	s.Kill()
	_ = strace.Wait() // It ends with its process.
	require.Contains(b, s.Output(), "The disk is slow")

	s.Restart()
	for turn, outcomes := range s.outcomes(b, turns) {
		require.Equal(b, []string{"completed"}, outcomes, turn)
	}
	b.ReportMetric(0, "ns/op")
}

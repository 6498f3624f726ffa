package spawnlinkprocessor

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensiontest"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// The benchmarks give the processor what Codex 0.177.4 sends of each v2 child.

const sessionSize = 4

func threadID(n int) string { return fmt.Sprintf("01a2caba-1f7b-7202-9e41-%012x", n) }

func childOf(parent, child int) codextest.Child {
	return codextest.Child{ID: threadID(child), Parent: threadID(parent), Call: fmt.Sprintf("call_%024x", child), Path: fmt.Sprint("/root/task_", child)}
}

func evidenceOf(c codextest.Child) []codextest.Record {
	path := codextest.Proofs["agent_path"]("", c)
	started := codextest.Span("session_init", "init "+c.ID, "start "+c.ID)
	started.Events = []codextest.Attributes{codextest.Log("codex.conversation_starts", c.ID).Attributes}
	return append(codextest.Proofs["span_parent"]("", c),
		path[0].In(c.SpawnSpan()), path[1].In(c.SpawnSpan()), path[2], started, codextest.Span("thread_spawn", "start "+c.ID, c.SpawnSpan()))
}

func sessionAt(root int) []codextest.Record {
	records := []codextest.Record{codextest.Root(threadID(root))}
	for child := root + 1; child < root+sessionSize; child++ {
		records = append(records, evidenceOf(childOf(root, child))...)
	}
	return records
}

// discard lets nothing pile up in the backend, and tells seen of each request.
func discard(r *rig, seen func(capture.Request)) {
	r.backend.Answer(func(_ context.Context, request capture.Request) error {
		seen(request)
		return codextest.ErrDiscard
	})
}

func (r *rig) feed(requests []capture.Request) {
	for _, request := range requests {
		if err := codextest.Send(context.Background(), request, r.logs, r.traces); err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r *rig) remember(agents int) *rig {
	discard(r, func(capture.Request) {})
	for root := 0; root < agents; root += sessionSize {
		r.feed(codextest.Requests(sessionAt(root)...))
	}
	return r
}

// BenchmarkRecord compares, in turns, the cost of a record with few and with
// many agents remembered. A batch is the logs of four random sessions.
func BenchmarkRecord(b *testing.B) {
	const batch = 64
	sizes := [2]int{1000, 100_000}
	rigs := [2]*rig{start(b).remember(sizes[0]), start(b).remember(sizes[1])}
	random := rand.New(rand.NewPCG(1, 1))
	var took [2][]time.Duration
	for b.Loop() {
		for i, r := range rigs {
			var records []codextest.Record
			for len(records) < batch {
				root := random.IntN(sizes[i]/sessionSize) * sessionSize
				for n := range batch / 4 {
					records = append(records, codextest.Work(threadID(root+n%sessionSize)))
				}
			}
			requests := codextest.Requests(records...)
			began := time.Now()
			r.feed(requests)
			took[i] = append(took[i], time.Since(began))
		}
	}
	few, many := float64(quantile(took[0], 0.5))/batch, float64(quantile(took[1], 0.5))/batch
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(few, "ns/record@1k")
	b.ReportMetric(many, "ns/record@100k")
	b.ReportMetric(many/few, "ratio")
}

func quantile(samples []time.Duration, q float64) time.Duration {
	slices.Sort(samples)
	return samples[int(q*float64(len(samples)-1))]
}

func BenchmarkBytesPerAgent(b *testing.B) {
	const agents = 100_000
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for b.Loop() {
		before := heap()
		r := start(b).remember(agents)
		b.ReportMetric((heap()-before)/agents, "B/agent")
		require.NoError(b, r.stop())
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkLeavesFirst compares the time per child of a session with that of
// one a tenth its size, which is 1 if time is linear.
func BenchmarkLeavesFirst(b *testing.B) {
	perChild := func(b *testing.B, children int, parentOf func(int) int) time.Duration {
		b.Helper()
		var requests []capture.Request
		for child := children; child > 0; child-- {
			requests = append(requests, codextest.Requests(evidenceOf(childOf(parentOf(child), child))...)...)
		}
		requests = append(requests, codextest.Requests(codextest.Root(threadID(0)))...)
		r := start(b, func(c *Config) { c.MaxHeldMiB = 1024 })
		discard(r, func(capture.Request) {})
		runtime.GC()
		began := time.Now()
		r.feed(requests)
		require.NoError(b, r.stop())
		return time.Since(began) / time.Duration(children)
	}
	for _, shape := range []struct {
		name     string
		children int
		parentOf func(int) int
	}{{"10000 wide", 10_000, func(int) int { return 0 }}, {"1000 deep", 1000, func(child int) int { return child - 1 }}} {
		b.Run(shape.name, func(b *testing.B) {
			var small, large []time.Duration
			for b.Loop() {
				small = append(small, perChild(b, shape.children/10, shape.parentOf))
				large = append(large, perChild(b, shape.children, shape.parentOf))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(quantile(large, 0.5)), "ns/child")
			b.ReportMetric(float64(quantile(large, 0.5))/float64(quantile(small, 0.5)), "ratio")
		})
	}
}

type host map[component.ID]component.Component

func (h host) GetExtensions() map[component.ID]component.Component { return h }

// BenchmarkStartWith200000Stored times Start on a real file_storage.
func BenchmarkStartWith200000Stored(b *testing.B) {
	factory := filestorage.NewFactory()
	config := factory.CreateDefaultConfig().(*filestorage.Config)
	config.Directory = b.TempDir()
	files, err := factory.Create(b.Context(), extensiontest.NewNopSettings(factory.Type()), config)
	require.NoError(b, err)
	open := func() *rig {
		r := create(b, onDisk)
		require.NoError(b, r.logs.Start(b.Context(), host{codextest.DiskID: files}))
		require.NoError(b, r.traces.Start(b.Context(), nil))
		return r
	}
	require.NoError(b, open().remember(200_000).stop())
	for b.Loop() {
		r := open()
		b.StopTimer()
		require.EqualValues(b, 200_000, codextest.Metric(r.telemetry, "otelcol_processor_spawn_link_agents"))
		require.NoError(b, r.stop())
		b.StartTimer()
	}
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s/start")
}

// BenchmarkRelease times from a log with the last evidence to the release of a held span.
func BenchmarkRelease(b *testing.B) {
	r := start(b).remember(1000)
	released := make(chan time.Time, 1)
	discard(r, func(request capture.Request) {
		if !request.IsLogs() {
			released <- time.Now()
		}
	})
	var took []time.Duration
	for root := 1000; b.Loop(); root += 2 {
		c := childOf(root, root+1)
		r.feed(codextest.Requests(codextest.Span("run_turn", c.ID, "", "conversation.id", c.ID)))
		evidence := codextest.Requests(codextest.Root(c.Parent), codextest.SpawnOf(c.Parent, c.Call, c.ID))
		began := time.Now()
		r.feed(evidence)
		took = append(took, (<-released).Sub(began))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(quantile(took, 0.99).Seconds()*1000, "ms-p99")
}

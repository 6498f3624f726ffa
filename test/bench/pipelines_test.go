package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

var (
	rounds  = flag.Int("rounds", 3, "how often each row is run")
	profile = flag.Bool("profile", false, "write each row's CPU and heap profile to .build/bench; this adds to its cost")
)

// buildDir is where profiles go, and builder-config.yaml puts its collector.
var buildDir = filepath.Join(collectortest.Root(), ".build", "bench")

// cost is what one collector process used, from its start to its exit, with the command that indexes what it left.
type cost struct {
	cpu       time.Duration
	peakKiB   int64
	lostSpans int
}

// BenchmarkPipelines runs all rows at the same time, so that whatever else the
// machine does slows them alike. Each round has new processes.
func BenchmarkPipelines(b *testing.B) {
	require.Positive(b, *rounds, "-rounds")
	chosen, l := chosenRows(b), newLoad(b)
	fmt.Printf("%d sessions: %d spans and %d logs in %d requests, %d MiB, over %s; compression: %s\n",
		*sessions, l.truth.spans, l.truth.logs, len(l.exports), l.bytes>>20, l.exports[len(l.exports)-1].due.Round(time.Second), *compression)
	costs := make([][]cost, len(chosen))
	for round := range *rounds {
		var runs []run
		var senders []func(export)
		for i, r := range chosen {
			runs = append(runs, r.start(b))
			senders = append(senders, runs[i].sender(b))
		}
		l.replay(senders)
		for i, r := range runs {
			c := r.finish(b, l.truth)
			costs[i] = append(costs[i], c)
			fmt.Printf("round %d  %-24s %6.2f s %5d MiB\n", round+1, r.name, c.cpu.Seconds(), c.peakKiB>>10)
		}
	}
	require.NoError(b, printCosts(os.Stdout, chosen, costs))
	b.ReportMetric(0, "ns/op")
}

// run is a row's collector in one round.
type run struct {
	row
	collector *collectortest.Collector
	peakKiB   func() int64
	backend   *backend
	server    *httptest.Server
	profiler  string
	home      string
}

func (r row) profilePath(kind string) string {
	return filepath.Join(buildDir, r.name+"."+kind+".pprof")
}

func (r row) start(b *testing.B) run {
	b.Helper()
	started := run{row: r, backend: &backend{tally: newTally()}}
	started.server = httptest.NewServer(started.backend)
	b.Cleanup(started.server.Close)

	started.home = b.TempDir()
	options := collectortest.Options{Binary: collectortest.Binary(b), Configs: slices.Clone(r.configs), Env: environment(started.server.URL, started.home), NoMetrics: true}
	if r.stock {
		options.Binary = filepath.Join(buildDir, "reference")
	}
	if *profile {
		started.profiler = collectortest.FreeAddress(b)
		require.NoError(b, os.MkdirAll(buildDir, 0o700))
		options.Configs = append(options.Configs, fmt.Sprintf("yaml:{extensions: {pprof: {endpoint: %q, save_to_file: %q}}, service: {extensions: [%s]}}",
			started.profiler, r.profilePath("cpu"), strings.Join(append([]string{"pprof"}, r.extensions...), ",")))
	}
	started.collector, started.peakKiB = startWatched(b, options)
	return started
}

func environment(backendURL, home string) []string {
	return []string{"BACKEND_URL=" + backendURL, "JAEGER_URL=" + backendURL, "COMPRESSION=" + *compression, local.HomeVariable + "=" + home}
}

func (r run) finish(b *testing.B, truth tally) cost {
	b.Helper()
	if *profile {
		heap := call(b, http.MethodGet, "http://"+r.profiler+"/debug/pprof/heap", nil)
		require.NoError(b, os.WriteFile(r.profilePath("heap"), heap, 0o600))
	}
	r.backend.await(func(got tally) bool { return r.arrived(truth, got) })
	state := r.collector.Stop()
	r.server.Close()
	got, cpu := r.backend.tally, lifetimeCPU(state)
	if r.output == history {
		got.outputTokens, state = r.outputTokensInHistory(b)
		cpu += lifetimeCPU(state)
	}
	return cost{cpu: cpu, peakKiB: r.peakKiB(), lostSpans: r.check(b, truth, got)}
}

func lifetimeCPU(state *os.ProcessState) time.Duration { return state.UserTime() + state.SystemTime() }

func (r run) sender(b *testing.B) func(export) {
	b.Helper()
	if !r.overGRPC {
		return func(e export) { e.post(b, r.collector.URL) }
	}
	conn := dial(b, r.collector)
	return func(e export) { require.NoError(b, e.invoke(b.Context(), conn)) }
}

func (r run) outputTokensInHistory(b *testing.B) (int64, *os.ProcessState) {
	b.Helper()
	command := exec.CommandContext(b.Context(), collectortest.Binary(b), "usage", "--json", "--since", "2000-01-01")
	command.Env = append(os.Environ(), local.HomeVariable+"="+r.home, "OTELCOL_CODEX_TRANSCRIPTS=off")
	report, err := command.Output()
	require.NoError(b, err)
	var usage struct {
		Total struct {
			OutputTokens int64 `json:"output_tokens"`
		}
	}
	require.NoError(b, json.Unmarshal(report, &usage))
	return usage.Total.OutputTokens, command.ProcessState
}

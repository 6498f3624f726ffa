package bench

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

var (
	rounds  = flag.Int("rounds", 5, "how often each row is run")
	profile = flag.Bool("profile", false, "write each row's CPU and heap profile to .build/bench; this adds to its cost")
)

// buildDir is where test/bench/builder-config.yaml puts the collector.
var buildDir = filepath.Join(collectortest.Root(), ".build", "bench")

// cost is what one collector process used, from its start to its exit.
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
		var urls []string
		for i, r := range chosen {
			runs = append(runs, r.start(b))
			urls = append(urls, runs[i].collector.URL)
		}
		l.replay(b, urls)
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
}

func (r row) profilePath(kind string) string {
	return filepath.Join(buildDir, r.name+"."+kind+".pprof")
}

func (r row) start(b *testing.B) run {
	b.Helper()
	started := run{row: r, backend: &backend{tally: newTally()}}
	started.server = httptest.NewServer(started.backend)
	b.Cleanup(started.server.Close)

	configs, extensions := []string{fmt.Sprintf(plain, started.server.URL, *compression), "yaml:" + r.config}, r.extensions
	if *profile {
		started.profiler, extensions = collectortest.FreeAddress(b), append(slices.Clip(extensions), "pprof")
		configs = append(configs, fmt.Sprintf("yaml:extensions: {pprof: {endpoint: %q, save_to_file: %q}}", started.profiler, r.profilePath("cpu")))
	}
	configs = append(configs, fmt.Sprintf("yaml:service: {extensions: [%s]}", strings.Join(extensions, ",")))
	started.collector, started.peakKiB = startWatched(b, filepath.Join(buildDir, "reference"), configs)
	return started
}

func (r run) finish(b *testing.B, truth tally) cost {
	b.Helper()
	if *profile {
		heap := call(b, http.MethodGet, "http://"+r.profiler+"/debug/pprof/heap", nil)
		require.NoError(b, os.WriteFile(r.profilePath("heap"), heap, 0o600))
	}
	// Shutdown closes agent_trace's sessions, but makes groupbytrace drop what it holds.
	if r.output != agentSpans {
		r.backend.await(truth.logs + truth.spans)
	}
	state := r.collector.Stop()
	r.server.Close()
	return cost{cpu: state.UserTime() + state.SystemTime(), peakKiB: r.peakKiB(), lostSpans: r.check(b, truth, r.backend.tally)}
}

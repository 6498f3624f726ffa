package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// BenchmarkLongSession times `usage` on a session of 200,000 calls, with nothing new and after one more call. Only
// with the collector does the session have telemetry. It also gives the peak memory of the process that stays.
func BenchmarkLongSession(b *testing.B) {
	const past, batch, more = 200_000, 100, 5
	for _, beside := range []string{"nothing", "watch", "ui", "collector"} {
		b.Run("beside="+beside, func(b *testing.B) {
			home := b.TempDir()
			session := codextest.Session{Root: root, Start: time.Now().Add(-past * time.Second), TurnCalls: 10}
			var collector *collectortest.Collector
			if beside == "collector" {
				env := []string{local.HomeVariable + "=" + home}
				collector = collectortest.Start(b, collectortest.Options{Configs: []string{local.ConfigURI}, Env: env, NoMetrics: true})
			}
			work := func(from, to int) {
				session.Append(b, home, session.Lines(from, to))
				if collector != nil {
					collector.Send(b, codextest.Requests(session.Calls(from, to)...)...)
				}
			}
			for n := 0; n < past; n += batch {
				work(n, n+batch)
				// Someone looks now and then, as the collector reads no transcript.
				if collector != nil && n%10_000 == 0 {
					timeUsage(b, home, home, n+batch)
				}
			}
			timeUsage(b, home, home, past)

			// With a turn open, the session counts as running.
			work(past, past+1)
			var pid int
			switch beside {
			case "watch":
				var output func() string
				pid, output = runCommand(b, home, "tree", "--watch")
				awaitCost(b, output, past+1)
			case "ui":
				var address string
				pid, address = runUI(b, home)
				go func() {
					for ctx := b.Context(); ctx.Err() == nil; time.Sleep(time.Second) {
						get[page.State](ctx, address+"state")
					}
				}()
			case "collector":
				pid = collector.Pid()
			}
			timeUsage(b, home, home, past+1)

			var unchanged, changed []time.Duration
			for n := past + 1; n <= past+more; n++ {
				took, _ := timeUsage(b, home, home, n)
				unchanged = append(unchanged, took)
				work(n, n+1)
				took, _ = timeUsage(b, home, home, n+1)
				changed = append(changed, took)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(slices.Max(unchanged).Seconds(), "unchanged-s")
			b.ReportMetric(slices.Max(changed).Seconds(), "one-more-s")
			if pid != 0 {
				peak, err := highWaterMark(fmt.Sprintf("/proc/%d/status", pid))
				require.NoError(b, err)
				b.ReportMetric(float64(peak)/1024, "peak-MiB")
			}
		})
	}
}

func awaitCost(b *testing.B, output func() string, calls int) {
	b.Helper()
	cost := view.FormatUSD(float64(calls)*codextest.CallUSD) + ")"
	require.Eventually(b, func() bool { return strings.Contains(output(), cost) }, collectortest.Patience, collectortest.Poll)
}

// BenchmarkManySessions has 50,000 sessions in a year. It times `ui` from its start to the data of its first
// page, and gives the longest lag of `tree --watch` when old sessions are resumed, and when those go on.
func BenchmarkManySessions(b *testing.B) {
	const sessions, calls, resumed = 50_000, 4, 6
	home := b.TempDir()
	session := func(n int) codextest.Session {
		start := time.Now().Add(-time.Hour - time.Duration(n)*10*time.Minute)
		return codextest.Session{Root: fmt.Sprintf("%s%06d", root[:len(root)-6], n), Start: start, TurnCalls: calls}
	}
	for n := range sessions {
		s := session(n)
		s.Append(b, home, s.Lines(0, calls))
		require.NoError(b, os.Chtimes(filepath.Join(home, "sessions", "rollout-"+s.Root+".jsonl"), time.Time{}, s.Start))
	}
	timeUsage(b, home, home, sessions*calls)

	for name, since := range map[string]string{"30-days": "30d", "all": ""} {
		b.Run("ui/"+name, func(b *testing.B) {
			question, err := json.Marshal(page.Question{Since: since, Rows: 500})
			require.NoError(b, err)
			began := time.Now()
			_, address := runUI(b, home)
			size := download(b, address) + download(b, address+"state")
			size += download(b, address+"list?question="+url.QueryEscape(string(question)))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(time.Since(began).Seconds(), "first-page-s")
			b.ReportMetric(float64(size)/1e6, "MB")
		})
	}
	b.Run("watch", func(b *testing.B) {
		pid, output := runCommand(b, home, "tree", "--watch")
		// Each step ends at a cost that no other has had.
		lagOf := func(n, from, to int) time.Duration {
			s := session(n)
			s.Start = time.Now().Add(-time.Duration(to) * time.Second)
			s.Append(b, home, s.Lines(from, to))
			written := time.Now()
			awaitCost(b, output, to)
			return time.Since(written)
		}
		lagOf(0, calls, 5)
		var afterResuming, atWork time.Duration
		began, before := time.Now(), cpuTime(b, pid)
		for n := 1; n <= resumed; n++ {
			afterResuming = max(afterResuming, lagOf(n*1000, calls, 10*n))
			atWork = max(atWork, lagOf(n*1000, 10*n, 10*n+1))
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(afterResuming.Seconds(), "resumed-lag-s")
		b.ReportMetric(atWork.Seconds(), "lag-s")
		b.ReportMetric(100*(cpuTime(b, pid)-before).Seconds()/time.Since(began).Seconds(), "%core")
	})
}

// download returns the size of an answer.
func download(b *testing.B, address string) int64 {
	b.Helper()
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, address, nil)
	require.NoError(b, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(b, err)
	size, err := io.Copy(io.Discard, response.Body)
	require.NoError(b, err)
	require.NoError(b, response.Body.Close())
	require.Equal(b, http.StatusOK, response.StatusCode)
	return size
}

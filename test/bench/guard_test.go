package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/testkit/appservertest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// BenchmarkGuard gives the share of a core that `guard` takes beside 50 sessions of three agents: idle, and with every agent
// making a call each second, whose command prints 10 KiB. Each session has made some calls before. The server is a stand-in.
func BenchmarkGuard(b *testing.B) {
	const sessions, seconds = 50, 20
	for _, past := range []int{0, 2000} {
		b.Run(fmt.Sprintf("past=%d", past), func(b *testing.B) {
			server := appservertest.Start(b, "")
			var roots, agents []*appservertest.Thread
			for range sessions {
				root := server.NewRoot()
				for range past / 10 {
					root.Prompt()
					for range 10 {
						root.Spend(0.01)
					}
					root.Complete()
				}
				roots = append(roots, root)
			}
			pid, _ := runCommand(b, b.TempDir(), "guard", "--max-cost", "10", "--app-server", server.URL)
			require.Eventually(b, func() bool { return len(server.Heard()) > sessions }, collectortest.Patience, collectortest.Poll)
			// A thread that the guard has just heard of counts as at work.
			time.Sleep(5 * time.Second)
			b.ReportMetric(percentOfCore(b, pid, func() { time.Sleep(seconds * time.Second) }), "idle-%core")

			for _, root := range roots {
				root.Prompt()
				agents = append(agents, root, root.Spawn(), root.Spawn())
			}
			for _, agent := range agents {
				agent.Output = strings.Repeat("a line of output\n", 600)
			}
			b.ReportMetric(percentOfCore(b, pid, func() {
				pace := time.NewTicker(time.Second / time.Duration(len(agents)))
				defer pace.Stop()
				for call := range seconds * len(agents) {
					<-pace.C
					agents[call%len(agents)].Spend(0.01)
				}
			}), "working-%core")

			b.ReportMetric(timeToStop(b, roots[0]).Seconds(), "lag-s")
			peak, err := highWaterMark(fmt.Sprintf("/proc/%d/status", pid))
			require.NoError(b, err)
			b.ReportMetric(float64(peak)/1024, "peak-MiB")
		})
	}
}

func percentOfCore(b *testing.B, pid int, during func()) float64 {
	b.Helper()
	used, start := cpuTime(b, pid), time.Now()
	during()
	return 100 * (cpuTime(b, pid) - used).Seconds() / time.Since(start).Seconds()
}

// timeToStop also shows that the guard was counting.
func timeToStop(b *testing.B, root *appservertest.Thread) time.Duration {
	b.Helper()
	require.Empty(b, root.Outcome())
	for range 10 {
		root.Spend(1)
	}
	passed := time.Now()
	require.Eventually(b, func() bool { return root.Outcome() == event.Interrupted }, collectortest.Patience, time.Millisecond)
	return time.Since(passed)
}

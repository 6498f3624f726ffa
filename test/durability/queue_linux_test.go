package durability

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// startLimited is startShipped with the backend down. It also returns what restarts the collector with a limit on files.
func startLimited(t *testing.T) (r *rig, restart func(limitKiB int64)) {
	t.Helper()
	script := writeLimitedCollector(t)
	r = startShipped(t, script, quickly)
	r.agents.SetStatus(http.StatusServiceUnavailable)
	t.Parallel()
	return r, func(limitKiB int64) {
		starts := strings.Count(r.Output(), ready)
		require.NoError(t, os.WriteFile(script+".limit", fmt.Append(nil, limitKiB), 0o600))
		r.Restart()
		r.await("cat has passed on that it is ready", func() bool { return strings.Count(r.Output(), ready) > starts })
		require.NoError(t, os.Remove(script+".limit"))
	}
}

// onlyMetaKiB lets a database write its two meta pages and no other, as if it had no free page on a full disk.
var onlyMetaKiB = int64(2 * os.Getpagesize() / 1024)

// queueAll sends sessions, and stops the collector once all their spans are in the queue.
func (r *rig) queueAll(first, end int) {
	r.t.Helper()
	r.Send(r.t, sessions(r.t, first, end).Requests...)
	r.await("every session is closed", func() bool { return r.gauge(traceOpenSessions) == 0 })
	r.await("the backend has been tried", func() bool { return r.agents.Refused() > 0 })
	r.Stop()
}

func TestStartsOnAFullDiskLoseNoQueuedSpan(t *testing.T) {
	r, restartLimited := startLimited(t)
	r.queueAll(0, 8)
	// The dangerous limits are those that leave room to delete an item, and none to add it again.
	for limitKiB := onlyMetaKiB; limitKiB < r.fileSize(queueState)/1024; limitKiB *= 2 {
		restartLimited(limitKiB)
		r.Stop()
	}
	restartLimited(onlyMetaKiB)
	r.Kill()

	r.replaceBackend()
	r.deliverAll()
	requireEveryCallAndToken(t, sessions(t, 0, 8), r.agents.Spans())
	requireNoSpanTwice(t, r.agents)
}

// The connector's file has room here, so it could forget what it has given to the queue.
func TestStartsOnAFullDiskLoseNoSpanThatTheQueueCannotStore(t *testing.T) {
	const queued, all = 40, 48
	r, restartLimited := startLimited(t)
	r.queueAll(0, queued)
	r.amend(never)
	r.Restart()
	r.Send(t, sessions(t, queued, all).Requests...)
	r.Stop()

	r.amend(quickly)
	limitKiB := r.fileSize(queueState) / 3 / 1024
	for range 2 {
		restartLimited(limitKiB)
		r.await("every session is closed", func() bool { return r.gauge(traceOpenSessions) == 0 })
		r.Stop()
	}

	r.replaceBackend()
	r.deliverAll()
	requireEveryCallAndToken(t, sessions(t, 0, all), r.agents.Spans())
	requireNoSpanTwice(t, r.agents)
}

func TestADiskThatFillsAndEmptiesWhileTheBackendIsDownLosesNoSpan(t *testing.T) {
	t.Parallel()
	r := startShipped(t, "", quickly)
	r.agents.SetStatus(http.StatusServiceUnavailable)
	r.Send(t, sessions(t, 0, 4).Requests...)
	r.await("the backend has been tried", func() bool { return r.agents.Refused() > 0 })
	r.limitFiles(uint64(onlyMetaKiB) << 10)
	r.Send(t, sessions(t, 4, 8).Requests...)
	r.await("every session is closed", func() bool { return r.gauge(traceOpenSessions) == 0 })
	r.limitFiles(unix.RLIM_INFINITY)
	r.Stop()

	r.replaceBackend()
	r.deliverAll()
	requireEveryCallAndToken(t, sessions(t, 0, 8), r.agents.Spans())
	requireNoSpanTwice(t, r.agents)
}

func TestKillsDuringTheRecoveryOfAFullQueueLoseNoSpan(t *testing.T) {
	t.Parallel()
	r := startShipped(t, "", quickly)
	r.agents.SetStatus(http.StatusServiceUnavailable)
	r.queueAll(0, 8)
	r.amend("exporters: {otlp_http/jaeger: {sending_queue: {queue_size: 1024, batch: {min_size: 0}}}}")
	for n := range 8 {
		collector := r.another()
		log, err := collector.StderrPipe()
		require.NoError(t, err)
		require.NoError(t, collector.Start())
		lines := bufio.NewScanner(log)
		for !strings.Contains(lines.Text(), "Loaded queue metadata") {
			require.True(t, lines.Scan(), "the queue never began its recovery")
		}
		time.Sleep(time.Duration(n*n) * 500 * time.Microsecond)
		require.NoError(t, collector.Process.Kill())
		require.Error(t, collector.Wait())
	}

	r.replaceBackend()
	r.deliverAll()
	requireEveryCallAndToken(t, sessions(t, 0, 8), r.agents.Spans())
	requireNoSpanTwice(t, r.agents)
}

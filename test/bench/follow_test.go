package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// newCalls come one a second, after a session's past.
const newCalls = 20

// root is shaped like an ID of Codex's, by which wrap finds its transcript.
const root = "00000000-0000-4000-8000-000000000000"

// follower is a command that follows a session.
type follower struct {
	pid int
	to  collectortest.Client
	// shows reports whether the command has shown a cost. It is nil for one that can only stop.
	shows   func(usd float64) bool
	stopped func() bool
}

// BenchmarkFollow gives each command's share of a core, its longest lag and its
// peak memory while a short or a long session gains a call each second, in its transcript and its telemetry.
func BenchmarkFollow(b *testing.B) {
	for _, command := range []struct {
		name  string
		start func(b *testing.B, home string, limit float64) follower
		// pastSeconds is how long ago the session began, for each call. wrap reads no turn from before its run.
		pastSeconds int
	}{{"watch", startWatch, 1}, {"ui", startUI, 1}, {"max-cost", startWrap, 0}} {
		for _, size := range []struct{ calls, turnCalls int }{{500, 10}, {50_000, 10}, {50_000, 1}, {50_000, 100_000}} {
			b.Run(fmt.Sprintf("%s/calls=%d/turn=%d", command.name, size.calls, size.turnCalls), func(b *testing.B) {
				home := b.TempDir()
				f := command.start(b, home, (float64(size.calls+newCalls)-0.5)*codextest.CallUSD)
				f.measure(b, home, codextest.Session{Root: root, Start: time.Now().Add(-time.Duration(command.pastSeconds*size.calls) * time.Second), TurnCalls: size.turnCalls}, size.calls)
			})
		}
	}
}

func (f follower) measure(b *testing.B, home string, session codextest.Session, past int) {
	b.Helper()
	const batch = 100
	await := func(done func() bool) { require.Eventually(b, done, collectortest.Patience, collectortest.Poll) }
	work := func(from, to int) {
		session.Append(b, home, session.Lines(from, to))
		f.to.Send(b, codextest.Requests(session.Calls(from, to)...)...)
	}
	for n := 0; n < past; n += batch {
		work(n, n+batch)
	}
	// The past came at once, which no real one does.
	await(func() bool {
		before := cpuTime(b, f.pid)
		time.Sleep(time.Second)
		return cpuTime(b, f.pid)-before < time.Second/2 && (f.shows == nil || f.shows(float64(past)*codextest.CallUSD))
	})
	var lag, used time.Duration
	began, before := time.Now(), cpuTime(b, f.pid)
	for n := range newCalls {
		time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second)))
		sent := time.Now()
		used = cpuTime(b, f.pid) - before
		work(past+n, past+n+1)
		if f.shows != nil {
			await(func() bool { return f.shows(float64(past+n+1) * codextest.CallUSD) })
		} else if require.False(b, n < newCalls-1 && f.stopped()); n == newCalls-1 {
			await(f.stopped)
		}
		lag = max(lag, time.Since(sent))
	}
	peak, err := highWaterMark(fmt.Sprintf("/proc/%d/status", f.pid))
	require.NoError(b, err)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*used.Seconds()/time.Since(began).Seconds(), "%core")
	b.ReportMetric(lag.Seconds(), "lag-s")
	b.ReportMetric(float64(peak)/1024, "peak-MiB")
}

func cpuTime(b *testing.B, pid int) time.Duration {
	b.Helper()
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	require.NoError(b, err)
	var user, system time.Duration
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
	require.NoError(b, err)
	return (user + system) * 10 * time.Millisecond
}

// runCommand starts the binary, and returns its process ID and what reads its output.
func runCommand(b *testing.B, home string, args ...string) (pid int, output func() string) {
	b.Helper()
	out, err := os.Create(filepath.Join(b.TempDir(), "output"))
	require.NoError(b, err)
	command := exec.CommandContext(b.Context(), collectortest.Binary(b), args...)
	command.Env, command.Stdout = append(os.Environ(), local.HomeVariable+"="+home, "CODEX_HOME="+home, "TMPDIR="+home, codexhome.TranscriptsVariable+"="), out
	require.NoError(b, command.Start())
	b.Cleanup(func() { _, _ = command.Wait(), out.Close() })
	return command.Process.Pid, func() string {
		text, _ := os.ReadFile(out.Name())
		return string(text)
	}
}

func startBuiltin(b *testing.B, home string) collectortest.Client {
	b.Helper()
	return collectortest.Start(b, collectortest.Options{Configs: []string{local.ConfigURI}, Env: []string{local.HomeVariable + "=" + home}, NoMetrics: true}).Client
}

func startWatch(b *testing.B, home string, _ float64) follower {
	b.Helper()
	to := startBuiltin(b, home)
	pid, output := runCommand(b, home, "tree", "--watch")
	return follower{pid: pid, to: to, shows: func(usd float64) bool { return strings.Contains(output(), view.FormatUSD(usd)+")") }}
}

func runUI(b *testing.B, home string) (pid int, address string) {
	b.Helper()
	pid, output := runCommand(b, home, "ui")
	require.Eventually(b, func() bool { return strings.HasSuffix(output(), "\n") }, collectortest.Patience, collectortest.Poll)
	return pid, strings.TrimSpace(output())
}

// startUI asks what an open page does, as often.
func startUI(b *testing.B, home string, _ float64) follower {
	b.Helper()
	to := startBuiltin(b, home)
	pid, address := runUI(b, home)
	var shown atomic.Pointer[string]
	go func(ctx context.Context) {
		for version := 0; ctx.Err() == nil; time.Sleep(time.Second) {
			if state := get[page.State](ctx, address+"state?session="+root); state.SessionVersion != version {
				version = state.SessionVersion
				shown.Store(new(view.FormatUSD(get[page.Session](ctx, address+"session?key="+root).Summary.Cost.USD)))
			}
		}
	}(b.Context())
	return follower{pid: pid, to: to, shows: func(usd float64) bool { return shown.Load() != nil && *shown.Load() == view.FormatUSD(usd) }}
}

// get returns the zero value if it fails, which then never shows.
func get[T any](ctx context.Context, url string) (value T) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if response, err := http.DefaultClient.Do(request); err == nil {
		_, _ = json.NewDecoder(response.Body).Decode(&value), response.Body.Close()
	}
	return value
}

// idleCodex says where its hooks would send, and when it is interrupted.
const idleCodex = `#!/bin/sh
trap 'echo stopped; sleep 2; exit' INT
echo "$OTEL_EXPORTER_OTLP_LOGS_ENDPOINT $OTEL_EXPORTER_OTLP_LOGS_HEADERS"
while kill -0 $PPID; do sleep 0.1; done
`

func startWrap(b *testing.B, home string, limit float64) follower {
	b.Helper()
	script := filepath.Join(home, "codex-idle")
	require.NoError(b, os.WriteFile(script, []byte(idleCodex), 0o700))
	pid, output := runCommand(b, home, "wrap", fmt.Sprint("--max-cost=", limit), "--", script, "exec")
	require.Eventually(b, func() bool { return strings.HasSuffix(output(), "\n") }, collectortest.Patience, collectortest.Poll)
	endpoint, header, _ := strings.Cut(strings.TrimSpace(output()), " ")
	name, secret, _ := strings.Cut(header, "=")
	to := collectortest.Client{URL: strings.TrimSuffix(endpoint, "/v1/logs"), Header: http.Header{name: {secret}}}
	return follower{pid: pid, to: to, stopped: func() bool { return strings.Contains(output(), "stopped") }}
}

//go:build cluster

package cluster

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// fleetHosts is enough that each of four replicas has several.
const fleetHosts = 24

// codexTimeout is how long Codex waits for the answer to an export.
const codexTimeout = 10 * time.Second

// fleetCaptures last from 3 to 38 s, so that an event meets sessions at every stage. The shortest is first.
var fleetCaptures = []string{
	"0.177.4/nested-v1", "0.177.4/slow-v2", "0.177.4/outlives-turn-v2", "0.177.4/followup-v2", "0.177.4/app-server-v2",
}

// replays counts the sessions of all fleets, so that no two have the same IDs.
var replays atomic.Int64

// session is one replay of a capture.
type session struct {
	truth      capture.Truth
	start, end time.Time
	exports    []exportResult
}

type exportResult struct {
	took time.Duration
	err  error
}

// fleet is many hosts, each of which runs one session after another until it is stopped.
type fleet struct {
	gateway  *gateway
	captures []capture.Capture
	stopping atomic.Bool
	hosts    sync.WaitGroup

	mu       sync.Mutex
	sessions []session // those that have ended
}

// underTraffic runs an operation while every host is at work, and returns their sessions once all have ended.
// Each host begins its last session after the operation.
func underTraffic(t *testing.T, g *gateway, operation func()) []session {
	t.Helper()
	f := &fleet{gateway: g}
	for _, name := range fleetCaptures {
		f.captures = append(f.captures, capture.Shared(t, name))
	}
	for host := range fleetHosts {
		f.hosts.Go(func() { f.work(t.Context(), host) })
	}
	func() {
		defer f.stop() // also if the operation fails the test
		// The longer sessions get under way.
		time.Sleep(5 * time.Second)
		operation()
	}()
	return f.sessions
}

func (f *fleet) stop() {
	f.stopping.Store(true)
	f.hosts.Wait()
}

func (f *fleet) work(ctx context.Context, number int) {
	h := host{name: fmt.Sprintf("laptop-%d", number), gateway: f.gateway}
	// Real hosts do not send in step.
	time.Sleep(time.Duration(number) * time.Second / fleetHosts)
	for round := number; !f.stopping.Load(); round++ {
		f.record(h.replay(ctx, f.captures[round%len(f.captures)]))
	}
	f.record(h.replay(ctx, f.captures[0]))
}

func (f *fleet) record(ended session) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sessions = append(f.sessions, ended)
}

// host is one machine with Codex.
type host struct {
	name    string
	gateway *gateway
}

// replay sends a capture with new IDs, at its recorded pace. As in Codex, logs and spans do not wait for each other.
func (h host) replay(ctx context.Context, original capture.Capture) session {
	run := collectortest.Fresh(original, int(replays.Add(1)))
	s := session{truth: run.Truth, start: time.Now(), exports: make([]exportResult, len(run.Requests))}
	var exporters sync.WaitGroup
	for _, sendsLogs := range []bool{true, false} {
		exporters.Go(func() {
			connection := h.gateway.newClient()
			defer connection.CloseIdleConnections()
			for i, request := range run.Requests {
				if request.IsLogs() != sendsLogs {
					continue
				}
				arrival := time.Duration(run.Truth.ArrivalSeconds[i] * float64(time.Second))
				time.Sleep(time.Until(s.start.Add(arrival)))
				s.exports[i] = h.export(ctx, connection, request)
			}
		})
	}
	exporters.Wait()
	s.end = time.Now()
	return s
}

func (h host) export(ctx context.Context, connection *http.Client, request capture.Request) exportResult {
	header := http.Header{"Authorization": {*h.gateway.credential.Load()}, "X-Codex-Host": {h.name}}
	start := time.Now()
	err := collectortest.Client{URL: h.gateway.url, Header: header, HTTP: connection}.Post(ctx, request)
	return exportResult{took: time.Since(start), err: err}
}

// failures returns the errors of the session's exports that were not acknowledged.
func (s session) failures() []error {
	var failures []error
	for _, export := range s.exports {
		if export.err != nil {
			failures = append(failures, export.err)
		}
	}
	return failures
}

package durability

import (
	"context"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// traffic is sessions that are sent at the same time, newest first, until it is
// stopped. As with Codex, an export that fails is not sent again.
type traffic struct {
	cancel  context.CancelFunc
	senders sync.WaitGroup

	mu           sync.Mutex
	sessions     int
	agents       []capture.Agent
	acknowledged []capture.Request
}

func startTraffic(t *testing.T, client collectortest.Client) *traffic {
	t.Helper()
	running, cancel := context.WithCancel(t.Context())
	tr := &traffic{cancel: cancel}
	t.Cleanup(tr.stop)
	for _, name := range []string{"0.153.4/same-name-v2", "0.177.4/logs-only-v2", "0.153.4/logs-only-v1"} {
		original := capture.Load(t, name)
		tr.senders.Go(func() {
			for running.Err() == nil {
				for _, request := range newestFirst(tr.newSession(original).Requests) {
					if client.Post(t.Context(), request) == nil {
						tr.mu.Lock()
						tr.acknowledged = append(tr.acknowledged, request)
						tr.mu.Unlock()
					} else {
						time.Sleep(collectortest.Poll)
					}
				}
			}
		})
	}
	return tr
}

func (tr *traffic) newSession(original capture.Capture) capture.Capture {
	tr.mu.Lock()
	tr.sessions++
	n := tr.sessions
	tr.mu.Unlock()
	session := collectortest.Fresh(original, n)
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.agents = append(tr.agents, session.Truth.Agents...)
	return session
}

func (tr *traffic) count() int {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return len(tr.acknowledged)
}

func (tr *traffic) stop() {
	tr.cancel()
	tr.senders.Wait()
}

// disturbUnderLoad returns what was acknowledged, with the collector stopped.
func (r *rig) disturbUnderLoad(disturb func()) []capture.Request {
	r.t.Helper()
	const disturbances, exportsBetween = 5, 15
	tr := startTraffic(r.t, r.Client)
	flow := func() {
		goal := tr.count() + exportsBetween
		r.await("more exports are acknowledged", func() bool { return tr.count() >= goal })
	}
	for range disturbances {
		flow()
		disturb()
	}
	flow()
	tr.stop()
	r.Stop()
	requireNoWrongEdge(r.t, received(r.records), tr.agents)
	requireNoWrongEdge(r.t, received(r.agents), tr.agents)
	return tr.acknowledged
}

func TestReloadUnderLoad(t *testing.T) {
	t.Parallel()
	for name, overlay := range map[string]string{"storage": "{}", "memory": withoutStorage} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, withAgentTrace, overlay, "connectors: {agent_trace: {settle: 0s}}")
			starts := func() int { return strings.Count(r.Output(), ready) }
			r.await("the collector is ready for signals", func() bool { return starts() == 1 })
			acknowledged := r.disturbUnderLoad(func() {
				before := starts()
				r.Signal(syscall.SIGHUP)
				r.await("the collector has reloaded", func() bool { return starts() > before })
			})
			requireExactlyOnce(t, acknowledged, received(r.records))
			require.NotContains(t, r.Output(), "are lost")
		})
	}
}

func TestKilledUnderLoad(t *testing.T) {
	t.Parallel()
	r := start(t, withAgentTrace, "connectors: {agent_trace: {settle: 0s}}")
	acknowledged := r.disturbUnderLoad(r.Restart)
	requireAtLeastOnce(t, acknowledged, received(r.records))
}

package durability

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const (
	shortTTL = "processors: {spawn_link: {ttl: 200ms}}"
	// withQueue takes the queue's size.
	withQueue = `
exporters:
  otlp_http/records:
    retry_on_failure: {enabled: true, initial_interval: 100ms, max_interval: 200ms, max_elapsed_time: 0s}
    sending_queue:
      enabled: true
      storage: file_storage
      queue_size: `
)

func TestBackendDownForLongerThanTheTTL(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		overlay string
		status  int
	}{
		"no queue":               {"{}", http.StatusServiceUnavailable},
		"no queue or storage":    {withoutStorage, http.StatusServiceUnavailable},
		"no queue, no answer":    {"exporters: {otlp_http/records: {timeout: 1s}}", collectortest.NoAnswer},
		"a queue":                {withQueue + "1000", http.StatusServiceUnavailable},
		"a queue that overflows": {withQueue + "1", http.StatusServiceUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, r := capture.Load(t, nested), start(t, shortTTL, c.overlay)
			r.records.SetStatus(c.status)
			other := collectortest.Fresh(run, 0)
			early, late := strayChild(other), newestFirst(run.Requests)
			requests := slices.Concat(early, late)
			r.Send(t, early...)
			r.await("a wait has run out", func() bool { return r.metric(linkUnlinked) > 0 })
			r.Send(t, late...)
			refused := r.records.Refused()
			r.await("the backend is tried again", func() bool { return r.records.Refused() > refused })

			r.records.SetStatus(http.StatusOK)
			r.await("every record has arrived", func() bool {
				lost, _ := compare(requests, received(r.records))
				return lost == 0
			})
			r.Stop()
			requireNoWrongEdge(t, received(r.records), append(other.Truth.Agents, run.Truth.Agents...))
			require.Positive(t, reasons(received(r.records))[stamp.TTL])
			// An export that timed out may have arrived all the same.
			if c.status != collectortest.NoAnswer {
				requireExactlyOnce(t, requests, received(r.records))
			}
		})
	}
}

func TestRestartedWhileTheBackendsAreDown(t *testing.T) {
	t.Parallel()
	for how, restart := range map[string]func(*rig){"SIGTERM": (*rig).restartCleanly, "SIGKILL": func(r *rig) { r.Restart() }} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			run, r := capture.Load(t, nested), start(t, withAgentTrace, "connectors: {agent_trace: {settle: 0s}}")
			r.records.SetStatus(http.StatusServiceUnavailable)
			r.agents.SetStatus(http.StatusServiceUnavailable)
			r.Send(t, run.Requests...)
			r.await("agent spans are refused", func() bool { return r.agents.Refused() > 0 })
			restart(r)

			r.records.SetStatus(http.StatusOK)
			r.agents.SetStatus(http.StatusOK)
			r.closeSessions()
			requireExactlyOnce(t, run.Requests, received(r.records))
			requireFullLineage(t, received(r.records), run.Truth.Agents)
			requireEveryCallAndToken(t, run, r.agents.Spans())
		})
	}
}

func TestRefusesInputWhenFullAndTheBackendIsDown(t *testing.T) {
	t.Parallel()
	run, r := capture.Load(t, nested), start(t, "processors: {spawn_link: {max_held_mib: 2}}")
	r.records.SetStatus(http.StatusServiceUnavailable)
	var acknowledged []capture.Request
	for _, request := range newestFirst(run.Requests) {
		if err := r.Post(t.Context(), request); err == nil {
			acknowledged = append(acknowledged, request)
		} else {
			require.ErrorIs(t, err, collectortest.StatusError(http.StatusServiceUnavailable))
		}
		require.LessOrEqual(t, r.gauge(linkHeldBytes), float64(2<<20))
	}
	require.Less(t, len(acknowledged), len(run.Requests), "nothing was refused")

	// The restart would bring back a stored copy of a refused batch.
	r.Restart()
	r.records.SetStatus(http.StatusOK)
	r.restartCleanly()
	r.Stop()
	requireExactlyOnce(t, acknowledged, received(r.records))
	requireNoWrongEdge(t, received(r.records), run.Truth.Agents)
}

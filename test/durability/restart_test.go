package durability

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

func TestKilledAfterEveryBatch(t *testing.T) {
	t.Parallel()
	// Between them they need every kind of evidence that Codex gives.
	for _, name := range []string{nested, "0.177.4/logs-only-v2", "0.153.4/logs-only-v1", "0.153.4/traces-only-v2"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, r := capture.Load(t, name), start(t)
			var restored float64
			for _, request := range newestFirst(run.Requests) {
				r.Send(t, request)
				r.Restart()
				restored += r.gauge(linkHeldRecords)
			}
			require.Positive(t, restored, "no record was held over a kill")
			r.Stop()
			requireAtLeastOnce(t, run.Requests, received(r.records))
			requireFullLineage(t, received(r.records), run.Truth.Agents)
		})
	}
}

func TestResumedSessionKeepsItsLineageOverARestart(t *testing.T) {
	t.Parallel()
	// In both captures, the second Codex process sends from this request on.
	const resumedAt = 5
	for _, version := range []string{"0.153.4", "0.177.4"} {
		for how, restart := range map[string]func(*rig){"SIGTERM": (*rig).restartCleanly, "SIGKILL": func(r *rig) { r.Restart() }} {
			t.Run(version+"/"+how, func(t *testing.T) {
				t.Parallel()
				run, r := capture.Load(t, version+"/resumed-v2"), start(t)
				r.Send(t, run.Requests[:resumedAt]...)
				restart(r)
				r.Send(t, run.Requests[resumedAt:]...)
				r.awaitRelease()
				requireAtLeastOnce(t, run.Requests, received(r.records))
				requireFullLineage(t, received(r.records), run.Truth.Agents)
			})
		}
	}
}

func TestShutdownFlushesOnce(t *testing.T) {
	t.Parallel()
	for name, overlay := range map[string]string{"storage": "{}", "memory": withoutStorage} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, r := capture.Load(t, nested), start(t, overlay)
			stray := strayChild(run)
			r.Send(t, stray...)
			r.Stop()
			requireExactlyOnce(t, stray, received(r.records))
			requireNoWrongEdge(t, received(r.records), run.Truth.Agents)
			held := stray[0].Logs.LogRecordCount() + stray[1].Traces.SpanCount()
			require.Equal(t, map[stamp.Reason]int{stamp.Shutdown: held}, reasons(received(r.records)))

			r.Restart()
			r.Stop()
			requireExactlyOnce(t, stray, received(r.records))
		})
	}
}

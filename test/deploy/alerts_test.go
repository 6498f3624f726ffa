//go:build deploy

package deploy_test

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// noRoomForPhoenix lets the spans of a few dozen sessions fill the queue, and then isolate's memory.
const noRoomForPhoenix = `yaml:
processors: {isolate/phoenix: {max_held_mib: 1}}
exporters: {otlp_http/phoenix: {sending_queue: {sizer: requests, queue_size: 1, batch: {sizer: bytes}}}}
`

// unlinkableRelease returns a run of a Codex that no longer says who spawned whom.
func unlinkableRelease(t *testing.T, version string) capture.Capture {
	t.Helper()
	run := capture.Load(t, "0.177.4/logs-only-v2")
	for _, request := range run.Requests {
		for _, resource := range request.Logs.ResourceLogs().All() {
			resource.Resource().Attributes().PutStr("service.version", version)
			for _, scope := range resource.ScopeLogs().All() {
				scope.LogRecords().RemoveIf(func(record plog.LogRecord) bool {
					return text(record.Attributes(), "event.name") == "codex.agent_communication"
				})
			}
		}
	}
	return run
}

func TestPrometheusAlertsOnTheReleaseThatStoppedLinking(t *testing.T) {
	sink, down := collectortest.NewSink(t), collectortest.NewSink(t)
	down.SetStatus(http.StatusServiceUnavailable)
	sink.SetStatus(http.StatusUnauthorized)
	collector := collectortest.Start(t, collectortest.Options{
		Configs: append(layers("jaeger.yaml", "logs.yaml", "phoenix.yaml"), quickSettle, promptLogs, noRoomForPhoenix, "yaml:processors::spawn_link::ttl: 3s"),
		Env:     []string{"JAEGER_URL=" + sink.URL, "LOGS_URL=" + sink.URL, "PHOENIX_COLLECTOR_ENDPOINT=" + down.URL},
	})
	server := startPrometheus(t, read(t, shipped("collector/alerts.yaml")),
		fmt.Sprintf("scrape_configs: [{job_name: collector, static_configs: [{targets: [%q]}]}]", collector.MetricsAddress))

	releases, session := []capture.Capture{capture.Load(t, "0.177.4/nested-v2"), unlinkableRelease(t, "9.9.9")}, 0
	eventually(t, func(c *assert.CollectT) {
		// The rules look at rates, so the sessions keep coming.
		for _, release := range releases {
			session++
			for _, request := range collectortest.Fresh(release, session).Requests {
				require.NoError(c, collector.Post(t.Context(), request))
			}
		}
		alerts := server.query(t, c, "ALERTS", time.Now(), "alertname", "codex_version", "exporter")
		assert.ElementsMatch(c, []string{
			"CodexLinkRateLow 9.9.9", "CodexBackendRejects otlp_http/jaeger", "CodexBackendRejects otlp_http/logs",
			"CodexBackendQueueFilling otlp_http/phoenix", "CodexBackendQueueFilling isolate/phoenix", "CodexBackendQueueOverflows isolate/phoenix",
		}, slices.Collect(maps.Keys(alerts)))
	})
	assert.Equal(t, figures{"0.177.4": 1, "9.9.9": 0}, server.panels(t, t, time.Now().Add(-time.Hour))["Link rate by Codex version"])

	metrics := collector.OwnMetrics()
	for _, name := range regexp.MustCompile(`otelcol_\w+[a-z]\b`).FindAllString(read(t, shipped("collector/alerts.yaml")), -1) {
		assert.Contains(t, metrics, "\n"+name+"{")
	}
}

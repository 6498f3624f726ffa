//go:build deploy

package deploy_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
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

	// The rules on our other counters fire in the next test.
	metrics := collector.OwnMetrics()
	for _, name := range regexp.MustCompile(`otelcol_(exporter_(queue|send)|receiver)_\w+[a-z]\b`).FindAllString(read(t, shipped("collector/alerts.yaml")), -1) {
		assert.Contains(t, metrics, "\n"+name+"{")
	}
}

func TestPrometheusAlertsOnEachLossWithinTheCollector(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"partialSuccess": {"rejectedSpans": 1}}`)
	}))
	defer backend.Close()
	collector := collectortest.Start(t, collectortest.Options{
		Configs: append(layers("jaeger.yaml", "prometheus.yaml"), quickSettle, `yaml:
extensions: {request_limit: {max_items: 5000}, file_storage/small: {directory: ., max_size: 65536}}
processors: {spawn_link: {storage: file_storage/small}}
connectors: {agent_trace: {max_held_mib: 1}}
service: {extensions: [file_storage, file_storage/small]}`),
		Env: []string{"JAEGER_URL=" + backend.URL, "PROMETHEUS_ADDRESS=" + collectortest.FreeAddress(t)},
	})
	server := startPrometheus(t, read(t, shipped("collector/alerts.yaml")),
		fmt.Sprintf("scrape_configs: [{job_name: collector, static_configs: [{targets: [%q]}]}]", collector.MetricsAddress))

	var records []codextest.Record
	for n := range 11_000 {
		id := strconv.Itoa(n)
		records = append(records, codextest.Root(id), codextest.Log("codex.sse_event", id, "model", id, "input_token_count", "1", "output_token_count", "1"))
	}
	require.Error(t, collector.Post(t.Context(), codextest.Requests(records...)[0]))
	for batch := range slices.Chunk(records, 400) {
		collector.Send(t, codextest.Requests(batch...)...)
	}
	eventually(t, func(c *assert.CollectT) {
		assert.Subset(c, slices.Collect(maps.Keys(server.query(t, c, "ALERTS", time.Now(), "alertname"))),
			[]string{"CodexBackendRejectsSome", "CodexRequestsRefused", "CodexSessionsClosedEarly", "CodexSeriesOverflow", "CodexStorageFails"})
	})
}

func TestPrometheusAlertsOnTheFirstRefusedCredential(t *testing.T) {
	admin := shell{dir: t.TempDir()}
	admin.run(t, shipped("gateway/new-credential"), "payments")
	collector := startWithCredentials(t, admin.dir+"/htpasswd")
	server := startPrometheus(t, read(t, shipped("collector/alerts.yaml")),
		fmt.Sprintf("scrape_configs: [{job_name: collector, static_configs: [{targets: [%q]}]}]", collector.MetricsAddress))

	collector.Header = http.Header{"Authorization": {"Basic cGF5bWVudHM6d3Jvbmc="}} // payments:wrong
	err := collector.Post(t.Context(), codextest.Requests(codextest.Root("root"))[0])
	require.ErrorIs(t, err, collectortest.StatusError(http.StatusUnauthorized))
	eventually(t, func(c *assert.CollectT) {
		alerts := server.query(t, c, "ALERTS", time.Now(), "alertname", "reason")
		assert.Equal(c, []string{"CodexCredentialRefused wrong_password"}, slices.Collect(maps.Keys(alerts)))
	})
}

func TestPrometheusOnlyWarnsOfUploadsThatBreakOff(t *testing.T) {
	collector := collectortest.Start(t, collectortest.Options{Configs: layers()})
	server := startPrometheus(t, read(t, shipped("collector/alerts.yaml")),
		fmt.Sprintf("scrape_configs: [{job_name: collector, static_configs: [{targets: [%q]}]}]", collector.MetricsAddress))

	const halfARequest = "POST /v1/logs HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{"
	eventually(t, func(c *assert.CollectT) {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", collector.Address)
		require.NoError(c, err)
		_, err = io.WriteString(conn, halfARequest)
		require.NoError(c, errors.Join(err, conn.Close()))
		alerts := server.query(t, c, "ALERTS", time.Now(), "alertname")
		assert.Equal(c, []string{"CodexUploadsStall"}, slices.Collect(maps.Keys(alerts)))
	})
}

func TestPrometheusAlertsOnADamagedState(t *testing.T) {
	state := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(state, "connector_agent_trace_"), []byte("no database"), 0o600))
	collector := collectortest.Start(t, collectortest.Options{Configs: layers(), Env: []string{"STATE_DIR=" + state}})
	server := startPrometheus(t, read(t, shipped("collector/alerts.yaml")),
		fmt.Sprintf("scrape_configs: [{job_name: collector, static_configs: [{targets: [%q]}]}]", collector.MetricsAddress))

	eventually(t, func(c *assert.CollectT) {
		alerts := server.query(t, c, "ALERTS", time.Now(), "alertname")
		assert.Equal(c, []string{"CodexStateDamaged"}, slices.Collect(maps.Keys(alerts)))
	})
}

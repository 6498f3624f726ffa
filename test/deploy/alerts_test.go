//go:build deploy

package deploy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const prometheusConfig = `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: collector, static_configs: [{targets: [%q]}]}]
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
	sink, dir, api := collectortest.NewSink(t), t.TempDir(), collectortest.FreeAddress(t)
	sink.SetStatus(http.StatusUnauthorized)
	collector := collectortest.Start(t, collectortest.Options{
		Configs: append(layers("jaeger.yaml", "logs.yaml"), quickSettle, promptLogs, "yaml:processors::spawn_link::ttl: 3s"),
		Env:     []string{"JAEGER_URL=" + sink.URL, "LOGS_URL=" + sink.URL},
	})
	config := fmt.Sprintf(prometheusConfig, shipped("collector/alerts.yaml"), collector.MetricsAddress)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	collectortest.StartServer(t, collectortest.Server{Path: "prometheus", Args: []string{"--web.listen-address=" + api}, Dir: dir, Address: api})

	releases, session := []capture.Capture{capture.Load(t, "0.177.4/nested-v2"), unlinkableRelease(t, "9.9.9")}, 0
	eventually(t, func(c *assert.CollectT) {
		// The rules look at rates, so the sessions keep coming.
		for _, release := range releases {
			session++
			for _, request := range collectortest.Fresh(release, session).Requests {
				require.NoError(c, collector.Post(t.Context(), request))
			}
		}
		body, err := get(t.Context(), "http://"+api+"/api/v1/alerts")
		require.NoError(c, err)
		var answer struct {
			Data struct {
				Alerts []struct{ Labels map[string]string }
			}
		}
		require.NoError(c, json.Unmarshal([]byte(body), &answer))
		var alerts []string
		for _, alert := range answer.Data.Alerts {
			alerts = append(alerts, alert.Labels["alertname"]+" "+alert.Labels["codex_version"]+alert.Labels["exporter"])
		}
		assert.ElementsMatch(c, []string{
			"CodexLinkRateLow 9.9.9", "CodexBackendRejects otlp_http/jaeger", "CodexBackendRejects otlp_http/logs",
		}, alerts)
	})

	metrics := collector.OwnMetrics()
	for _, name := range regexp.MustCompile(`otelcol_\w+`).FindAllString(read(t, shipped("collector/alerts.yaml")), -1) {
		assert.Contains(t, metrics, "\n"+name+"{")
	}
}

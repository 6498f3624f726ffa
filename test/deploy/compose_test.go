package deploy_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// threeBackends has a sink for each signal.
type threeBackends struct{ spans, logs, metrics *collectortest.Sink }

func newThreeBackends(t *testing.T) threeBackends {
	t.Helper()
	return threeBackends{collectortest.NewSink(t), collectortest.NewSink(t), collectortest.NewSink(t)}
}

func (b threeBackends) env() []string {
	return []string{"JAEGER_URL=" + b.spans.URL, "LOGS_URL=" + b.logs.URL, "METRICS_URL=" + b.metrics.URL}
}

func threeBackendsOver(base string) []string {
	return []string{base, shipped("collector/jaeger.yaml"), shipped("collector/logs.yaml"), shipped("collector/metrics.yaml"), quickSettle, promptLogs}
}

// requireExact requires that each backend has all of the run, and nothing twice. A nil backend is skipped.
func (b threeBackends) requireExact(tb require.TestingT, run capture.Capture) {
	var tokens, turns int64
	for _, agent := range run.Truth.Agents {
		tokens, turns = tokens+agent.OutputTokens, turns+int64(len(agent.Turns))
	}
	if b.spans != nil {
		spans := b.spans.Spans()
		index := indexSpans(spans)
		index.requireTree(tb, run.Truth)
		require.Len(tb, spans, len(index.byID), "spans are repeated")
	}
	if b.logs != nil {
		require.Len(tb, b.logs.Logs(), countLogs(run.Requests))
	}
	if b.metrics != nil {
		require.Equal(tb, map[string]int64{"": tokens}, sumBy(b.metrics, "codex.tokens.output", ""))
		require.Equal(tb, map[string]int64{"": turns}, sumBy(b.metrics, "codex.turns", ""))
	}
}

func TestBackendsWorkOverTheBuiltInConfigWhichStillRecords(t *testing.T) {
	t.Parallel()
	run, sinks, home := withIdentity(t), newThreeBackends(t), "OTELCOL_CODEX_HOME="+t.TempDir()
	collector := collectortest.Start(t, collectortest.Options{Configs: threeBackendsOver("builtin:config"), Env: append(sinks.env(), home)})
	collector.Send(t, run.Requests...)
	eventually(t, func(c *assert.CollectT) { sinks.requireExact(c, run) })
	collector.Stop()

	assertPrivate(t, "the exports", exported(sinks.spans)+exported(sinks.logs)+exported(sinks.metrics), "codex.project")
	tree := shell{env: []string{home}}.run(t, collectortest.Binary(t), "tree", "--json")
	for _, agent := range run.Truth.Agents {
		assert.Contains(t, tree, agent.ID)
	}
}

func TestAFullQueueDisturbsNoOtherBackend(t *testing.T) {
	for _, name := range []string{"jaeger", "logs", "metrics"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, all := capture.Load(t, "0.177.4/nested-v2"), newThreeBackends(t)
			healthy := all
			down := map[string]**collectortest.Sink{"jaeger": &healthy.spans, "logs": &healthy.logs, "metrics": &healthy.metrics}[name]
			troubled := *down
			*down = nil
			troubled.SetStatus(http.StatusServiceUnavailable)
			roomForOne := "yaml:exporters::otlp_http/" + name + ": {retry_on_failure: {initial_interval: 100ms, max_interval: 1s}, " +
				"sending_queue: {sizer: requests, queue_size: 1, batch: {sizer: bytes}}}"
			collector := collectortest.Start(t, collectortest.Options{
				Configs: append(threeBackendsOver(shipped("collector/pipeline.yaml")), roomForOne), Env: all.env(),
			})
			collector.Send(t, run.Requests...)
			eventually(t, func(c *assert.CollectT) { assert.NotZero(c, troubled.Refused()) })

			// The queue's one place is now taken, so a second session overflows it.
			second := collectortest.Fresh(run, 1)
			collector.Send(t, second.Requests...)
			run.Requests, run.Truth.Agents = append(run.Requests, second.Requests...), append(run.Truth.Agents, second.Truth.Agents...)
			eventually(t, func(c *assert.CollectT) {
				assert.Regexp(c, `otelcol_exporter_enqueue_failed_\w+\{exporter="otlp_http/`+name, collector.OwnMetrics())
				healthy.requireExact(c, run)
			})

			troubled.SetStatus(http.StatusOK)
			eventually(t, func(c *assert.CollectT) { all.requireExact(c, run) })
			collector.Stop()
			all.requireExact(t, run)
		})
	}
}

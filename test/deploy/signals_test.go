package deploy_test

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// point is a sum's value to the nearest whole, or a histogram's count, with its own and its resource's labels.
type point struct {
	metric string
	labels pcommon.Map
	value  int64
}

func points(sink *collectortest.Sink) (all []point) {
	for _, export := range sink.Exports() {
		for _, resource := range export.Metrics.ResourceMetrics().All() {
			for _, scope := range resource.ScopeMetrics().All() {
				for _, metric := range scope.Metrics().All() {
					all = append(all, pointsOf(metric, resource.Resource())...)
				}
			}
		}
	}
	return all
}

func pointsOf(metric pmetric.Metric, resource pcommon.Resource) (all []point) {
	add := func(attributes pcommon.Map, value int64) {
		labels := pcommon.NewMap()
		attributes.CopyTo(labels)
		for key, label := range resource.Attributes().All() {
			label.CopyTo(labels.PutEmpty(key))
		}
		all = append(all, point{metric.Name(), labels, value})
	}
	if metric.Type() == pmetric.MetricTypeSum {
		for _, p := range metric.Sum().DataPoints().All() {
			add(p.Attributes(), p.IntValue()+int64(math.Round(p.DoubleValue())))
		}
		return all
	}
	for _, p := range metric.Histogram().DataPoints().All() {
		add(p.Attributes(), int64(p.Count()))
	}
	return all
}

// sumBy adds a metric's points up by one label.
func sumBy(sink *collectortest.Sink, metric, label string) map[string]int64 {
	sums := map[string]int64{}
	for _, p := range points(sink) {
		if p.metric == metric {
			sums[text(p.labels, label)] += p.value
		}
	}
	return sums
}

func deriveMetrics(t *testing.T, requests []capture.Request) *collectortest.Sink {
	t.Helper()
	sink := collectortest.NewSink(t)
	collectortest.Start(t, collectortest.Options{
		Configs: append(layers("metrics.yaml"), quickSettle),
		Env:     []string{"METRICS_URL=" + sink.URL},
	}).Send(t, requests...)
	return sink
}

func depth(truth capture.Truth, agent capture.Agent) int {
	for _, parent := range truth.Agents {
		if parent.ID == agent.Parent {
			return depth(truth, parent) + 1
		}
	}
	return 0
}

func TestTokenMetricsAreTheTruth(t *testing.T) {
	// With no span sampled, and with the warm-ups of a WebSocket.
	for _, name := range []string{"0.177.4/nested-v1", "0.177.4/unsampled-v2", "0.177.4/code-shell-v2"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := capture.Load(t, name)
			want := map[string]map[string]int64{"input": {}, "cached": {}, "output": {}, "reasoning": {}}
			for _, agent := range run.Truth.Agents {
				level := strconv.Itoa(depth(run.Truth, agent))
				want["input"][level] += agent.InputTokens
				want["cached"][level] += agent.CachedTokens
				want["output"][level] += agent.OutputTokens
				want["reasoning"][level] += agent.ReasoningTokens
			}
			sink := deriveMetrics(t, run.Requests)
			eventually(t, func(c *assert.CollectT) {
				for kind, byDepth := range want {
					assert.Equal(c, byDepth, sumBy(sink, "codex.tokens."+kind, "codex.agent_depth"), kind)
				}
			})
		})
	}
}

func TestDeltasAndPrometheusTotalsWorkTogether(t *testing.T) {
	t.Parallel()
	run, sink, address := capture.Load(t, "0.177.4/nested-v2"), collectortest.NewSink(t), collectortest.FreeAddress(t)
	collector := collectortest.Start(t, collectortest.Options{
		Configs: append(layers("metrics.yaml", "prometheus.yaml"), quickSettle),
		Env:     []string{"METRICS_URL=" + sink.URL, "PROMETHEUS_ADDRESS=" + address},
	})
	// The second session adds to the series of the first.
	for sessions := 1; sessions <= 2; sessions++ {
		collector.Send(t, collectortest.Fresh(run, sessions).Requests...)
		want := int64(sessions) * run.Truth.Agent("root").OutputTokens
		eventually(t, func(c *assert.CollectT) {
			assert.Equal(c, want, sumBy(sink, "codex.tokens.output", "codex.agent_depth")["0"])
			scraped, err := get(t.Context(), "http://"+address+"/metrics")
			require.NoError(c, err)
			assert.Regexp(c, `(?m)^codex_tokens_output_total\{codex_agent_depth="0".*\} `+strconv.FormatInt(want, 10)+"$", scraped)
		})
	}
}

func TestTurnMetricsTellOutcomesAndCausesAndNameNoID(t *testing.T) {
	t.Parallel()
	run := capture.Load(t, "0.177.4/causes-v2")
	for _, request := range run.Requests {
		for _, logs := range request.Logs.ResourceLogs().All() {
			logs.Resource().Attributes().PutStr("team", "payments")
		}
		for _, spans := range request.Traces.ResourceSpans().All() {
			spans.Resource().Attributes().PutStr("team", "payments")
		}
	}
	outcomes := map[string]int64{}
	for _, agent := range run.Truth.Agents {
		outcomes[cmp.Or(run.Truth.Outcomes[agent.Label], "completed")] += int64(len(agent.Turns))
	}
	sink := deriveMetrics(t, run.Requests)
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, outcomes, sumBy(sink, "codex.turns", "codex.turn_outcome"))
		assert.Equal(c, outcomes, sumBy(sink, "codex.turn.duration", "codex.turn_outcome"))
	})
	causes := sumBy(sink, "codex.turns", "error.type")
	delete(causes, "")
	assert.Len(t, causes, int(outcomes["failed"]), "each child of this capture fails in its own way")

	allowed := []string{
		"team", "codex.model", "codex.agent_depth", "codex.turn_outcome", "error.type",
		"codex.effort", "service.name", "service.version",
		"service.instance.id", // the collector's own, so that replicas write different series
	}
	for _, p := range points(sink) {
		require.Subset(t, allowed, slices.Collect(maps.Keys(p.labels.AsRaw())), p.metric)
		require.Equal(t, "payments", text(p.labels, "team"), p.metric)
		require.Equal(t, "gpt-5.6-sol", text(p.labels, "codex.model"), p.metric)
	}
}

package agentmetricsconnector

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/connector/agentmetricsconnector/internal/metadata"
	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

func fromLogs(t *testing.T, config Config, next consumer.Metrics) connector.Logs {
	t.Helper()
	c, err := NewFactory().CreateLogsToMetrics(t.Context(), connectortest.NewNopSettings(metadata.Type), &config, next)
	require.NoError(t, err)
	return c
}

func metricsNamed(sink *consumertest.MetricsSink, of instrument) (found []pmetric.Metric) {
	for _, batch := range sink.AllMetrics() {
		for _, group := range batch.ResourceMetrics().All() {
			for _, metric := range group.ScopeMetrics().At(0).Metrics().All() {
				if metric.Name() == of.name {
					found = append(found, metric)
				}
			}
		}
	}
	return found
}

func pointsOf(sink *consumertest.MetricsSink, of instrument) (found []pmetric.NumberDataPoint) {
	for _, metric := range metricsNamed(sink, of) {
		for _, point := range metric.Sum().DataPoints().All() {
			found = append(found, point)
		}
	}
	return found
}

func total(sink *consumertest.MetricsSink, of instrument) (sum float64) {
	for _, point := range pointsOf(sink, of) {
		sum += float64(point.IntValue()) + point.DoubleValue()
	}
	return sum
}

// calls returns a usage log of a million output tokens for each model.
func calls(models ...string) plog.Logs {
	logs := plog.NewLogs()
	group := logs.ResourceLogs().AppendEmpty()
	group.Resource().Attributes().PutStr("team", "payments")
	records := group.ScopeLogs().AppendEmpty().LogRecords()
	for _, model := range models {
		attributes := records.AppendEmpty().Attributes()
		attributes.PutStr("event.name", "codex.sse_event")
		attributes.PutStr("model", model)
		attributes.PutStr("service_tier", "flex")
		attributes.PutStr("model_reasoning_effort", "low")
		attributes.PutStr("input_token_count", "0")
		attributes.PutStr("output_token_count", "1000000")
		attributes.PutInt("codex.agent_depth", 2)
	}
	return logs
}

func TestUsageEqualsTheTruth(t *testing.T) {
	for _, name := range capture.ServiceNames(t) {
		t.Run(name, func(t *testing.T) {
			recorded, sink := capture.Load(t, name), new(consumertest.MetricsSink)
			c := fromLogs(t, Config{Temporality: Delta}, sink)
			for _, request := range recorded.Requests {
				codex.Redactor{DropUnused: true}.Logs(request.Logs)
				require.NoError(t, c.ConsumeLogs(t.Context(), request.Logs))
			}
			want := map[instrument]float64{}
			for _, agent := range recorded.Truth.Agents {
				want[inputTokens] += float64(agent.InputTokens)
				want[cachedTokens] += float64(agent.CachedTokens)
				want[cacheWriteTokens] += float64(agent.CacheWriteTokens)
				want[outputTokens] += float64(agent.OutputTokens)
				want[reasoningTokens] += float64(agent.ReasoningTokens)
				if agent.CostUSD == nil {
					want[unpricedCalls] += float64(len(agent.Calls))
				} else {
					want[cost] += *agent.CostUSD
				}
			}
			for of, sum := range want {
				assert.InDelta(t, sum, total(sink, of), 1e-6, of.name)
			}
		})
	}
}

func TestAModelWithNoPriceHasNoCostPoint(t *testing.T) {
	sink, card := new(consumertest.MetricsSink), price.Card{Rates: price.Rates{Input: new(1.0), Output: new(3.0)}}
	c := fromLogs(t, Config{Temporality: Delta, Prices: price.Overrides{"ours": {Card: card, Tiers: map[string]price.Card{"flex": card}}}}, sink)
	require.NoError(t, c.ConsumeLogs(t.Context(), calls("ours", "theirs", "ours")))

	costs := pointsOf(sink, cost)
	require.Len(t, costs, 1)
	assert.InDelta(t, 6, costs[0].DoubleValue(), 1e-9)
	assert.Equal(t, map[string]any{
		"team": "payments", "codex.model": "ours", "codex.service_tier": "flex", "codex.effort": "low", "codex.agent_depth": int64(2),
	}, costs[0].Attributes().AsRaw())
	assert.InDelta(t, 1, total(sink, unpricedCalls), 0)
}

func TestPointsCoverABatchOrAllSinceTheStart(t *testing.T) {
	for temporality, want := range map[Temporality]int64{Delta: 1e6, Cumulative: 2e6} {
		sink := new(consumertest.MetricsSink)
		c := fromLogs(t, Config{Temporality: temporality}, sink)
		for range 2 {
			require.NoError(t, c.ConsumeLogs(t.Context(), calls("m")))
		}
		got := pointsOf(sink, outputTokens)
		require.Len(t, got, 2)
		assert.Equal(t, want, got[1].IntValue())
		assert.Greater(t, got[1].Timestamp(), got[0].Timestamp())
		starts := map[Temporality]pcommon.Timestamp{Delta: got[0].Timestamp(), Cumulative: got[0].StartTimestamp()}
		assert.Equal(t, starts[temporality], got[1].StartTimestamp())
	}
}

func TestOnlyARefusedDeltaAsksForARetry(t *testing.T) {
	refusing := consumertest.NewErr(errors.New("full"))
	require.Error(t, fromLogs(t, Config{Temporality: Delta}, refusing).ConsumeLogs(t.Context(), calls("m")))
	require.NoError(t, fromLogs(t, Config{Temporality: Cumulative}, refusing).ConsumeLogs(t.Context(), calls("m")))
}

func TestSeriesPastTheLimitAreAddedUpInOne(t *testing.T) {
	models := make([]string, maxSeries+5)
	for i := range models {
		models[i] = strconv.Itoa(i)
	}
	sink := new(consumertest.MetricsSink)
	require.NoError(t, fromLogs(t, Config{Temporality: Cumulative}, sink).ConsumeLogs(t.Context(), calls(models...)))
	assert.Len(t, pointsOf(sink, unpricedCalls), maxSeries+1)
	assert.InDelta(t, len(models), total(sink, unpricedCalls), 0)
}

func TestTurnsLeaveSideThreadsOut(t *testing.T) {
	traces := ptrace.NewTraces()
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for _, attributes := range []map[string]any{
		{keyOutcome: "completed"},
		{keyOutcome: "completed", "codex.agent_type": "review", "codex.spawn_tool_use_id": "call_1"},
		{keyOutcome: "incomplete"},
		{keyOutcome: "completed", "codex.agent_type": "title"},
		{"gen_ai.operation.name": "chat"},
	} {
		span := spans.AppendEmpty()
		span.SetEndTimestamp(pcommon.Timestamp(2 * time.Second))
		require.NoError(t, span.Attributes().FromRaw(attributes))
	}
	sink := new(consumertest.MetricsSink)
	c, err := NewFactory().CreateTracesToMetrics(t.Context(), connectortest.NewNopSettings(metadata.Type), createDefaultConfig(), sink)
	require.NoError(t, err)
	require.NoError(t, c.ConsumeTraces(t.Context(), traces))

	assert.InDelta(t, 3, total(sink, turnCount), 0)
	durations := metricsNamed(sink, turnDuration)[0].Histogram().DataPoints()
	require.Equal(t, 1, durations.Len())
	assert.InDelta(t, 4, durations.At(0).Sum(), 0)
	assert.Equal(t, []uint64{0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}, durations.At(0).BucketCounts().AsRaw())
}

func TestAWrongSettingIsNamed(t *testing.T) {
	require.ErrorContains(t, confmap.Validate(&Config{Temporality: "total"}), `temporality: must be delta or cumulative, not "total"`)
	require.ErrorContains(t, confmap.Validate(&Config{Temporality: Delta, Prices: price.Overrides{"m": {}}}), "prices: m::input")
}

package agenttraceconnector

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/processor/spawnlinkprocessor"
)

// metricsBackend is a metrics pipeline that can refuse.
type metricsBackend struct {
	consumertest.MetricsSink
	refusal atomic.Pointer[error]
}

func (b *metricsBackend) ConsumeMetrics(ctx context.Context, metrics pmetric.Metrics) error {
	if refusal := b.refusal.Load(); refusal != nil {
		return *refusal
	}
	return b.MetricsSink.ConsumeMetrics(ctx, metrics)
}

// attach is the option that adds the pipeline.
func (b *metricsBackend) attach(s *setup) { s.metrics = b }

func (b *metricsBackend) metrics(of instrument) (found []pmetric.Metric) {
	for _, batch := range b.AllMetrics() {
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

func (b *metricsBackend) points(of instrument) (found []pmetric.NumberDataPoint) {
	for _, metric := range b.metrics(of) {
		for _, point := range metric.Sum().DataPoints().All() {
			found = append(found, point)
		}
	}
	return found
}

// by adds a metric up by one label.
func (b *metricsBackend) by(of instrument, label string) map[string]float64 {
	sums := map[string]float64{}
	for _, point := range b.points(of) {
		var key string
		if value, ok := point.Attributes().Get(label); ok {
			key = value.AsString()
		}
		sums[key] += float64(point.IntValue()) + point.DoubleValue()
	}
	return sums
}

func (b *metricsBackend) total(of instrument) float64 { return b.by(of, "")[""] }

// assertTruth asserts every token of a capture once.
func (b *metricsBackend) assertTruth(t *testing.T, truth capture.Truth) {
	t.Helper()
	want := map[instrument]int64{}
	for _, agent := range truth.Agents {
		want[inputTokens] += agent.InputTokens
		want[cachedTokens] += agent.CachedTokens
		want[cacheWriteTokens] += agent.CacheWriteTokens
		want[outputTokens] += agent.OutputTokens
		want[reasoningTokens] += agent.ReasoningTokens
	}
	for of, sum := range want {
		assert.InDelta(t, sum, b.total(of), 0, of.name)
	}
}

func (spans exported) cost() (total float64) {
	for _, o := range spans {
		usd, _ := strconv.ParseFloat(o.Get("codex.cost_usd"), 64)
		total += usd
	}
	return total
}

func TestMetricsAreTheTruthWhenEveryExportComesTwice(t *testing.T) {
	for _, name := range capture.ServiceNames(t) {
		c := capture.Shared(t, name)
		bubble(t, name, func(t *testing.T) {
			got := new(metricsBackend)
			r := start(t, got.attach)
			r.pace(c, func(i int) { r.sendRequests(c.Requests[i]) })
			spans := r.finish()

			got.assertTruth(t, c.Truth)
			var usd float64
			var unpriced int
			for _, agent := range c.Truth.Agents {
				unpriced += len(agent.Abandoned)
				if cost, priced := agent.Cost(); priced {
					usd += cost
				} else {
					unpriced += len(agent.Calls)
				}
			}
			assert.InDelta(t, usd, got.total(listCost), 1e-6)
			assert.InDelta(t, spans.cost(), got.total(listCost), 1e-9)
			assert.InDelta(t, unpriced, got.total(unpricedCalls), 0)
		})
	}
}

func TestSpansAloneGiveACostThatIsMarkedAsAnEstimate(t *testing.T) {
	c := capture.Shared(t, "0.177.4/service-nested-v2")
	synctest.Test(t, func(t *testing.T) {
		got := new(metricsBackend)
		r := start(t, got.attach)
		r.sendRequests(slices.DeleteFunc(slices.Clone(c.Requests), capture.Request.IsLogs)...)
		usd := r.finish().cost()
		require.Positive(t, usd)
		got.assertTruth(t, c.Truth)
		assert.InDeltaMapValues(t, map[string]float64{"true": usd}, got.by(listCost, "codex.cost_estimated"), 1e-9)
	})
}

func TestUnsampledWorkCountsInMetrics(t *testing.T) {
	c, nested := capture.Shared(t, "0.177.4/unsampled-v2"), capture.Shared(t, "0.177.4/nested-v2")
	bubble(t, "Codex sends no spans", func(t *testing.T) {
		got := new(metricsBackend)
		r := start(t, got.attach)
		r.sendRequests(c.Requests...)
		assert.Empty(t, r.finish())
		got.assertTruth(t, c.Truth)
	})
	bubble(t, "only the collector knows the parent", func(t *testing.T) {
		got := new(metricsBackend)
		r := start(t, got.attach, configured(codextest.Traceparent("app", "app", false)))
		r.sendRequests(nested.Requests...)
		assert.Empty(t, r.finish())
		got.assertTruth(t, nested.Truth)
		assert.Equal(t, map[string]float64{"completed": 4}, got.by(turnCount, "codex.turn_outcome"))
	})
}

func TestMetricsHaveTheDepthWhereverLineageIsWritten(t *testing.T) {
	c := capture.Shared(t, "0.177.4/nested-v2")
	for _, target := range []spawnlinkprocessor.Target{spawnlinkprocessor.TargetRecord, spawnlinkprocessor.TargetResource} {
		bubble(t, string(target), func(t *testing.T) {
			got := new(metricsBackend)
			r := start(t, got.attach, func(s *setup) { s.writeTo = target })
			r.sendRequests(c.Requests...)
			spans, want := r.finish(), map[string]float64{}
			for _, depth := range []string{"0", "1", "2"} {
				want[depth] = float64(spans.with(stamp.KeyDepth, depth).sum("gen_ai.usage.input_tokens"))
			}
			assert.Equal(t, want, got.by(inputTokens, stamp.KeyDepth))
			assert.Equal(t, map[string]float64{"0": 1, "1": 2, "2": 1}, got.by(turnCount, stamp.KeyDepth))
		})
	}
}

func TestMetricsNeedNoTracesPipelineAndLeaveItsStoredSpansAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got, storage := new(metricsBackend), stored()
		first := start(t, storage)
		first.backend.Refuse(errBusy)
		first.send(run{turn: "t"}.records()...)
		time.Sleep(2 * settle)
		require.NoError(t, first.stop())

		untraced := start(t, storage, got.attach, func(s *setup) { s.backend = nil })
		untraced.send(run{turn: "tt"}.records()...)
		time.Sleep(2 * settle)
		assert.Equal(t, map[string]float64{"payments": 7}, got.by(inputTokens, "team"))
		require.NoError(t, untraced.stop())

		first.backend.Refuse(nil)
		assert.Len(t, start(t, storage).finish(), 4)
	})
}

func TestRestartsCountEverythingOnce(t *testing.T) {
	c := capture.Shared(t, "0.177.4/nested-v2")
	synctest.Test(t, func(t *testing.T) {
		got, storage := new(metricsBackend), stored()
		for _, request := range slices.Concat(c.Requests, c.Requests) {
			r := start(t, storage, got.attach)
			r.sendRequests(request)
			require.NoError(t, r.stop())
		}
		start(t, storage, got.attach)
		time.Sleep(turnTimeout)
		got.assertTruth(t, c.Truth)
		assert.InDelta(t, len(c.Truth.Agents), got.total(turnCount), 0)
	})
}

func TestACrashCountsNothingTwice(t *testing.T) {
	for name, fail := range map[string]func(*codextest.Disk) (mend func()){
		"a working disk": func(*codextest.Disk) func() { return func() {} },
		"a hung disk":    (*codextest.Disk).Hang,
		"a full disk":    func(d *codextest.Disk) func() { d.SetFull(true); return func() { d.SetFull(false) } },
	} {
		bubble(t, name, func(t *testing.T) {
			before, after, disk := new(metricsBackend), new(metricsBackend), codextest.NewDisk(nil)
			r := start(t, before.attach, unlogged(UnloggedCount), func(s *setup) { s.disk = disk })
			mend := fail(disk)
			r.send(run{turn: "t"}.records()...)
			time.Sleep(3 * settle)
			crashed, tokens, turns := codextest.NewDisk(disk.Entries()), before.total(inputTokens), before.total(turnCount)

			restarted := start(t, after.attach, unlogged(UnloggedCount), func(s *setup) { s.disk = crashed })
			restarted.send(run{turn: "t"}.records()...)
			mend()
			time.Sleep(3 * settle)
			assert.InDelta(t, 7, tokens+after.total(inputTokens), 0)
			assert.InDelta(t, 2, turns+after.total(turnCount), 0)
			assert.InDelta(t, 7, before.total(inputTokens), 0, "with no crash, counts wait only until the disk works")
		})
	}
}

func TestRefusedMetricsAreOfferedAgainInOrderUnlessTheRefusalIsPermanent(t *testing.T) {
	for refusal, want := range map[error]float64{errBusy: 14, consumererror.NewPermanent(errBusy): 0} {
		synctest.Test(t, func(t *testing.T) {
			got := new(metricsBackend)
			got.refusal.Store(&refusal)
			r := start(t, got.attach)
			for _, turn := range []string{"t", "tt"} {
				r.send(run{turn: turn}.records()...)
				time.Sleep(2 * settle)
			}
			assert.Len(t, r.exported(), 8)
			got.refusal.Store(nil)
			time.Sleep(settle)
			assert.InDelta(t, want, got.total(inputTokens), 0)
			for points := got.points(inputTokens); len(points) > 1; points = points[1:] {
				assert.LessOrEqual(t, points[0].Timestamp(), points[1].StartTimestamp())
			}
		})
	}
}

func TestEachTenantsMetricsCarryItsMetadataAndAPeriodOfTheirOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := new(metricsBackend)
		r := start(t, got.attach, func(s *setup) { s.MetadataKeys = []string{"user"} })
		for _, user := range []string{"red", "blue"} {
			ctx := client.NewContext(t.Context(), client.Info{Metadata: client.NewMetadata(map[string][]string{"user": {user}})})
			for _, request := range codextest.Requests(run{turn: "t"}.records()...) {
				require.NoError(t, codextest.Send(ctx, request, r.logs, r.traces))
			}
		}
		require.NoError(t, r.stop())
		var users []string
		for _, ctx := range got.Contexts() {
			users = append(users, client.FromContext(ctx).Metadata.Get("user")...)
		}
		assert.ElementsMatch(t, []string{"red", "blue"}, users)
		points := got.points(inputTokens)
		require.Len(t, points, 2)
		assert.Equal(t, points[0].Timestamp(), points[1].StartTimestamp())
		assert.Less(t, points[1].StartTimestamp(), points[1].Timestamp())
	})
}

// metered returns the metrics of spans. Only the model "ours" has a price, of $3 for a million output tokens.
func metered(t *testing.T, spans ...agentspan.Span) *metricsBackend {
	t.Helper()
	card := price.Card{Rates: price.Rates{Input: new(1.0), Output: new(3.0)}}
	prices, err := price.Files{}.Follow(price.Overrides{"ours": {Card: card, Tiers: map[string]price.Card{"flex": card}}}, nil)
	require.NoError(t, err)
	got := new(metricsBackend)
	m := newMeter(componenttest.NewNopTelemetrySettings(), new(health.Status), got, &Config{MetricLabels: []string{"repository"}}, func(string, bool) {})
	m.count("", priceSpans(spans, prices.Table()))
	require.NoError(t, m.shutdown(t.Context()))
	return got
}

func callOf(model string) agentspan.Span {
	span := agentspan.Span{Operation: agentspan.Chat, Model: event.Model{Name: model, Tier: "flex", Effort: "low"}, Tokens: event.Tokens{Output: 1e6}}
	span.Agent.Depth = 2
	return span
}

func TestACallWithNoPriceOrNoUsageHasNoCostPoint(t *testing.T) {
	hungUp, failed := agentspan.Span{Operation: agentspan.Chat}, agentspan.Span{Operation: agentspan.Chat, Cause: event.Cause{Type: event.Denied}}
	got := metered(t, callOf("ours"), callOf("theirs"), callOf("ours"), hungUp, failed)

	costs := got.points(listCost)
	require.Len(t, costs, 1)
	assert.InDelta(t, 6, costs[0].DoubleValue(), 1e-9)
	assert.Equal(t, map[string]any{
		"team": "unknown", "codex.model": "ours", "codex.service_tier": "flex", "codex.effort": "low", "codex.agent_depth": int64(2),
	}, costs[0].Attributes().AsRaw())
	assert.Equal(t, map[string]float64{"theirs": 1, "unknown": 1}, got.by(unpricedCalls, "codex.model"))
}

func callFrom(model string, resource map[string]any) agentspan.Span {
	span, from := callOf(model), pcommon.NewResource()
	_ = from.Attributes().FromRaw(resource)
	span.Resource = marshalResource(from)
	return span
}

func TestATeamsSeriesPastItsLimitAreAddedUpInOneOfItsOwn(t *testing.T) {
	var spans []agentspan.Span
	for i := range maxTeamSeries + 5 {
		spans = append(spans, callFrom(strconv.Itoa(i), map[string]any{"team": "noisy"}))
	}
	got := metered(t, append(spans, callFrom("ours", map[string]any{"team": "noisy"}), callFrom("ours", map[string]any{"team": "quiet"}))...)
	assert.Equal(t, map[string]float64{"": maxTeamSeries, "true": 5}, got.by(unpricedCalls, "otel.metric.overflow"))
	assert.Equal(t, map[string]float64{"noisy": 3, "quiet": 3}, got.by(listCost, "team"))
	assert.Equal(t, map[string]float64{"": 3, "ours": 3}, got.by(listCost, "codex.model"))
}

func TestSeriesAreBoundedHoweverManyTeamsThereAre(t *testing.T) {
	logged := 0
	series := newSeriesSet(func(_ string, first bool) {
		if first {
			logged++
		}
	})
	for i := range maxSeries + spareSeries + 5 {
		team := strconv.Itoa(i)
		admitted := series.admit(labels{origin: origin{team: team}})
		require.Equal(t, []bool{i >= maxSeries, i < maxSeries+spareSeries}, []bool{admitted.overflow, admitted.team == team})
	}
	assert.Len(t, series.used, maxSeries+spareSeries+1)
	assert.Equal(t, spareSeries+1, logged)
}

func TestFurtherLabelsComeFromTheResource(t *testing.T) {
	got := metered(t, callFrom("ours", map[string]any{"repository": "shop"}), callFrom("ours", map[string]any{"repository": 7}), callOf("ours"))
	assert.Equal(t, map[string]float64{"shop": 3, "7": 3, "": 3}, got.by(listCost, "repository"))

	require.NoError(t, validateLabels([]string{"tenant", "repository"}))
	for _, names := range [][]string{{""}, {"team"}, {"codex.model"}, {"a", "a"}, strings.Split("abcdefghi", "")} {
		assert.ErrorContains(t, validateLabels(names), "metric_labels")
	}
}

func TestTurnMetricsLeaveSideThreadsOut(t *testing.T) {
	turn := func(outcome event.Outcome, traits event.Traits) agentspan.Span {
		return agentspan.Span{Operation: agentspan.InvokeAgent, Interval: event.Interval{Start: 1e9, End: 3e9}, Outcome: outcome, Traits: traits}
	}
	got := metered(t, turn(event.Completed, event.Traits{}), turn(event.Completed, event.Traits{Role: "review"}),
		turn(event.Incomplete, event.Traits{}), turn(event.Completed, event.Traits{Side: event.Title}), turn("", event.Traits{}))

	assert.InDelta(t, 3, got.total(turnCount), 0)
	durations := got.metrics(turnDuration)[0].Histogram().DataPoints()
	require.Equal(t, 1, durations.Len())
	assert.InDelta(t, 4, durations.At(0).Sum(), 0)
	assert.Equal(t, []uint64{0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}, durations.At(0).BucketCounts().AsRaw())
}

package agentmetricsconnector

import (
	"context"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

var (
	turnCount    = instrument{"codex.turns", "{turn}", "Turns, by outcome and cause"}
	turnDuration = instrument{"codex.turn.duration", "s", "Time of the turns whose end is known"}

	durationBounds = [...]float64{1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600}

	sideThreads = []event.Side{event.Review, event.Guardian, event.Title, event.Background}
)

// turnsConnector counts the turns among agent_trace's spans.
type turnsConnector struct{ *aggregator[turns] }

func (c *turnsConnector) ConsumeTraces(ctx context.Context, traces ptrace.Traces) error {
	batch := map[labels]turns{}
	for _, group := range traces.ResourceSpans().All() {
		for _, scope := range group.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				attributes := span.Attributes()
				outcome := text(attributes, keyOutcome)
				if outcome == "" || isSideThread(attributes) {
					continue
				}
				series := newLabels(group.Resource(), attributes, text(attributes, keyModel))
				series.outcome, series.errorType = outcome, text(attributes, keyError)
				batch[series] = batch[series].plus(oneTurn(span, event.Outcome(outcome)))
			}
		}
	}
	return c.emit(ctx, batch)
}

// isSideThread is false for a subagent whose role only has the name of one.
func isSideThread(span pcommon.Map) bool {
	return slices.Contains(sideThreads, event.Side(text(span, "codex.agent_type"))) && text(span, stamp.KeyCall) == ""
}

func oneTurn(span ptrace.Span, outcome event.Outcome) turns {
	t := turns{count: 1}
	if outcome != event.Incomplete {
		t.timed, t.seconds = 1, max(0, span.EndTimestamp().AsTime().Sub(span.StartTimestamp().AsTime()).Seconds())
		bucket, _ := slices.BinarySearch(durationBounds[:], t.seconds)
		t.buckets[bucket] = 1
	}
	return t
}

type turns struct {
	count int64
	// timed counts those whose end is known, which are the ones in seconds and buckets.
	timed   uint64
	seconds float64
	buckets [len(durationBounds) + 1]uint64
}

func (t turns) plus(u turns) turns {
	t.count, t.timed, t.seconds = t.count+u.count, t.timed+u.timed, t.seconds+u.seconds
	for i, n := range u.buckets {
		t.buckets[i] += n
	}
	return t
}

func (t turns) write(to points) {
	to.sum(turnCount).SetIntValue(t.count)
	if t.timed > 0 {
		point := to.histogram(turnDuration)
		point.SetCount(t.timed)
		point.SetSum(t.seconds)
		point.ExplicitBounds().FromRaw(durationBounds[:])
		point.BucketCounts().FromRaw(t.buckets[:])
	}
}

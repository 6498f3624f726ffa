package agentmetricsconnector

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.uber.org/zap"
)

// maxSeries bounds the sets of labels that an aggregator tells apart.
const maxSeries = 10_000

// tally is the figures of one set of labels.
type tally[T any] interface {
	plus(T) T
	write(points)
}

// aggregator turns each batch's tallies into data points. The two signals have
// no metric in common, so each has an aggregator of its own.
type aggregator[T tally[T]] struct {
	component.StartFunc
	component.ShutdownFunc
	settings    component.TelemetrySettings
	temporality Temporality
	next        consumer.Metrics

	// mu keeps a series' points in order of time: backends drop one that comes late.
	mu sync.Mutex
	// start and last are when the next point's period begins, and when the last one's ended.
	start, last pcommon.Timestamp
	totals      map[labels]T
}

func newAggregator[T tally[T]](set connector.Settings, temporality Temporality, next consumer.Metrics) *aggregator[T] {
	now := pcommon.NewTimestampFromTime(time.Now())
	return &aggregator[T]{settings: set.TelemetrySettings, temporality: temporality, next: next, start: now, last: now, totals: map[labels]T{}}
}

func (*aggregator[T]) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (a *aggregator[T]) emit(ctx context.Context, batch map[labels]T) error {
	if len(batch) == 0 {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.temporality == Delta {
		clear(a.totals)
		a.start = a.last
	}
	a.last = max(a.last+1, pcommon.NewTimestampFromTime(time.Now()))
	err := a.next.ConsumeMetrics(ctx, a.metrics(a.add(batch)))
	if err != nil && a.temporality == Cumulative {
		// The totals have the batch now, so a retry would count it twice.
		a.settings.Logger.Warn("Metrics were refused. A series catches up with its next point.", zap.Error(err))
		return nil
	}
	return err
}

// add returns the totals that the batch changed.
func (a *aggregator[T]) add(batch map[labels]T) map[labels]T {
	changed := make(map[labels]T, len(batch))
	for series, figures := range batch {
		if _, known := a.totals[series]; !known && len(a.totals) >= maxSeries {
			series = labels{overflow: true}
		}
		a.totals[series] = a.totals[series].plus(figures)
		changed[series] = a.totals[series]
	}
	return changed
}

func (a *aggregator[T]) metrics(totals map[labels]T) pmetric.Metrics {
	metrics := pmetric.NewMetrics()
	byTeam := map[string]pmetric.MetricSlice{}
	for series, figures := range totals {
		group, ok := byTeam[series.team]
		if !ok {
			group = addGroup(metrics, a.settings.Resource, series.team)
			byTeam[series.team] = group
		}
		figures.write(points{metrics: group, labels: series, temporality: a.temporality, start: a.start, end: a.last})
	}
	return metrics
}

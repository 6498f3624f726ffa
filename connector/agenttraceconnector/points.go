package agenttraceconnector

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/spawnlink/otelcol-codex/connector/agenttraceconnector/internal/metadata"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// toMetrics gives each team a copy of the collector's own resource, which keeps replicas' series apart.
func toMetrics(from report, collector pcommon.Resource, extra []string) pmetric.Metrics {
	metrics := pmetric.NewMetrics()
	byTeam := map[string]pmetric.MetricSlice{}
	for series, sums := range from.tally {
		group, ok := byTeam[series.team]
		if !ok {
			group = addTeam(metrics, collector, series.team)
			byTeam[series.team] = group
		}
		to := points{metrics: group, labels: series, extra: extra, start: from.start, end: from.end}
		sums.usage.write(to)
		sums.turns.write(to)
	}
	return metrics
}

func addTeam(metrics pmetric.Metrics, collector pcommon.Resource, team string) pmetric.MetricSlice {
	group := metrics.ResourceMetrics().AppendEmpty()
	collector.CopyTo(group.Resource())
	stamp.PutText(group.Resource().Attributes(), keyTeam, team)
	scope := group.ScopeMetrics().AppendEmpty()
	scope.Scope().SetName(metadata.ScopeName)
	return scope.Metrics()
}

// instrument describes a metric.
type instrument struct{ name, unit, description string }

// points adds the data points of one set of labels.
type points struct {
	metrics    pmetric.MetricSlice
	labels     labels
	extra      []string
	start, end pcommon.Timestamp
}

func (p points) sum(of instrument) pmetric.NumberDataPoint {
	metric := p.metric(of)
	if metric.Type() == pmetric.MetricTypeEmpty {
		metric.SetEmptySum().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
		metric.Sum().SetIsMonotonic(true)
	}
	return describe(p, metric.Sum().DataPoints().AppendEmpty())
}

func (p points) histogram(of instrument) pmetric.HistogramDataPoint {
	metric := p.metric(of)
	if metric.Type() == pmetric.MetricTypeEmpty {
		metric.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
	}
	return describe(p, metric.Histogram().DataPoints().AppendEmpty())
}

// metric returns the instrument's metric, which has no type yet if it is new.
func (p points) metric(of instrument) pmetric.Metric {
	for _, metric := range p.metrics.All() {
		if metric.Name() == of.name {
			return metric
		}
	}
	metric := p.metrics.AppendEmpty()
	metric.SetName(of.name)
	metric.SetUnit(of.unit)
	metric.SetDescription(of.description)
	return metric
}

type dataPoint interface {
	Attributes() pcommon.Map
	SetStartTimestamp(pcommon.Timestamp)
	SetTimestamp(pcommon.Timestamp)
}

func describe[P dataPoint](p points, point P) P {
	p.labels.write(point.Attributes(), p.extra)
	point.SetStartTimestamp(p.start)
	point.SetTimestamp(p.end)
	return point
}

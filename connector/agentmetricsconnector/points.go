package agentmetricsconnector

import (
	"cmp"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/spawnlink/otelcol-codex/connector/agentmetricsconnector/internal/metadata"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

const (
	keyTeam    = "team"
	keyModel   = "codex.model"
	keyOutcome = "codex.turn_outcome"
	keyError   = "error.type"

	unknown       = "unknown"
	maxLabelBytes = 256
)

// labels tells one series from another. Empty ones are left out.
type labels struct {
	team, model, tier, effort, outcome, errorType string
	depth                                         int64
	hasDepth                                      bool
	// overflow marks the series that stands for all beyond maxSeries.
	overflow bool
}

// newLabels returns the labels that every metric has.
func newLabels(resource pcommon.Resource, record pcommon.Map, model string) labels {
	l := labels{team: cmp.Or(text(resource.Attributes(), keyTeam), unknown), model: cmp.Or(model, unknown)}
	if depth, ok := record.Get(stamp.KeyDepth); ok && depth.Type() == pcommon.ValueTypeInt {
		l.depth, l.hasDepth = depth.Int(), true
	}
	return l
}

// text returns an attribute that is a short string, or "".
func text(attributes pcommon.Map, key string) string {
	if v, ok := attributes.Get(key); ok && len(v.Str()) <= maxLabelBytes {
		return v.Str()
	}
	return ""
}

func (l labels) write(to pcommon.Map) {
	stamp.PutText(to, keyTeam, l.team)
	stamp.PutText(to, keyModel, l.model)
	stamp.PutText(to, "codex.service_tier", l.tier)
	stamp.PutText(to, "codex.effort", l.effort)
	stamp.PutText(to, keyOutcome, l.outcome)
	stamp.PutText(to, keyError, l.errorType)
	if l.hasDepth {
		to.PutInt(stamp.KeyDepth, l.depth)
	}
	if l.overflow {
		to.PutBool("otel.metric.overflow", true)
	}
}

// addGroup starts a team's metrics. The collector's own resource keeps replicas' series apart.
func addGroup(metrics pmetric.Metrics, collector pcommon.Resource, team string) pmetric.MetricSlice {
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
	metrics     pmetric.MetricSlice
	labels      labels
	temporality Temporality
	start, end  pcommon.Timestamp
}

func (p points) sum(of instrument) pmetric.NumberDataPoint {
	metric := p.metric(of)
	if metric.Type() == pmetric.MetricTypeEmpty {
		metric.SetEmptySum().SetAggregationTemporality(p.aggregation())
		metric.Sum().SetIsMonotonic(true)
	}
	return describe(p, metric.Sum().DataPoints().AppendEmpty())
}

func (p points) histogram(of instrument) pmetric.HistogramDataPoint {
	metric := p.metric(of)
	if metric.Type() == pmetric.MetricTypeEmpty {
		metric.SetEmptyHistogram().SetAggregationTemporality(p.aggregation())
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

func (p points) aggregation() pmetric.AggregationTemporality {
	if p.temporality == Cumulative {
		return pmetric.AggregationTemporalityCumulative
	}
	return pmetric.AggregationTemporalityDelta
}

type dataPoint interface {
	Attributes() pcommon.Map
	SetStartTimestamp(pcommon.Timestamp)
	SetTimestamp(pcommon.Timestamp)
}

func describe[P dataPoint](p points, point P) P {
	p.labels.write(point.Attributes())
	point.SetStartTimestamp(p.start)
	point.SetTimestamp(p.end)
	return point
}

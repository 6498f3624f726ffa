package agenttraceconnector

import (
	"cmp"
	"fmt"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

const (
	keyTeam        = "team"
	unknownLabel   = "unknown"
	maxLabelBytes  = 256
	maxExtraLabels = 8
)

func validateLabels(names []string) error {
	if len(names) > maxExtraLabels {
		return fmt.Errorf("metric_labels may name %d attributes, not %d", maxExtraLabels, len(names))
	}
	taken := builtInLabels()
	for _, name := range names {
		if _, isTaken := taken.Get(name); isTaken || name == "" {
			return fmt.Errorf("metric_labels: %q is empty, or is a label already", name)
		}
		taken.PutEmpty(name)
	}
	return nil
}

// builtInLabels returns a map with the name of every label that the connector writes itself.
func builtInLabels() pcommon.Map {
	// The literal has no field names, so that a new field cannot be left out.
	allSet := labels{origin{team: "-"}, "-", "-", "-", 0, true, "-", "-", true}
	names := pcommon.NewMap()
	allSet.write(names, nil)
	return names
}

// origin is the labels that come from a resource and a trace state.
type origin struct {
	team string
	// extra has the value of each of metric_labels.
	extra [maxExtraLabels]string
}

// labels tells one series from another. Empty ones are left out.
type labels struct {
	origin
	model     string
	tier      string
	effort    string
	depth     int
	estimated bool
	outcome   event.Outcome
	errorType event.ErrorType
	// overflow marks the one series that stands for all of a team's series for which there is no room.
	overflow bool
}

func commonLabels(span pricedSpan, from origins) labels {
	return labels{origin: from.of(span), model: cmp.Or(span.Model.Name, unknownLabel), depth: span.Agent.Depth}
}

func usageLabels(span pricedSpan, from origins) labels {
	l := commonLabels(span, from)
	l.tier = span.Model.Tier
	l.effort = span.Model.Effort
	l.estimated = span.priced && span.Estimated
	return l
}

func turnLabels(span pricedSpan, from origins) labels {
	l := commonLabels(span, from)
	l.outcome = span.Outcome
	l.errorType = span.Cause.Type
	return l
}

func (l labels) write(to pcommon.Map, extra []string) {
	stamp.PutText(to, keyTeam, l.team)
	for i, name := range extra {
		stamp.PutText(to, name, l.extra[i])
	}
	stamp.PutText(to, "codex.model", l.model)
	stamp.PutText(to, "codex.service_tier", l.tier)
	stamp.PutText(to, "codex.effort", l.effort)
	stamp.PutText(to, "codex.turn_outcome", l.outcome)
	stamp.PutText(to, "error.type", l.errorType)
	if l.depth != lineage.UnknownDepth {
		to.PutInt(stamp.KeyDepth, int64(l.depth))
	}
	if l.estimated {
		to.PutBool(keyCostEstimated, true)
	}
	if l.overflow {
		to.PutBool("otel.metric.overflow", true)
	}
}

// origins works out the origin of each span. It decodes each resource once.
type origins struct {
	// extra is metric_labels.
	extra     []string
	fromState TraceStateAttributes
	known     map[originKey]origin
}

// originKey is all that an origin depends on.
type originKey struct {
	resource string
	state    event.TraceState
}

func (o origins) of(span pricedSpan) origin {
	key := originKey{resource: span.Resource, state: span.TraceState}
	if known, ok := o.known[key]; ok {
		return known
	}
	attributes := unmarshalResource(key.resource).Attributes()
	// The team is read before the trace state is added, so that no request can name another team.
	found := origin{team: cmp.Or(labelIn(attributes, keyTeam), unknownLabel)}
	o.fromState.write(attributes, key.state)
	for i, name := range o.extra {
		found.extra[i] = labelIn(attributes, name)
	}
	o.known[key] = found
	return found
}

func labelIn(attributes pcommon.Map, name string) string {
	value, ok := attributes.Get(name)
	if !ok || len(value.AsString()) > maxLabelBytes {
		return ""
	}
	return value.AsString()
}

package agenttraceconnector

import (
	"cmp"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

const (
	keyTeam      = "team"
	unknownLabel = "unknown"
	maxTeamBytes = 256
	// maxSeries bounds the sets of labels of usage, and again those of turns.
	maxSeries = 10_000
)

// labels tells one series from another. Empty ones are left out.
type labels struct {
	team, model, tier, effort string
	depth                     int
	estimated                 bool
	outcome                   event.Outcome
	errorType                 event.ErrorType
	// overflow marks the series that stands for all beyond maxSeries.
	overflow bool
}

func commonLabels(span pricedSpan, teams teamCache) labels {
	return labels{team: teams.of(span.Resource), model: cmp.Or(span.Model.Name, unknownLabel), depth: span.Agent.Depth}
}

func usageLabels(span pricedSpan, teams teamCache) labels {
	l := commonLabels(span, teams)
	l.tier, l.effort, l.estimated = span.Model.Tier, span.Model.Effort, span.priced && span.Estimated
	return l
}

func turnLabels(span pricedSpan, teams teamCache) labels {
	l := commonLabels(span, teams)
	l.outcome, l.errorType = span.Outcome, span.Cause.Type
	return l
}

func (l labels) write(to pcommon.Map) {
	stamp.PutText(to, keyTeam, l.team)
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

// seriesSet is the sets of labels that have been used since the start.
type seriesSet map[labels]bool

// admit returns the labels, or those of the overflow if there is no room for them.
func (s seriesSet) admit(l labels) labels {
	if !s[l] && len(s) >= maxSeries {
		return labels{depth: lineage.UnknownDepth, overflow: true}
	}
	s[l] = true
	return l
}

// teamCache has the team of each encoded resource, so that it is decoded once.
type teamCache map[string]string

func (c teamCache) of(resource string) string {
	if c[resource] == "" {
		c[resource] = unknownLabel
		if team, ok := unmarshalResource(resource).Attributes().Get(keyTeam); ok && len(team.Str()) <= maxTeamBytes {
			c[resource] = cmp.Or(team.Str(), unknownLabel)
		}
	}
	return c[resource]
}

package agenttraceconnector

import "github.com/spawnlink/otelcol-codex/internal/lineage"

// These bound the sets of labels of usage, and again those of turns.
const (
	maxTeamSeries = 10_000
	maxSeries     = 100_000
	// spareSeries are for the overflows of teams that come after maxSeries.
	spareSeries = 10_000
)

// seriesSet is the sets of labels that have been used since the start. None is forgotten, as a backend keeps their totals.
type seriesSet struct {
	used   map[labels]bool
	byTeam map[string]int
	// overflowed is told of each use of an overflow, and whether it is the first.
	overflowed func(team string, first bool)
}

func newSeriesSet(overflowed func(team string, first bool)) seriesSet {
	return seriesSet{map[labels]bool{}, map[string]int{}, overflowed}
}

// admit returns the labels, or those of their team's overflow if there is no room for them.
func (s seriesSet) admit(l labels) labels {
	switch {
	case s.used[l]:
		return l
	case len(s.used) < maxSeries && s.byTeam[l.team] < maxTeamSeries:
		s.byTeam[l.team]++
	default:
		l = labels{origin: origin{team: l.team}, depth: lineage.UnknownDepth, estimated: l.estimated, overflow: true}
		if !s.used[l] && len(s.used) >= maxSeries+spareSeries {
			l.team = unknownLabel
		}
		s.overflowed(l.team, !s.used[l])
	}
	s.used[l] = true
	return l
}

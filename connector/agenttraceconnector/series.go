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
	// overflowed is called for each use of an overflow series, with whether the use is its first.
	overflowed func(team string, first bool)
}

func newSeriesSet(overflowed func(team string, first bool)) seriesSet {
	return seriesSet{used: map[labels]bool{}, byTeam: map[string]int{}, overflowed: overflowed}
}

// admit returns the labels, or those of their team's overflow if there is no room for them.
func (s seriesSet) admit(l labels) labels {
	if s.used[l] {
		return l
	}
	hasRoom := len(s.used) < maxSeries && s.byTeam[l.team] < maxTeamSeries
	if !hasRoom {
		return s.admitOverflow(l)
	}
	s.byTeam[l.team]++
	s.used[l] = true
	return l
}

// admitOverflow returns the series that stands for some labels. Once the spare series are used up too, the team is unknown.
func (s seriesSet) admitOverflow(l labels) labels {
	series := labels{
		origin:    origin{team: l.team},
		depth:     lineage.UnknownDepth,
		estimated: l.estimated,
		overflow:  true,
	}
	if !s.used[series] && len(s.used) >= maxSeries+spareSeries {
		series.team = unknownLabel
	}
	s.overflowed(series.team, !s.used[series])
	s.used[series] = true
	return series
}

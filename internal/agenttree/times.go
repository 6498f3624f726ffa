package agenttree

import (
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// toTime gives a record's time in UTC. An unknown time becomes the zero time.
func toTime(t event.Time) time.Time { return t.Local().UTC() }

// fromTime is the inverse of toTime.
func fromTime(t time.Time) event.Time {
	if t.IsZero() {
		return 0
	}
	return event.Time(t.UnixNano())
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

type period struct{ start, end time.Time }

// periods may overlap and be in any order, until they are merged.
type periods []period

// with appends a period, unless it is empty or its start is unknown.
func (p periods) with(start, end time.Time) periods {
	if start.IsZero() || !end.After(start) {
		return p
	}
	return append(p, period{start: start, end: end})
}

// merged sorts the periods and joins those that overlap or touch. It works in place, so shared periods must be cloned first.
func (p periods) merged() periods {
	slices.SortFunc(p, func(a, b period) int { return a.start.Compare(b.start) })
	merged := p[:0]
	for _, next := range p {
		last := len(merged) - 1
		joinsLast := last >= 0 && !next.start.After(merged[last].end)
		if joinsLast {
			merged[last].end = latest(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// length adds the periods up. They must be merged, or an overlap counts twice.
func (p periods) length() time.Duration {
	var sum time.Duration
	for _, each := range p {
		sum += each.end.Sub(each.start)
	}
	return sum
}

// overlaps reports whether any of the periods shares some time with another period.
func (p periods) overlaps(other period) bool {
	return slices.ContainsFunc(p, func(each period) bool { return each.start.Before(other.end) && other.start.Before(each.end) })
}

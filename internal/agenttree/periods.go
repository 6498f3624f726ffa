package agenttree

import (
	"slices"
	"time"
)

type period struct{ start, end time.Time }

type periods []period

func (p periods) with(start, end time.Time) periods {
	if start.IsZero() || !end.After(start) {
		return p
	}
	return append(p, period{start, end})
}

// merged joins the periods that overlap, in place.
func (p periods) merged() periods {
	slices.SortFunc(p, func(a, b period) int { return a.start.Compare(b.start) })
	merged := p[:0]
	for _, next := range p {
		if last := len(merged) - 1; last >= 0 && !next.start.After(merged[last].end) {
			merged[last].end = latest(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

func (p periods) length() time.Duration {
	var sum time.Duration
	for _, each := range p {
		sum += each.end.Sub(each.start)
	}
	return sum
}

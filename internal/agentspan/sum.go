package agentspan

import (
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// Codex's span of a turn has the sum of the turn's usage. This file sets that sum against the model calls that were emitted.

// uncounted returns what a turn's sum has beyond the model calls that were emitted.
func (t *turn) uncounted() event.Tokens {
	rest := t.sum.Beyond(t.spent)
	if rest.Input > 0 && t.agent.sources.Has(event.FromLog) {
		rest = rest.Beyond(t.misplaced())
	}
	if rest.Input == 0 {
		return event.Tokens{} // Every call has input, so this is no call.
	}
	return rest.Clamped()
}

// misplaced returns the usage of a turn's logs that may have been counted in other turns. Logs are placed by time, so with
// a wrong clock they can be in any turn. The sign of that is spans that have matched more logs than this turn has.
func (t *turn) misplaced() event.Tokens {
	nearby := t.spentElsewhere()
	furtherAway := t.spanned.Beyond(t.spent.Plus(nearby))
	return nearby.Plus(furtherAway)
}

// spentElsewhere returns what the turns that overlap or adjoin this one have spent above their own sums.
func (t *turn) spentElsewhere() (elsewhere event.Tokens) {
	turns := t.agent.turns
	own := slices.IndexFunc(turns, func(other *turn) bool { return other.id == t.id })
	for i, other := range turns {
		if i == own {
			continue
		}
		mayOverlap := other.Start == 0 || (other.Start <= t.End && t.Start <= other.End)
		adjoins := i == own-1 || i == own+1
		if mayOverlap || (adjoins && other.sum != nil) {
			elsewhere = elsewhere.Plus(other.spentAboveSum())
		}
	}
	return elsewhere
}

// spentAboveSum takes a turn that has no sum to have a sum of zero.
func (t *turn) spentAboveSum() event.Tokens {
	var sum event.Tokens
	if t.sum != nil {
		sum = *t.sum
	}
	return t.spent.Beyond(sum)
}

// fallsShortOf reports whether a sum has calls that were not emitted, whether or not their spans came.
func (t *turn) fallsShortOf(sum event.Tokens) bool {
	return sum.Beyond(t.spent.Plus(t.spentElsewhere())).Input > 0
}

// isInEmittedSum reports whether the rest of a sum has been emitted in place of a chat that is placed in this turn.
func (t *turn) isInEmittedSum(c *chat) bool {
	if c.basis != byLog {
		return t.summed
	}
	// A log is placed by time, so the sum that has it may be another turn's.
	return (t.summed && c.End <= t.End) || t.agent.wasSummedAt(c.End)
}

// wasSummedAt reports whether a sum has made up for the calls at a time, whichever turn they are placed in.
func (a *agent) wasSummedAt(at event.Time) bool {
	const maxOverlapping = 16
	begun := a.turnsUntil(at)
	recent := begun[max(0, len(begun)-maxOverlapping):]
	return slices.ContainsFunc(recent, func(t *turn) bool { return t.summed && at <= t.End })
}

package agentspan

import (
	"cmp"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// maxUnmatched bounds the model calls that each side of a ledger lists between examinations.
const maxUnmatched = 32

// ledger counts each of an agent's model calls once. Codex reports a call in a
// log and in a span that share no ID, and either may come late or never. The
// first to be counted waits here until the other cancels it.
type ledger struct {
	logs, spans unmatched
	// unlogged is usage that an earlier format counted in no particular turn, and that no log has shown since.
	unlogged event.Tokens
	// tier is that of the latest log, and the likeliest for a call that has none.
	tier string
	// tierSeen is the time of the log that gave tier, and tierChanges has its latest changes, in order. Neither is stored.
	tierSeen    event.Time
	tierChanges []tierChange
}

// tierChange is the first log with another tier than the one before.
type tierChange struct {
	at     event.Time
	before string
}

const maxTierChanges = 1024

// noteTier takes the tier of a log, unless it has had a later one.
func (l *ledger) noteTier(at event.Time, tier string) {
	if at < l.tierSeen {
		return
	}
	l.tierSeen = at
	if tier != l.tier {
		l.tierChanges = latest(append(l.tierChanges, tierChange{at, l.tier}), maxTierChanges)
	}
	l.tier = tier
}

// tierAt returns the tier of the last log by a time. Later logs overtake a call that waits for its own.
func (l *ledger) tierAt(at event.Time) string {
	for _, change := range l.tierChanges {
		if change.at > at {
			return change.before
		}
	}
	return l.tier
}

// modelCall is what the log and the span of one call have in common.
type modelCall struct {
	event.Interval
	input, output int64
}

func newModelCall(during event.Interval, tokens event.Tokens) modelCall {
	return modelCall{during, tokens.Input, tokens.Output}
}

// same compares by time only where a span has lost its usage.
func (c modelCall) same(other modelCall) bool {
	if c.input == 0 && c.output == 0 {
		return c.Contains(other.End)
	}
	return c.input == other.input && c.output == other.output
}

// unmatched is the calls that only one signal has shown, oldest first.
type unmatched struct {
	calls []modelCall
	// until stands for the calls that are no longer listed: any that began by then was counted.
	until event.Time
}

func (u *unmatched) add(c modelCall) {
	i, _ := slices.BinarySearchFunc(u.calls, c, func(a, b modelCall) int { return cmp.Compare(a.End, b.End) })
	u.calls = slices.Insert(u.calls, i, c)
}

func (u *unmatched) covers(start event.Time) bool { return u.until != 0 && start <= u.until }

// lists reports whether a call is known to be among these.
func (u *unmatched) lists(c modelCall) bool {
	return !u.covers(c.Start) && slices.ContainsFunc(u.calls, c.same)
}

// cancel reports whether a call is among these, and then removes it.
func (u *unmatched) cancel(c modelCall) bool {
	if u.covers(c.Start) {
		return true
	}
	i := slices.IndexFunc(u.calls, c.same)
	if i < 0 {
		return false
	}
	// The match is nearly always at the front, so it is the front that moves.
	copy(u.calls[1:], u.calls[:i])
	if u.calls = u.calls[1:]; len(u.calls) == 0 {
		u.calls = nil
	}
	return true
}

// last returns the time by which all of these calls had ended.
func (u *unmatched) last() event.Time {
	if len(u.calls) == 0 {
		return u.until
	}
	return max(u.until, u.calls[len(u.calls)-1].End)
}

func (u *unmatched) trim() {
	if excess := len(u.calls) - maxUnmatched; excess > 0 {
		u.until = max(u.until, u.calls[excess-1].End)
		u.calls = latest(u.calls, maxUnmatched)
	}
}

// countLog returns the tokens of a log that nothing else has shown.
func (l *ledger) countLog(at event.Time, tokens event.Tokens) event.Tokens {
	c := newModelCall(event.Instant(at), tokens)
	if l.spans.cancel(c) {
		return event.Tokens{}
	}
	l.logs.add(c)
	tokens, l.unlogged = tokens.Beyond(l.unlogged), l.unlogged.Beyond(tokens)
	return tokens
}

// logged reports whether a log has shown a span's call. It says so once for each log.
func (l *ledger) logged(c modelCall) bool { return l.logs.cancel(c) }

// countSpan notes that a span's tokens have been emitted with no log.
func (l *ledger) countSpan(c modelCall) { l.spans.add(c) }

func (l *ledger) trim() {
	l.logs.trim()
	l.spans.trim()
}

// uncounted returns what a turn's sum has beyond the model calls that were emitted.
func (t *turn) uncounted() event.Tokens {
	rest := t.sum.Beyond(t.spent)
	if rest.Input > 0 && t.agent.sources.Has(event.FromLog) {
		rest = rest.Beyond(t.misplaced())
	}
	if rest.Input == 0 {
		return event.Tokens{} // no call is without input
	}
	return rest.Clamped()
}

// misplaced returns the usage of a turn's logs that may have been counted in others. Logs are placed by time,
// so with a wrong clock that can be any. Its spans show that: they have matched logs that it does not have.
func (t *turn) misplaced() event.Tokens {
	elsewhere := t.spentElsewhere()
	return elsewhere.Plus(t.spanned.Beyond(t.spent.Plus(elsewhere)))
}

// spentElsewhere returns what the turns that overlap or adjoin this one have beyond their own sums.
func (t *turn) spentElsewhere() (elsewhere event.Tokens) {
	turns := t.agent.turns
	own := slices.IndexFunc(turns, func(other *turn) bool { return other.id == t.id })
	for i, other := range turns {
		overlaps := other.Start == 0 || (other.Start <= t.End && t.Start <= other.End)
		if i != own && (overlaps || (other.sum != nil && (i == own-1 || i == own+1))) {
			elsewhere = elsewhere.Plus(other.spent.Beyond(*cmp.Or(other.sum, &event.Tokens{})))
		}
	}
	return elsewhere
}

// wasSummedAt reports whether a sum has made up for the calls at a time, whichever turn they are placed in.
func (a *agent) wasSummedAt(at event.Time) bool {
	const maxOverlapping = 16
	begun := a.turnsUntil(at)
	return slices.ContainsFunc(begun[max(0, len(begun)-maxOverlapping):], func(t *turn) bool { return t.summed && at <= t.End })
}

package agentspan

import (
	"cmp"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// maxUnmatched bounds the model calls that each side of a ledger lists between examinations.
const maxUnmatched = 32

// ledger counts each of an agent's model calls once. Codex reports a call in a log and in a span that share
// no ID, and either may come late or never. The first to be counted waits here until the other cancels it.
//
// Invariant: a call that is listed in logs or in spans has been counted, by that signal alone.
type ledger struct {
	logs  unmatched
	spans unmatched
	// tier is that of the latest log, and the likeliest for a call that has no log.
	tier string
	// tierSeen is the time of the log that gave tier. It is not stored.
	tierSeen event.Time
	// tierChanges has the latest changes of tier, in order. It is not stored.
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

// same reports whether a log and a span show one call. It compares by time only where the span, c, has lost its usage.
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

// cancel reports whether a call is among the unmatched ones, and then removes it.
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
	u.calls = u.calls[1:]
	if len(u.calls) == 0 {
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

// countLog returns the tokens of a log, or none if a span has counted its call already.
func (l *ledger) countLog(at event.Time, tokens event.Tokens) event.Tokens {
	c := newModelCall(event.Instant(at), tokens)
	if l.spans.cancel(c) {
		return event.Tokens{}
	}
	l.logs.add(c)
	return tokens
}

// takeLog reports whether a log has counted a span's call. It uses that log up, so each log cancels one span.
func (l *ledger) takeLog(c modelCall) bool { return l.logs.cancel(c) }

// countSpan notes that a span's tokens have been emitted with no log.
func (l *ledger) countSpan(c modelCall) { l.spans.add(c) }

func (l *ledger) trim() {
	l.logs.trim()
	l.spans.trim()
}

package agenttraceconnector

import (
	"cmp"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

var (
	inputTokens      = instrument{"codex.tokens.input", "{token}", "Input tokens, with those read from the cache and written to it"}
	cachedTokens     = instrument{"codex.tokens.cached", "{token}", "Input tokens that were read from the cache"}
	cacheWriteTokens = instrument{"codex.tokens.cache_write", "{token}", "Input tokens that were written to the cache"}
	outputTokens     = instrument{"codex.tokens.output", "{token}", "Output tokens, reasoning included"}
	reasoningTokens  = instrument{"codex.tokens.reasoning", "{token}", "Output tokens that were spent on reasoning"}
	listCost         = instrument{"codex.cost", "{USD}", "List price of the model calls that have one"}
	unpricedCalls    = instrument{"codex.unpriced_calls", "{call}", "Paid calls that have no price or no usage"}
	turnCount        = instrument{"codex.turns", "{turn}", "Turns, by outcome and cause"}
	turnDuration     = instrument{"codex.turn.duration", "s", "Time of the turns whose end is known"}

	durationBounds = [...]float64{1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600}
)

// tally is the figures of each set of labels.
type tally map[labels]*figures

type figures struct {
	usage usageFigures
	turns turnFigures
}

type usageFigures struct {
	tokens event.Tokens
	usd    float64
	// priced and unpriced count calls. The rest of a turn's sum stands for at least one call, and counts as one.
	priced   int64
	unpriced int64
}

func (u *usageFigures) add(call pricedSpan) {
	u.tokens = u.tokens.Plus(call.Tokens)
	if call.priced {
		u.usd += call.usd
		u.priced++
	} else {
		u.unpriced++
	}
}

func (u *usageFigures) write(to points) {
	if u.tokens.Known() {
		to.sum(inputTokens).SetIntValue(u.tokens.Input)
		to.sum(cachedTokens).SetIntValue(u.tokens.Cached)
		to.sum(cacheWriteTokens).SetIntValue(u.tokens.CacheWrite)
		to.sum(outputTokens).SetIntValue(u.tokens.Output)
		to.sum(reasoningTokens).SetIntValue(u.tokens.Reasoning)
	}
	if u.priced > 0 {
		to.sum(listCost).SetDoubleValue(u.usd)
	}
	if u.unpriced > 0 {
		to.sum(unpricedCalls).SetIntValue(u.unpriced)
	}
}

type turnFigures struct {
	count int64
	// timed counts those whose end is known, which are the ones in seconds and buckets.
	timed   uint64
	seconds float64
	buckets [len(durationBounds) + 1]uint64
}

func (t *turnFigures) add(turn pricedSpan) {
	t.count++
	if turn.Outcome == event.Incomplete {
		return
	}
	start := cmp.Or(turn.Start, turn.End)
	seconds := time.Duration(turn.End - start).Seconds()
	bucket, _ := slices.BinarySearch(durationBounds[:], seconds)
	t.timed++
	t.seconds += seconds
	t.buckets[bucket]++
}

func (t *turnFigures) write(to points) {
	if t.count > 0 {
		to.sum(turnCount).SetIntValue(t.count)
	}
	if t.timed > 0 {
		point := to.histogram(turnDuration)
		point.SetCount(t.timed)
		point.SetSum(t.seconds)
		point.ExplicitBounds().FromRaw(durationBounds[:])
		point.BucketCounts().FromRaw(t.buckets[:])
	}
}

package history

import (
	"math"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// runTime is the longest time that one run covers. It divides every time zone's hours and days, and so the days of prices too.
const runTime = micros(15 * time.Minute / time.Microsecond)

// callKind is all that tells calls apart in a query, but for their times and tokens.
type callKind struct {
	place                         placeID
	model, tier, effort           string
	background, estimated, summed bool
}

// callRun is the sum of some consecutive calls of an agent, which spares a query from reading each.
//
// Invariants: the calls are of one kind, and ended in the same interval of runTime. Either all have usage, or none has.
type callRun struct {
	callKind
	agent int64
	// number is that of the first call.
	number       int64
	calls        int64
	firstEnded   micros
	lastEnded    micros
	largestInput int64
	// partial is set if the session is partial.
	partial bool
	tokens  event.Tokens
}

// takes reports whether the invariants would hold with one more call.
func (r *callRun) takes(call *callRow) bool {
	isInTime := call.ended/runTime == r.firstEnded/runTime
	return isInTime && call.callKind == r.callKind && call.tokens.Known() == r.tokens.Known()
}

func (r *callRun) add(call *callRow) {
	r.calls++
	r.firstEnded = min(r.firstEnded, call.ended)
	r.lastEnded = max(r.lastEnded, call.ended)
	r.largestInput = max(r.largestInput, call.tokens.Input)
	r.tokens = r.tokens.Plus(call.tokens)
}

// writeRuns inserts the runs of some consecutive calls of an agent. first is the number of calls[0].
func (w *rowWriter) writeRuns(agent int64, first int, calls []callRow, partial bool) {
	for next := 0; next < len(calls); {
		r := firstRun(calls[next:])
		r.number = int64(first + next)
		w.t.exec(insertRun, agent, r.number, r.calls, r.firstEnded, r.lastEnded, r.largestInput,
			r.place, r.model, r.tier, r.effort, r.background, r.estimated, r.summed, partial,
			r.tokens.Input, r.tokens.Cached, r.tokens.CacheWrite, r.tokens.Output, r.tokens.Reasoning)
		next += int(r.calls)
	}
}

// firstRun returns the longest run that begins with calls[0].
func firstRun(calls []callRow) callRun {
	run := callRun{callKind: calls[0].callKind, firstEnded: calls[0].ended}
	run.add(&calls[0])
	for i := 1; i < len(calls) && run.takes(&calls[i]); i++ {
		run.add(&calls[i])
	}
	return run
}

const runValues = 19

var insertRun = `INSERT INTO call_run VALUES ` + placeholders(runValues)

// runColumns are what pricing needs of a row of call_run that is named run.
const runColumns = `run.agent, number, calls, first_ended, last_ended, largest_input, run.model, tier, estimated, summed, run.partial,
	input, cached, cache_write, output, reasoning`

// columns returns where the values of runColumns are scanned to.
func (r *callRun) columns() []any {
	return []any{
		&r.agent, &r.number, &r.calls, &r.firstEnded, &r.lastEnded, &r.largestInput,
		&r.model, &r.tier, &r.estimated, &r.summed, &r.partial,
		&r.tokens.Input, &r.tokens.Cached, &r.tokens.CacheWrite, &r.tokens.Output, &r.tokens.Reasoning,
	}
}

// canBePricedWhole reports whether the price of the run's sum is the sum of its calls' prices.
// That is not so if any call is large enough for a higher rate.
func (r *callRun) canBePricedWhole(prices price.Table) bool {
	largest := r.step(event.Tokens{Input: r.largestInput})
	return r.calls == 1 || prices.HasBaseRates(largest.Call())
}

// period includes since, and not until.
type period struct{ since, until micros }

func (p period) has(at micros) bool { return p.since <= at && at < p.until }

var allTime = period{until: math.MaxInt64}

// totalsOf adds up those of a run's calls that ended in a period, and reports whether any did.
func (t *transaction) totalsOf(run *callRun, within period, prices price.Table) (totals Totals, found bool) {
	totals.Cost.Partial = run.partial
	isWithin := within.since <= run.firstEnded && run.lastEnded < within.until
	if isWithin && run.canBePricedWhole(prices) {
		totals.add(Totals{Tokens: run.tokens, Cost: run.cost(prices)})
		return totals, true
	}
	for scan := range t.rows(`
		SELECT input, cached, cache_write, output, reasoning FROM model_call
		WHERE agent = ?1 AND number >= ?2 AND number < ?2 + ?3 AND ended >= ?4 AND ended < ?5`,
		run.agent, run.number, run.calls, within.since, within.until) {
		var tokens event.Tokens
		scan(&tokens.Input, &tokens.Cached, &tokens.CacheWrite, &tokens.Output, &tokens.Reasoning)
		call := run.step(tokens)
		totals.add(Totals{Tokens: tokens, Cost: call.Price(prices)})
		found = true
	}
	return totals, found
}

// cost prices a run that can be priced whole.
func (r *callRun) cost(prices price.Table) agenttree.Cost {
	sum := r.step(r.tokens)
	sum.Summed = sum.Summed || r.calls > 1
	cost := sum.Price(prices)
	cost.Priced *= int(r.calls)
	cost.Unpriced *= int(r.calls)
	cost.Unmetered *= int(r.calls)
	return cost
}

// step returns a call of the run's kind.
func (r *callRun) step(tokens event.Tokens) agenttree.Step {
	return agenttree.Step{
		Kind:       agenttree.StepModel,
		Name:       r.model,
		Tier:       r.tier,
		End:        r.firstEnded.time(),
		Tokens:     tokens,
		UsageKnown: tokens.Known(),
		Unmetered:  !tokens.Known(),
		Estimated:  r.estimated,
		Summed:     r.summed,
	}
}

package history

import (
	"math"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// runTime divides every time zone's hours and days, and so the days of prices too.
const runTime = micros(15 * time.Minute / time.Microsecond)

// callKind is all that tells calls apart in a query, but for their times and tokens.
type callKind struct {
	place                         placeID
	model, tier, effort           string
	background, estimated, summed bool
}

// callRun is the sum of some calls of an agent in a row, which spares a query from reading each.
// They are of one kind, and ended in one runTime. Either all have usage, or none has.
type callRun struct {
	callKind
	agent                 int64
	number, calls         int64
	firstEnded, lastEnded micros
	largestInput          int64
	// partial is its session's.
	partial bool
	tokens  event.Tokens
}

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

// writeRuns adds those of an agent's calls from a number on.
func (w *rowWriter) writeRuns(agent int64, first int, calls []callRow, partial bool) {
	for i := 0; i < len(calls); {
		r := callRun{callKind: calls[i].callKind, number: int64(first + i), firstEnded: calls[i].ended}
		r.add(&calls[i])
		for i++; i < len(calls) && r.takes(&calls[i]); i++ {
			r.add(&calls[i])
		}
		w.t.exec(insertRun, agent, r.number, r.calls, r.firstEnded, r.lastEnded, r.largestInput,
			r.place, r.model, r.tier, r.effort, r.background, r.estimated, r.summed, partial,
			r.tokens.Input, r.tokens.Cached, r.tokens.CacheWrite, r.tokens.Output, r.tokens.Reasoning)
	}
}

const runValues = 19

var insertRun = `INSERT INTO call_run VALUES ` + placeholders(runValues)

// runColumns are what pricing needs of a row of call_run that is named run.
const runColumns = `run.agent, number, calls, first_ended, last_ended, largest_input, run.model, tier, estimated, summed, run.partial,
	input, cached, cache_write, output, reasoning`

func (r *callRun) columns() []any {
	return []any{
		&r.agent, &r.number, &r.calls, &r.firstEnded, &r.lastEnded, &r.largestInput, &r.model, &r.tier, &r.estimated, &r.summed, &r.partial,
		&r.tokens.Input, &r.tokens.Cached, &r.tokens.CacheWrite, &r.tokens.Output, &r.tokens.Reasoning,
	}
}

// period includes since, and not until.
type period struct{ since, until micros }

func (p period) has(at micros) bool { return p.since <= at && at < p.until }

var allTime = period{until: math.MaxInt64}

// totalsOf adds up those of a run's calls that ended in a period, and reports whether any did.
func (t *transaction) totalsOf(run *callRun, within period, prices price.Table) (totals Totals, found bool) {
	totals.Cost.Partial = run.partial
	isWithin := within.since <= run.firstEnded && run.lastEnded < within.until
	largest := run.step(event.Tokens{Input: run.largestInput})
	if isWithin && (run.calls == 1 || prices.HasBaseRates(largest.Call())) {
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

// cost prices a run of one call, or of several that all have their model's base rates.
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
		Kind: agenttree.StepModel, Name: r.model, Tier: r.tier, End: r.firstEnded.time(),
		Tokens: tokens, UsageKnown: tokens.Known(), Unmetered: !tokens.Known(), Estimated: r.estimated, Summed: r.summed,
	}
}

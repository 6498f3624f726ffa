package price

import "time"

// dailyRate is all that a call's rates depend on. Prices change only at midnight in UTC.
type dailyRate struct {
	model, tier string
	day         time.Time
}

// lastQuote is the latest answer of a Table.
type lastQuote struct {
	// asked is nil before the first.
	asked    *dailyRate
	quote    Quote
	isListed bool
}

// ForOneSum returns a table that looks up the rates only once for a run of like calls. It is not safe for concurrent use.
func (t Table) ForOneSum() Table {
	t.last = new(lastQuote)
	return t
}

func (t Table) quoteFor(call Call) (Quote, bool) {
	if t.last == nil {
		return t.quote(call.Model, call.Tier, call.At)
	}
	rate := dailyRate{model: call.Model, tier: call.Tier, day: call.At.UTC().Truncate(24 * time.Hour)}
	if t.last.asked == nil || *t.last.asked != rate {
		t.last.asked = new(rate)
		t.last.quote, t.last.isListed = t.quote(call.Model, call.Tier, call.At)
	}
	return t.last.quote, t.last.isListed
}

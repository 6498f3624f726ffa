package price

import "time"

// Tariff is what a model's calls cost in one tier on one day, beside what they would cost in the standard tier.
type Tariff struct{ paid, standard Card }

// Tariff is not ok if the table lacks the model, or that model's rates for the call's tier.
func (t Table) Tariff(model, tier string, at time.Time) (Tariff, bool) {
	paid, ok := t.quote(model, tier, at)
	if !ok {
		return Tariff{}, false
	}
	usual, ok := t.quote(model, standard, at)
	if !ok {
		usual = paid
	}
	return Tariff{paid: paid.Card, standard: usual.Card}, true
}

// Bill is a call's price, taken apart. All amounts are in US dollars, and
//
//	Total = cached tokens × CachedRate + other input tokens × UncachedRate + Output + Tier + LongContext
type Bill struct {
	Total float64
	// CachedRate and UncachedRate are the standard rates for one token. The second includes the call's share of cache writes.
	CachedRate, UncachedRate float64
	// Output is at the standard rate.
	Output float64
	// LongContext is what the length of the context adds in the standard tier, and Tier what the tier adds to that.
	// Tier is negative for flex.
	LongContext, Tier float64
}

// Bill prices a call with the tariff's model, tier and day.
func (t Tariff) Bill(call Call) Bill {
	input, cached, cacheWrite, output := t.standard.Each()
	if uncached := call.Input - call.Cached; uncached > 0 {
		input += (cacheWrite - input) * float64(call.CacheWrite) / float64(uncached)
	}
	base := Card{Rates: t.standard.Rates}.cost(call)
	inStandardTier := base
	if t.paid.isLong(call) {
		inStandardTier = t.standard.cost(call)
	}
	total := t.paid.cost(call)
	return Bill{
		Total:        total,
		CachedRate:   cached / 1e6,
		UncachedRate: input / 1e6,
		Output:       float64(call.Output) * output / 1e6,
		LongContext:  inStandardTier - base,
		Tier:         total - inStandardTier,
	}
}

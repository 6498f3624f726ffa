// Package price gives the list price of a model call.
//
// A price comes from the first of these to have one: the user's own prices,
// list.json, the supplement, and a downloaded list. Where a day has a standard
// rate and none for a tier, the tier costs the multiple that it does later. The figures in list.json
// come from @pydantic/genai-prices, whose licence is in LICENSE.genai-prices.
// `make prices` renews them.
package price

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Call is what the price of one model call depends on.
type Call struct {
	Model string
	// Tier is the service tier that Codex asked for, or empty for the standard one.
	Tier string
	// At is when the call was made. The zero time gets the latest prices.
	At time.Time
	// Input includes Cached and CacheWrite.
	Input, Cached, CacheWrite, Output int64
	// Several marks the sum of some calls, which says nothing of how long their contexts were.
	Several bool
}

// Table is the built-in prices with the user's own and a downloaded list. The
// zero Table has only the built-in ones. A Table is safe for concurrent use.
type Table struct {
	// own has its names in lower case.
	own        map[string]ownPrice
	downloaded *List
	// assumed prices the calls that have no price. It may be nil.
	assumed func(Call) (usd float64, model string)
	// last is nil unless the table is from ForOneSum.
	last *lastQuote
}

// Quote is the price of a model in one tier.
type Quote struct {
	Model, Tier string
	Card
	Source Source
	// From is when these rates began to hold. It is zero for a model's first, and only History sets it.
	From time.Time
}

// Source is where a price comes from. The Date is YYYY-MM-DD, or empty if it is unknown.
type Source struct {
	Name string `json:"source"`
	Date string `json:"date"`
}

// day is the start of the Date in UTC, or zero if that is unknown.
func (s Source) day() time.Time {
	day, _ := time.Parse(time.DateOnly, s.Date)
	return day
}

// Cost returns a call's price in US dollars. It is not ok if the table lacks
// the model, or that model's rates for the tier.
func (t Table) Cost(call Call) (usd float64, ok bool) {
	quote, ok := t.quoteFor(call)
	if ok {
		return quote.cost(call), true
	}
	if t.assumed != nil {
		usd, _ = t.assumed(call)
	}
	return usd, t.assumed != nil
}

// HasBaseRates reports that no smaller call has other rates, so that a sum of such calls can be priced as one.
func (t Table) HasBaseRates(call Call) bool {
	quote, ok := t.quoteFor(call)
	if !ok {
		return t.assumed == nil
	}
	return !quote.isLong(call)
}

// OrHighest returns a table in which a call with no price costs what Highest gives.
func (t Table) OrHighest(models []string) Table {
	t.assumed = t.Highest(models)
	return t
}

// Highest returns a function that gives the most that a call would cost today on
// any of the models, and on which. If none of them has the call's tier, every tier counts.
func (t Table) Highest(models []string) func(Call) (usd float64, dearest string) {
	all := t.Quotes(time.Now(), models...)
	byTier := map[string][]Quote{}
	for _, quote := range all {
		byTier[quote.Tier] = append(byTier[quote.Tier], quote)
	}
	return func(call Call) (usd float64, dearest string) {
		quotes, known := byTier[call.Tier]
		if !known {
			quotes = all
		}
		for _, quote := range quotes {
			if cost := quote.cost(call); cost > usd {
				usd = cost
				dearest = quote.Model
			}
		}
		return usd, dearest
	}
}

// Models names the models that have a price, each by one of its names, in order.
func (t Table) Models() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(t.own)), maps.Keys(rollingAliases))
	for _, list := range t.lists() {
		for _, model := range list.Models {
			names = append(names, model.Names[0])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Quotes returns the prices of the models at a time, in each tier that has one.
func (t Table) Quotes(at time.Time, models ...string) (quotes []Quote) {
	tiers := t.tiers()
	for _, model := range models {
		for _, tier := range tiers {
			if quote, ok := t.quote(model, tier, at); ok {
				quotes = append(quotes, quote)
			}
		}
	}
	return quotes
}

// tiers names those that some model may have a price in, the standard one first.
func (t Table) tiers() []string {
	tiers := slices.Clone(knownTiers)
	for _, own := range t.own {
		tiers = slices.AppendSeq(tiers, maps.Keys(own.Tiers))
	}
	slices.Sort(tiers)
	return slices.Compact(tiers)
}

// The service tiers that public lists have.
const (
	standard  = ""
	flex      = "flex"
	priority  = "priority"
	ultrafast = "ultrafast"
)

var knownTiers = []string{standard, flex, priority, ultrafast}

func (t Table) quote(model, tier string, at time.Time) (Quote, bool) {
	spellings := spellingsOf(model, tier)
	for _, spelling := range spellings {
		own, given := t.own[spelling.name]
		if !given {
			continue
		}
		card, ok := period{Card: own.Card, Tiers: own.Tiers}.card(tier)
		if own.SameAs != "" {
			card, _, ok = t.listed(spellingsOf(own.SameAs, tier), tier, at)
		}
		if !ok {
			return Quote{}, false
		}
		return Quote{Model: model, Tier: tier, Card: card.times(spelling.factor), Source: own.source}, true
	}
	card, source, ok := t.listed(spellings, tier, at)
	return Quote{Model: model, Tier: tier, Card: card, Source: source}, ok
}

// listed takes the day's standard rates from the first list that has the model. No other list overrules them:
// a tier's rates from another day, or from before those began, only say how many times as much that tier costs.
func (t Table) listed(spellings []spelling, tier string, at time.Time) (Card, Source, bool) {
	var known *period
	var knownFactor float64
	for _, list := range t.lists() {
		found, factor := list.find(spellings)
		if len(found) == 0 {
			continue
		}
		found = found.since(at)
		if known == nil {
			known = &found[0]
			knownFactor = factor
		}
		for i := range found {
			p := &found[i]
			card, hasTier := p.card(tier)
			if !hasTier {
				continue
			}
			source := cmp.Or(p.Source, list.Source)
			hasBegun := at.IsZero() || !at.Before(p.From)
			if p == known || (hasBegun && !p.From.Before(known.From)) {
				return card.times(factor), source, true
			}
			return known.inTier(card, p.Card).times(knownFactor), source, true
		}
	}
	return Card{}, Source{}, false
}

func (t Table) lists() []*List {
	if t.downloaded == nil {
		return []*List{generated(), supplement()}
	}
	return []*List{generated(), supplement(), t.downloaded}
}

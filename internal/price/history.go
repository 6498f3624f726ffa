package price

import (
	"slices"
	"strings"
	"time"
)

// longAgo is before any change of a price. The zero time would get the latest prices.
var longAgo = time.Unix(0, 0)

// History returns every price that a model has had or is known to get, by tier and then by day.
func (t Table) History(model string) (quotes []Quote) {
	days := t.changeDays(model)
	for _, tier := range t.tiers() {
		var previous *Quote
		for _, day := range days {
			quote, ok := t.quote(model, tier, day)
			if !ok {
				previous = nil
				continue
			}
			if previous != nil && previous.equal(quote.Card) {
				continue
			}
			if day.After(longAgo) {
				quote.From = day
			}
			quotes = append(quotes, quote)
			previous = &quote
		}
	}
	return quotes
}

// Current is Quotes for one model, with the day from which each price has held.
func (t Table) Current(model string, now time.Time) []Quote {
	quotes := t.Quotes(now, model)
	for _, past := range t.History(model) {
		i := slices.IndexFunc(quotes, func(quote Quote) bool { return quote.Tier == past.Tier })
		if i >= 0 && !past.From.After(now) {
			quotes[i].From = past.From
		}
	}
	return quotes
}

// changeDays returns longAgo and the days on which a model's price may change, in order.
func (t Table) changeDays(model string) []time.Time {
	spellings := spellingsOf(model, standard)
	for _, spelling := range spellings {
		if other := t.own[spelling.name].SameAs; other != "" {
			spellings = spellingsOf(other, standard)
			break
		}
	}
	days := []time.Time{longAgo}
	for _, list := range t.lists() {
		found, _ := list.find(spellings)
		for _, p := range found {
			if p.From.After(longAgo) {
				days = append(days, p.From)
			}
		}
	}
	slices.SortFunc(days, time.Time.Compare)
	return days
}

// Offers names the listed models that are a model under some provider's prefix.
func (t Table) Offers(model string) []string {
	suffix := "/" + strings.ToLower(model)
	return slices.DeleteFunc(t.Models(), func(name string) bool { return !strings.HasSuffix(name, suffix) })
}

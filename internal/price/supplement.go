package price

import (
	"sync"
	"time"
)

// rollingAliases are the names in Codex's catalog that stand for another model.
var rollingAliases = map[string]string{
	"gpt-daybreak-blue-latest": "gpt-5.6-sol",
	"gpt-daybreak-red-latest":  "gpt-5.6-cyber",
}

// supplement has the models and tiers of Codex that list.json lacks. It is kept
// by hand. The figures are from the npm package @oh-my-pi/pi-catalog, which
// cites OpenAI's pricing page. An entry can go once list.json has it.
var supplement = sync.OnceValue(func() *List {
	var always time.Time
	promotionEnd := time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)
	astra := withLongContext(8, 0.4, 10, 40)
	sol := withLongContext(2, 0.1, 2.5, 10)
	return newList(Source{"pi-catalog 19.9.1", "2026-12-30"}, []listedModel{
		withSnapshots("gpt-6.3-astra", astra.from(always, multiples{priority: 2})),
		withSnapshots("gpt-6.2-astra",
			astra.from(always, multiples{priority: 2, ultrafast: 3}), astra.from(promotionEnd, multiples{priority: 2, ultrafast: 6})),
		withSnapshots("gpt-6.2-sol",
			sol.from(always, multiples{priority: 2, ultrafast: 3}), sol.from(promotionEnd, multiples{priority: 2, ultrafast: 6})),
		withSnapshots("gpt-6.1-terra", withLongContext(1, 0.05, 1.25, 5).from(always, multiples{priority: 2})),
		withSnapshots("gpt-6.1-sol", sol.from(always, multiples{ultrafast: 6})),
		withSnapshots("gpt-6-astra", withLongContext(10, 1, 12.5, 50).from(always, multiples{ultrafast: 6})),
		withSnapshots("gpt-5.6-cyber", Card{Rates: newRates(12.5, 1.25, 15.625, 75)}.from(always, nil)),
	})
})

// multiples says how many times the standard rates each tier costs.
type multiples map[string]float64

func (c Card) from(day time.Time, tiers multiples) period {
	p := period{From: day, Card: c, Tiers: map[string]Card{}}
	for tier, factor := range tiers {
		p.Tiers[tier] = c.times(factor)
	}
	return p
}

// withLongContext adds OpenAI's rule for calls of over 272,000 input tokens.
func withLongContext(input, cached, cacheWrite, output float64) Card {
	rates := newRates(input, cached, cacheWrite, output)
	return Card{rates, &LongContext{272_000, rates.times(2, 1.5)}}
}

func withSnapshots(name string, periods ...period) listedModel {
	return listedModel{[]string{name, name + anyDate}, periods}
}

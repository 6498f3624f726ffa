// Package price gives the list price of a model call.
//
// The figures in list.json come from @pydantic/genai-prices, whose licence is
// in LICENSE.genai-prices. `make prices` renews them.
package price

import (
	_ "embed"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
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
}

// Table is the built-in list with a user's overrides. The zero Table has no
// overrides. A Table is safe for concurrent use.
type Table struct {
	overrides map[string][]period
}

// Cost returns a call's price in US dollars. It is not ok if the table lacks
// the model, or that model's rates for the tier.
func (t Table) Cost(call Call) (usd float64, ok bool) {
	name := strings.ToLower(call.Model)
	periods, ok := t.overrides[name]
	if !ok {
		periods = builtin().periods(name)
	}
	for _, p := range slices.Backward(periods) {
		if call.At.IsZero() || !call.At.Before(p.From) {
			return p.cost(call)
		}
	}
	return 0, false
}

// Source names the origin of the built-in list, and the day of its publication as YYYY-MM-DD.
func Source() (name, date string) { return builtin().Source, builtin().Date }

// period is a model's prices from a day on.
type period struct {
	From time.Time `json:"from"`
	Card
	Tiers map[string]Card `json:"tiers"`
}

func (p *period) cost(call Call) (usd float64, ok bool) {
	if call.Tier == "" {
		return p.Card.cost(call), true
	}
	card, ok := p.Tiers[call.Tier]
	if !ok {
		return 0, false
	}
	return card.cost(call), true
}

//go:embed list.json
var listJSON []byte

type list struct {
	Source string `json:"source"`
	Date   string `json:"date"`
	Models []struct {
		Names   []string `json:"names"`
		Periods []period `json:"periods"`
	} `json:"models"`
	byName map[string][]period
}

var builtin = sync.OnceValue(func() *list {
	l := &list{byName: map[string][]period{}}
	if err := json.Unmarshal(listJSON, l); err != nil {
		panic(err) // the file is generated, and every test reads it
	}
	for _, model := range l.Models {
		for _, name := range model.Names {
			l.byName[name] = model.Periods
		}
	}
	return l
})

var snapshotDate = regexp.MustCompile(`-\d{4}-\d\d-\d\d$`)

// periods finds a model by its whole name. The list says which models have dated snapshots at the same price.
func (l *list) periods(name string) []period {
	if periods, ok := l.byName[name]; ok {
		return periods
	}
	return l.byName[snapshotDate.ReplaceAllLiteralString(name, "-YYYY-MM-DD")]
}

package price

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// listFormat is the version of the JSON in which a downloaded list is stored.
const listFormat = 1

// List is the prices from one public source.
type List struct {
	Format int `json:"format"`
	Source
	Models []listedModel `json:"models"`
	byName map[string][]period
}

type listedModel struct {
	// Names are in lower case.
	Names   []string `json:"names"`
	Periods []period `json:"periods"`
}

// period is a model's prices from a day on.
type period struct {
	From time.Time `json:"from,omitzero"`
	Card
	Tiers map[string]Card `json:"tiers,omitempty"`
}

func (p period) card(tier string) (Card, bool) {
	if tier == standard {
		return p.Card, true
	}
	card, ok := p.Tiers[tier]
	return card, ok
}

// check returns an error that starts with the wrong key.
func (p period) check() error {
	for _, tier := range slices.Sorted(maps.Keys(p.Tiers)) {
		if err := p.Tiers[tier].check(); err != nil {
			return under("tiers::"+tier, err)
		}
	}
	return p.Card.check()
}

func newList(source Source, models []listedModel) *List {
	l := &List{Format: listFormat, Source: source, Models: models, byName: map[string][]period{}}
	for _, model := range models {
		for _, name := range model.Names {
			l.byName[name] = model.Periods
		}
	}
	return l
}

func (l *List) card(name, tier string, at time.Time) (Card, bool) {
	for _, p := range slices.Backward(l.byName[name]) {
		if at.IsZero() || !at.Before(p.From) {
			return p.card(tier)
		}
	}
	return Card{}, false
}

func parseList(text []byte) (*List, error) {
	var stored List
	if err := json.Unmarshal(text, &stored); err != nil {
		return nil, err
	}
	if stored.Format != listFormat {
		return nil, fmt.Errorf("it has format %d, and this release reads format %d", stored.Format, listFormat)
	}
	for _, model := range stored.Models {
		if len(model.Names) == 0 {
			return nil, errors.New("a model has no name")
		}
		for _, p := range model.Periods {
			if err := p.check(); err != nil {
				return nil, under(model.Names[0], err)
			}
		}
	}
	return newList(stored.Source, stored.Models), nil
}

//go:embed list.json
var listJSON []byte

var generated = sync.OnceValue(func() *List {
	list, err := parseList(listJSON)
	if err != nil {
		panic(err) // the file is generated, and every test reads it
	}
	return list
})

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

// List is the prices from one public source. It does not change once it is made.
type List struct {
	Format int `json:"format"`
	Source
	Models []listedModel `json:"models"`
	// byName has each model under its listed names, and byShortName under those names without a provider's prefix.
	byName, byShortName map[string]periods
}

type listedModel struct {
	// Names are in lower case.
	Names   []string `json:"names"`
	Periods periods  `json:"periods"`
}

// periods are a model's prices, the oldest first. There is at least one, and the first also stands for the days before it.
type periods []period

// period is a model's prices from a day on.
type period struct {
	From time.Time `json:"from,omitzero"`
	Card
	Tiers map[string]Card `json:"tiers,omitempty"`
	// Source is set if the prices are from an earlier download than the rest of their list.
	Source Source `json:"source,omitzero"`
}

// since returns the period that holds at a time, and the later ones. The zero time gets the last.
func (all periods) since(at time.Time) periods {
	for i := len(all) - 1; i > 0; i-- {
		if at.IsZero() || !at.Before(all[i].From) {
			return all[i:]
		}
	}
	return all
}

func (all periods) latest() period { return all[len(all)-1] }

func (p period) costsAs(other period) bool {
	return p.equal(other.Card) && maps.EqualFunc(p.Tiers, other.Tiers, Card.equal)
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
	l := &List{Format: listFormat, Source: source, Models: models, byName: map[string]periods{}}
	for _, model := range models {
		for _, name := range model.Names {
			l.byName[name] = model.Periods
		}
	}
	l.byShortName = withoutProviders(l.byName)
	return l
}

// find returns a model's periods, and what their rates are to be multiplied by. It returns none if the list lacks the model.
func (l *List) find(spellings []spelling) (found periods, factor float64) {
	for _, names := range [...]map[string]periods{l.byName, l.byShortName} {
		for _, spelling := range spellings {
			found = names[spelling.name]
			if len(found) > 0 {
				return found, spelling.factor
			}
		}
	}
	return nil, 0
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
		if len(model.Periods) == 0 {
			return nil, fmt.Errorf("%s: has no price", model.Names[0])
		}
		for _, p := range model.Periods {
			if err := p.check(); err != nil {
				return nil, under(model.Names[0], err)
			}
		}
		// Earlier releases stored a download's prices with no day of their own.
		if model.Periods[0].From.IsZero() {
			model.Periods[0].From = stored.day()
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

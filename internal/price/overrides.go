package price

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/confmap"
	"go.yaml.in/yaml/v3"
)

// Overrides is a user's prices by model name: the `prices` of a config, or the
// whole of a prices file. An entry replaces all that the lists say of its model.
type Overrides map[string]Model

// Model is either the rates of a model, or the name of a listed one that costs the same.
type Model struct {
	SameAs string `mapstructure:"same_as"`
	Card   `mapstructure:",squash"`
	// Tiers holds the rates for service tiers other than the standard one, such as priority and flex.
	Tiers map[string]Card `mapstructure:"tiers"`
}

type ownPrice struct {
	Model
	source Source
}

// Validate names each wrong key. The Collector calls it at start.
func (o Overrides) Validate() error {
	_, err := New(o)
	return err
}

// New returns the built-in prices with overrides.
func New(overrides Overrides) (Table, error) { return Table{}.with(overrides, Source{Name: "config"}) }

func (t Table) with(overrides Overrides, source Source) (Table, error) {
	own := make(map[string]ownPrice, len(overrides))
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		if _, twice := own[strings.ToLower(name)]; twice {
			errs = append(errs, fmt.Errorf("%s: is given twice: the case of a model's name does not matter", name))
		}
		own[strings.ToLower(name)] = ownPrice{overrides[name], source}
		errs = append(errs, under(name, t.check(overrides[name])))
	}
	merged := map[string]ownPrice{}
	maps.Copy(merged, t.own)
	maps.Copy(merged, own)
	return Table{own: merged, downloaded: t.downloaded}, errors.Join(errs...)
}

func (t Table) check(m Model) error {
	if m.SameAs == "" {
		return period{Card: m.Card, Tiers: m.Tiers}.check()
	}
	if m.Card != (Card{}) || len(m.Tiers) > 0 {
		return errors.New("same_as: cannot stand beside rates")
	}
	if _, _, ok := t.listed(spellingsOf(m.SameAs, standard), standard, time.Time{}); !ok {
		return fmt.Errorf("same_as: no list has the model %q", m.SameAs)
	}
	return nil
}

// parseOverrides decodes as the Collector does, so that a file means the same in a config.
func parseOverrides(text []byte) (overrides Overrides, err error) {
	var document map[string]any
	if err := yaml.Unmarshal(text, &document); err != nil {
		return overrides, err
	}
	err = confmap.NewFromStringMap(document).Unmarshal(&overrides)
	return overrides, err
}

package price

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.yaml.in/yaml/v3"
)

// Overrides is a user's prices by model name: the `prices` of a config, or the
// whole of a prices file. An entry replaces all that the built-in list says of its model.
type Overrides map[string]Model

// Model is either the rates of a model, or the name of a listed one that costs the same.
type Model struct {
	SameAs string `mapstructure:"same_as"`
	Card   `mapstructure:",squash"`
	// Tiers holds the rates for service tiers other than the standard one, such as priority and flex.
	Tiers map[string]Card `mapstructure:"tiers"`
}

// Validate names each wrong key. The Collector calls it at start.
func (o Overrides) Validate() error {
	_, err := New(o)
	return err
}

// New returns the built-in list with overrides.
func New(overrides Overrides) (Table, error) {
	table := Table{overrides: make(map[string][]period, len(overrides))}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		periods, err := overrides[name].periods()
		if _, twice := table.overrides[strings.ToLower(name)]; twice {
			errs = append(errs, fmt.Errorf("%s: is given twice: the case of a model's name does not matter", name))
		}
		table.overrides[strings.ToLower(name)] = periods
		errs = append(errs, under(name, err))
	}
	return table, errors.Join(errs...)
}

func (m Model) periods() ([]period, error) {
	if m.SameAs != "" {
		periods := builtin().periods(strings.ToLower(m.SameAs))
		switch {
		case m.Card != Card{} || len(m.Tiers) > 0:
			return nil, errors.New("same_as: cannot stand beside rates")
		case periods == nil:
			return nil, fmt.Errorf("same_as: the built-in list has no model %q", m.SameAs)
		}
		return periods, nil
	}
	if err := m.check(); err != nil {
		return nil, err
	}
	for _, tier := range slices.Sorted(maps.Keys(m.Tiers)) {
		if err := m.Tiers[tier].check(); err != nil {
			return nil, under("tiers::"+tier, err)
		}
	}
	return []period{{Card: m.Card, Tiers: m.Tiers}}, nil
}

// Load returns the built-in list with the overrides in a YAML or JSON file.
// If there is no such file, the error is fs.ErrNotExist.
func Load(path string) (Table, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Table{}, fmt.Errorf("prices: %w", err)
	}
	table, err := parse(text)
	if err != nil {
		return Table{}, fmt.Errorf("prices in %s: %w", path, err)
	}
	return table, nil
}

// parse decodes as the Collector does, so that a file means the same in a config.
func parse(text []byte) (Table, error) {
	var document map[string]any
	if err := yaml.Unmarshal(text, &document); err != nil {
		return Table{}, err
	}
	var overrides Overrides
	if err := confmap.NewFromStringMap(document).Unmarshal(&overrides); err != nil {
		return Table{}, err
	}
	return New(overrides)
}

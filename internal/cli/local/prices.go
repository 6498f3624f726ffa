package local

import (
	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/price"
)

func (h Home) prices() string { return h.file("prices.yaml") }

// Prices is the flag --prices.
type Prices struct{ path string }

// Register adds the flag to a command.
func (p *Prices) Register(command *cobra.Command) {
	command.Flags().StringVar(&p.path, "prices", "", "take prices from `FILE` (default prices.yaml in the private folder)")
}

// Path returns the file with the user's prices, or "" if there is none.
func (p Prices) Path() string {
	if p.path != "" {
		return p.path
	}
	if home, err := DefaultHome(); err == nil && exists(home.prices()) {
		return home.prices()
	}
	return ""
}

// Table returns the list prices with the user's own.
func (p Prices) Table() (price.Table, error) {
	if path := p.Path(); path != "" {
		return price.Load(path)
	}
	return price.Table{}, nil
}

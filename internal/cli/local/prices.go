package local

import (
	"os"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/confmap"

	"github.com/spawnlink/otelcol-codex/internal/price"
)

func (h Home) prices() string { return h.file("prices.yaml") }

// Prices is the flag --prices.
type Prices struct{ path string }

// Register adds the flag to a command.
func (p *Prices) Register(command *cobra.Command) {
	command.Flags().StringVar(&p.path, "prices", "", "take prices from `FILE` (default prices.yaml in the private folder)")
}

// find returns the file with the user's prices, or "" if there is none.
func (p Prices) find() string {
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
	if path := p.find(); path != "" {
		return price.Load(path)
	}
	return price.Table{}, nil
}

// retrieve returns the user's prices as a config has them.
func (p Prices) retrieve() (*confmap.Retrieved, error) {
	path := p.find()
	if path == "" {
		return confmap.NewRetrieved(map[string]any{})
	}
	// Unlike the Collector's error, this one names the file.
	if _, err := price.Load(path); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return confmap.NewRetrievedFromYAML(text)
}

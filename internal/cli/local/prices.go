package local

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// DownloadedPrices is the file that `prices --update` writes.
func (h Home) DownloadedPrices() string { return h.file("downloaded-prices.json") }

// Prices is the flag --prices.
type Prices struct{ path string }

// Register adds the flag to a command.
func (p *Prices) Register(command *cobra.Command) {
	command.Flags().StringVar(&p.path, "prices", "", "take prices from `FILE` (default prices.yaml in the private folder)")
}

func (p Prices) files() price.Files {
	home, err := DefaultHome()
	if err != nil {
		return price.Files{Own: p.path}
	}
	return price.Files{Own: cmp.Or(p.path, home.file("prices.yaml")), Downloaded: home.DownloadedPrices()}
}

// Follow returns the prices for a command that keeps running. It warns on stderr of a change that it cannot read.
func (p Prices) Follow(stderr io.Writer) (*price.Follower, error) {
	if _, err := os.Stat(p.path); p.path != "" && err != nil {
		return nil, fmt.Errorf("prices: %w", err)
	}
	return p.files().Follow(nil, func(err error) { fmt.Fprintln(stderr, "Warning:", terminal.Printable(err.Error())) })
}

// Table returns the prices as they are now.
func (p Prices) Table() (price.Table, error) {
	follower, err := p.Follow(io.Discard)
	if err != nil {
		return price.Table{}, err
	}
	return follower.Table(), nil
}

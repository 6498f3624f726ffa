package view

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// Prices writes a row for each quote, and another for its long context.
func Prices(w io.Writer, quotes []price.Quote) error {
	const names = 6
	cells := [][]string{{"MODEL", "TIER", "ABOVE", "FROM", "SOURCE", "DATE", "INPUT", "CACHED", "CACHE WRITE", "OUTPUT"}}
	for _, quote := range quotes {
		from := ""
		if !quote.From.IsZero() {
			from = quote.From.UTC().Format(time.DateOnly)
		}
		add := func(above string, rates price.Rates) {
			row := []string{quote.Model, cmp.Or(quote.Tier, "standard"), above, from, quote.Source.Name, quote.Source.Date}
			for i := range row {
				row[i] = terminal.Printable(row[i])
			}
			input, cached, cacheWrite, output := rates.Each()
			for _, rate := range []float64{input, cached, cacheWrite, output} {
				row = append(row, strconv.FormatFloat(*roundUSD(&rate), 'f', -1, 64))
			}
			cells = append(cells, row)
		}
		add("", quote.Rates)
		if long := quote.LongContext; long != nil {
			add(humanize.Comma(long.Above), long.Rates)
		}
	}
	p := newPrinter(w, Options{})
	lines := alignColumns(cells, names)
	fmt.Fprintln(p.out, p.paint(styleDim, lines[0]))
	for _, line := range lines[1:] {
		fmt.Fprintln(p.out, line)
	}
	fmt.Fprintln(p.out)
	p.note(styleDim, "US dollars for a million tokens. ABOVE is the number of input tokens past which a whole call has those rates.")
	p.note(styleDim, "A rate holds FROM that day, in UTC. With none, no earlier rate is known. DATE is that of the source.")
	return p.out.Flush()
}

package view

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

const (
	maxBarWidth = 12
	// maxNameWidth is that of a session's ID.
	maxNameWidth = 36
)

// UsageText writes a table with a total. On a terminal each row has a bar for its cost.
func UsageText(w io.Writer, usage history.Usage) error {
	p := newPrinter(w, Options{})
	_, bars := terminal.Width(w)
	p.usage(usage, bars)
	return p.out.Flush()
}

func (p *printer) usage(usage history.Usage, bars bool) {
	p.paragraph()
	if len(usage.Rows) == 0 {
		p.note(stylePlain, "The history has no model call that matches.")
		p.missingUsage(usage)
		return
	}
	lines := alignColumns(usageCells(usage), len(usage.By))
	room := min(maxBarWidth, p.options.Width-cellWidth.StringWidth(lines[0]+gutter))
	fmt.Fprintln(p.out, p.paint(styleDim, lines[0]))
	for i, share := range usageShares(usage) {
		if bars && room > 0 && share > 0 {
			lines[i+1] += gutter + bar(share, room)
		}
		fmt.Fprintln(p.out, lines[i+1])
	}
	fmt.Fprintln(p.out, p.paint(styleBold, lines[len(lines)-1]))
	p.missingUsage(usage)
	p.aboutPrices(usage.Unpriced, usage.Total.Cost)
}

func (p *printer) missingUsage(usage history.Usage) {
	if usage.Partial > 0 {
		p.paragraph()
		p.note(styleYellow, "Some calls are missing: the history has only part of "+counted(usage.Partial, "session")+".")
	}
	if !usage.Pruned.IsZero() {
		p.paragraph()
		p.note(styleYellow, "Calls up to "+usage.Pruned.Local().Format(startLayout)+" may be missing: the history has deleted its oldest sessions for room.")
	}
	if usage.Uncounted > 0 {
		p.paragraph()
		p.note(styleYellow, "Not counted: "+counted(usage.Uncounted, "agent")+" whose usage is unknown, as when a provider reports none.")
	}
}

// usageCells gives the heading, the rows and the total.
func usageCells(usage history.Usage) [][]string {
	figures := func(t history.Totals) []string {
		return []string{
			humanize.Comma(int64(t.Cost.Calls())), humanize.Comma(t.Tokens.Input), humanize.Comma(t.Tokens.Cached), humanize.Comma(t.Tokens.Output), FormatCost(t.Cost),
		}
	}
	var heading []string
	for _, dimension := range usage.By {
		heading = append(heading, strings.ToUpper(string(dimension)))
	}
	cells := [][]string{append(heading, "CALLS", "INPUT", "CACHED", "OUTPUT", "COST")}
	for _, row := range usage.Rows {
		var names []string
		for _, name := range row.Key {
			names = append(names, shorten(terminal.Printable(cmp.Or(name, "(unknown)")), maxNameWidth))
		}
		cells = append(cells, append(names, figures(row.Totals)...))
	}
	total := make([]string, len(usage.By))
	total[0] = "Total"
	return append(cells, append(total, figures(usage.Total)...))
}

// alignColumns puts the first columns to the left, and the rest to the right.
func alignColumns(cells [][]string, left int) []string {
	widths := make([]int, len(cells[0]))
	for _, row := range cells {
		for c, cell := range row {
			widths[c] = max(widths[c], cellWidth.StringWidth(cell))
		}
	}
	var lines []string
	for _, row := range cells {
		for c, cell := range row {
			if row[c] = cellWidth.FillLeft(cell, widths[c]); c < left {
				row[c] = cellWidth.FillRight(cell, widths[c])
			}
		}
		lines = append(lines, strings.Join(row, gutter))
	}
	return lines
}

// usageShares compares each row with the largest: by cost, or by tokens if nothing has a price.
func usageShares(usage history.Usage) []float64 {
	shares, largest := make([]float64, len(usage.Rows)), math.SmallestNonzeroFloat64
	for i, row := range usage.Rows {
		if shares[i] = row.Cost.USD; usage.Total.Cost.USD == 0 {
			shares[i] = float64(row.Tokens.Input + row.Tokens.Output)
		}
		largest = max(largest, shares[i])
	}
	for i := range shares {
		shares[i] /= largest
	}
	return shares
}

func bar(share float64, width int) string {
	ends := [...]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}
	eighths := int(math.Ceil(share * float64(width*len(ends))))
	return strings.Repeat("█", eighths/len(ends)) + ends[eighths%len(ends)]
}

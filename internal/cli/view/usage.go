package view

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

const (
	maxBarWidth = 12
	// maxNameWidth is that of a session's ID.
	maxNameWidth = 36
)

const aboutBranches = "A turn counts on the branch that it began on. " +
	"After a checkout that neither its transcript nor this machine's git reflog shows, it stays on the earlier branch."

// UsageOptions adjusts UsageText. The zero value is valid.
type UsageOptions struct {
	// Title gives a session's.
	Title func(thread string) string
	// Project is the one that the user chose, if any.
	Project string
	// Pace adds when the plan's short window will be full.
	Pace bool
}

// UsageText writes a table with a total. On a terminal each row has a bar for its cost, and a session its title.
func UsageText(w io.Writer, usage history.Usage, options UsageOptions) error {
	_, isTerminal := terminal.Width(w)
	p := newPrinter(w, Options{})
	if isTerminal {
		p.options.Title = options.Title
	}
	if len(usage.Rows) == 0 {
		p.paragraph()
		p.note(stylePlain, "The history has no model call that matches. "+whereCallsAre(options.Project))
		p.missingUsage(usage)
	} else {
		p.usage(usage, isTerminal)
	}
	lines := PlanLines(usage.Plans, time.Now())
	if options.Pace {
		lines = append(lines, paceLines(usage.Plans, time.Now())...)
	}
	p.plans(lines)
	return p.out.Flush()
}

// whereCallsAre is for a user whose filters match none. The name of a project is the likeliest to be wrong.
func whereCallsAre(project string) string {
	if project != "" {
		return "To see the projects: otelcol-codex usage --by project"
	}
	return "To see the days that have some: otelcol-codex usage"
}

func (p *printer) plans(lines []string) {
	if len(lines) > 0 {
		p.paragraph()
	}
	for _, line := range lines {
		p.note(stylePlain, line)
	}
}

func (p *printer) usage(usage history.Usage, bars bool) {
	p.paragraph()
	cells := usageCells(usage)
	lines := alignColumns(cells, len(cells[0])-len(usageFigureNames))
	room := min(maxBarWidth, p.options.Width-cellWidth.StringWidth(lines[0]+gutter))
	fmt.Fprintln(p.out, p.paint(styleDim, lines[0]))
	for i, share := range usageShares(usage) {
		if bars && room > 0 && share > 0 {
			lines[i+1] += gutter + bar(share, room)
		}
		fmt.Fprintln(p.out, lines[i+1])
		if session, isNew := sessionBegunBy(usage, i); isNew {
			p.title(styleDim, gutter, session)
		}
	}
	fmt.Fprintln(p.out, p.paint(styleBold, lines[len(lines)-1]))
	p.missingUsage(usage)
	if slices.Contains(usage.By, history.ByBranch) {
		p.paragraph()
		p.note(styleDim, aboutBranches)
	}
	p.aboutPrices(WhyInexact(usage.Unpriced, usage.Total.Cost))
}

// sessionBegunBy returns the session of a row, if the row before it has another.
func sessionBegunBy(usage history.Usage, row int) (session string, isNew bool) {
	column := slices.Index(usage.By, history.BySession)
	if column < 0 {
		return "", false
	}
	session = usage.Rows[row].Key[column]
	return session, row == 0 || usage.Rows[row-1].Key[column] != session
}

func (p *printer) missingUsage(usage history.Usage) {
	for _, sentence := range WhyMissing(usage) {
		p.paragraph()
		p.note(styleYellow, sentence)
	}
}

// WhyMissing gives a sentence for each reason why a total may lack some calls.
func WhyMissing(usage history.Usage) (sentences []string) {
	if usage.Partial > 0 {
		sentences = append(sentences, "Some calls are missing: the history has only part of "+counted(usage.Partial, "session")+".")
	}
	if !usage.Pruned.IsZero() {
		until := usage.Pruned.Local().Format(startLayout)
		sentences = append(sentences, "Calls up to "+until+" may be missing: the history has deleted its oldest sessions for room.")
	}
	if usage.Unread {
		sentences = append(sentences, "Some calls may be missing: not all records could be read into the history.")
	}
	if usage.Uncounted > 0 {
		agents := counted(usage.Uncounted, "agent")
		sentences = append(sentences, "Not counted: "+agents+" whose usage is unknown, as when a provider reports none.")
	}
	return sentences
}

var usageFigureNames = []string{"CALLS", "INPUT", "CACHED", "OUTPUT", "COST"}

// usageLabel is a column that helps to recognise a row's session or agent.
type usageLabel struct {
	name string
	// isText is false for a date.
	isText bool
	value  func(history.UsageRow) string
}

// usageLabels returns the columns beside those that the rows are by. A session's date is that of its start.
func usageLabels(usage history.Usage) (labels []usageLabel) {
	if at := slices.Index(usage.By, history.BySession); at >= 0 {
		date := func(row history.UsageRow) string { return formatDay(usage.Sessions[row.Key[at]].Start) }
		labels = append(labels, usageLabel{name: "date", value: date})
		if !slices.Contains(usage.By, history.ByProject) {
			project := func(row history.UsageRow) string { return usage.Sessions[row.Key[at]].Project }
			labels = append(labels, usageLabel{name: string(history.ByProject), isText: true, value: project})
		}
	}
	if at := slices.Index(usage.By, history.ByAgent); at >= 0 {
		name := func(row history.UsageRow) string { return usage.AgentNames[row.Key[at]] }
		labels = append(labels, usageLabel{name: "name", isText: true, value: name})
	}
	return labels
}

// usageCells gives the heading, the rows and the total.
func usageCells(usage history.Usage) [][]string {
	figures := func(t history.Totals) []string {
		return []string{
			humanize.Comma(int64(t.Cost.Calls())),
			humanize.Comma(t.Tokens.Input),
			humanize.Comma(t.Tokens.Cached),
			humanize.Comma(t.Tokens.Output),
			FormatCost(t.Cost),
		}
	}
	var heading []string
	for _, dimension := range usage.By {
		heading = append(heading, strings.ToUpper(string(dimension)))
	}
	labels := usageLabels(usage)
	for _, label := range labels {
		heading = append(heading, strings.ToUpper(label.name))
	}
	cells := [][]string{slices.Concat(heading, usageFigureNames)}
	for _, row := range usage.Rows {
		names := slices.Clone(row.Key)
		for _, label := range labels {
			names = append(names, label.value(row))
		}
		for i, name := range names {
			names[i] = shorten(terminal.Printable(cmp.Or(name, "(unknown)")), maxNameWidth)
		}
		cells = append(cells, append(names, figures(row.Totals)...))
	}
	total := make([]string, len(heading))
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
			if c < left {
				row[c] = cellWidth.FillRight(cell, widths[c])
			} else {
				row[c] = cellWidth.FillLeft(cell, widths[c])
			}
		}
		lines = append(lines, strings.Join(row, gutter))
	}
	return lines
}

// usageShares compares each row with the largest: by cost, or by tokens if nothing has a price.
func usageShares(usage history.Usage) []float64 {
	shares := make([]float64, len(usage.Rows))
	largest := math.SmallestNonzeroFloat64
	for i, row := range usage.Rows {
		shares[i] = row.Cost.USD
		if usage.Total.Cost.USD == 0 {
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

package view

import (
	"io"
	"strings"

	"github.com/mattn/go-runewidth"
)

type column int

const (
	columnAgent column = iota
	columnRole
	columnCall
	columnModel
	columnOutcome
	columnTime
	columnWaited
	columnFailedCalls
	columnInput
	columnCached
	columnOutput
	columnReasoning
	columnCost
	columnReported
	columnCount

	gutter = "  "
)

var heading = row{
	cells: [columnCount]string{
		"AGENT", "ROLE", "SPAWN CALL", "MODEL", "OUTCOME", "TIME", "WAITED", "FAILED",
		"INPUT", "CACHED", "OUTPUT", "REASONING", "COST", "REPORTED",
	},
	style: styleDim,
}

// cellWidth does not depend on the locale, so that the tree's lines are one cell wide.
var cellWidth = &runewidth.Condition{StrictEmojiNeutral: true}

// style is the parameter of an ANSI escape code.
type style string

const (
	stylePlain  style = ""
	styleBold   style = "1"
	styleDim    style = "2"
	styleRed    style = "31"
	styleYellow style = "33"
)

// painter applies styles if it is true.
type painter bool

func (p painter) paint(s style, text string) string {
	if !p || s == stylePlain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// row is one line of a table. Its text is already printable.
type row struct {
	// branch is drawn before the agent's name, and stem in its place on a further line.
	branch, stem string
	cells        [columnCount]string
	// cause follows the outcome where there is room, and else has a line of its own.
	cause string
	// caption stands in place of the name, and may run on into the empty cells after it.
	caption string
	style   style
}

func (r row) outcomeWithCause() string {
	if r.cause == "" {
		return r.cells[columnOutcome]
	}
	return r.cells[columnOutcome] + ": " + r.cause
}

// layout is the width of each column. One that no row fills has none.
type layout [columnCount]int

// before is the width of all columns to the left of one.
func (l layout) before(c column) int {
	total := -len(gutter)
	for _, width := range l[:c] {
		if width > 0 {
			total += width + len(gutter)
		}
	}
	return total
}

// fit gives up the least useful room first, down to whole columns, and never cuts a number or a cause.
func fit(rows []row, available int) layout {
	var l layout
	var deepest, bareOutcome, caption int
	for _, r := range rows {
		deepest = max(deepest, cellWidth.StringWidth(r.branch))
		bareOutcome = max(bareOutcome, cellWidth.StringWidth(r.cells[columnOutcome]))
		r.cells[columnAgent] = r.branch + r.cells[columnAgent]
		r.cells[columnOutcome] = r.outcomeWithCause()
		caption = max(caption, cellWidth.StringWidth(r.branch+r.caption))
		for c, cell := range r.cells {
			if cell != "" {
				l[c] = max(l[c], cellWidth.StringWidth(cell), len(heading.cells[c]))
			}
		}
	}
	// excess first gives the captions the room that the columns beside them lack.
	excess := func() int {
		l[columnAgent] += max(0, caption-l.before(columnTime))
		return max(0, l.before(columnCount)-available)
	}
	shrink := func(c column, floor int) {
		over := excess()
		l[c] = min(l[c], max(floor, len(heading.cells[c]), l[c]-over))
	}
	drop := func(c column) {
		if excess() > 0 {
			l[c] = 0
		}
	}
	shrink(columnRole, 16)
	shrink(columnCall, 29) // the length of OpenAI's call IDs
	shrink(columnModel, 36)
	shrink(columnAgent, deepest+36)
	drop(columnReasoning)
	if excess() > 0 {
		l[columnOutcome] = min(l[columnOutcome], max(bareOutcome, len(heading.cells[columnOutcome])))
	}
	shrink(columnCall, 0)
	drop(columnCall)
	shrink(columnRole, 8)
	drop(columnCached)
	shrink(columnAgent, deepest+16)
	shrink(columnModel, 16)
	drop(columnRole)
	drop(columnOutput)
	drop(columnWaited) // a line below the table has the sum
	return l
}

func writeTable(w io.StringWriter, rows []row, available int, p painter) {
	l := fit(rows, available)
	_, _ = w.WriteString(l.format(heading, p))
	for _, r := range rows {
		_, _ = w.WriteString(l.format(r, p))
	}
}

func (l layout) format(r row, p painter) string {
	causeFits := r.cause == "" || cellWidth.StringWidth(r.outcomeWithCause()) <= l[columnOutcome]
	if causeFits {
		r.cells[columnOutcome] = r.outcomeWithCause()
	}
	if r.caption != "" {
		r.cells[columnAgent] = r.caption
		l[columnAgent] = l.before(columnTime)
		clear(l[columnAgent+1 : columnTime])
	}
	l[columnAgent] -= cellWidth.StringWidth(r.branch)
	var cells []string
	for c, cell := range r.cells {
		switch {
		case l[c] == 0:
		case column(c) >= columnTime:
			cells = append(cells, cellWidth.FillLeft(cell, l[c]))
		default:
			cells = append(cells, cellWidth.FillRight(shorten(cell, l[c]), l[c]))
		}
	}
	text := p.paint(styleDim, r.branch) + p.paint(r.style, strings.TrimRight(strings.Join(cells, gutter), " ")) + "\n"
	if !causeFits {
		text += p.paint(styleDim, r.stem) + p.paint(r.style, "cause: "+r.cause) + "\n"
	}
	return text
}

// shorten cuts out the middle, and keeps more of the end: that is where paths and IDs differ.
func shorten(text string, width int) string {
	excess := cellWidth.StringWidth(text) - width
	if excess <= 0 {
		return text
	}
	head := width / 3
	return cellWidth.Truncate(text, head, "") + cellWidth.TruncateLeft(text, head+excess+1, "…")
}

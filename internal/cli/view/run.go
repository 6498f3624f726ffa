package view

import (
	"io"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// This file has what the report of one run adds to its tree.

// Total is the cost of a whole tree in JSON, with the names that Spend has.
type Total struct {
	CostUSD       *float64 `json:"cost_usd"`
	CostEstimated bool     `json:"cost_estimated"`
	UnpricedCalls int      `json:"unpriced_calls"`
	Partial       bool     `json:"partial"`
}

// NewTotal gives the priced part of a cost, and none if no call has a price.
func NewTotal(cost agenttree.Cost) Total {
	spend := newSpend(event.Tokens{}, cost)
	return Total{CostUSD: spend.CostUSD, CostEstimated: spend.CostEstimated, UnpricedCalls: spend.UnpricedCalls, Partial: cost.Partial}
}

// WriteJSON writes a document in which no text can act on a terminal.
func WriteJSON[T any](w io.Writer, document T) error { return writeJSON(w, document) }

// MarkdownCode returns text as a span of code on one line, in which nothing can be a link, a mention or markup.
func MarkdownCode(text string) string {
	text = terminal.Printable(strings.Join(strings.Fields(text), " "))
	runs := backticks.FindAllString(text, -1)
	if len(runs) == 0 {
		return "`" + text + "`"
	}
	fence := "`" + slices.Max(runs)
	return fence + " " + text + " " + fence
}

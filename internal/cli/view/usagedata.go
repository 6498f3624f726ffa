package view

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// usageFigures is history.Totals in JSON.
type usageFigures struct {
	ModelCalls int `json:"model_calls"`
	Spend
	Partial bool `json:"partial"`
}

func newUsageFigures(t history.Totals) usageFigures {
	return usageFigures{t.Cost.Calls(), newSpend(t.Tokens, t.Cost), t.Cost.Partial}
}

// usageRecord is a row in JSON: a field for each dimension, null if it is unknown, and then the figures.
type usageRecord struct {
	names   map[string]*string
	figures usageFigures
}

func (r usageRecord) MarshalJSON() ([]byte, error) {
	names, err := json.Marshal(r.names)
	if err != nil {
		return nil, err
	}
	figures, err := json.Marshal(r.figures)
	if err != nil {
		return nil, err
	}
	names[len(names)-1] = ','
	return append(names, figures[1:]...), nil
}

// UsageJSON writes {"rows": [...], "total": {...}, "plan": [...]}.
func UsageJSON(w io.Writer, usage history.Usage) error {
	rows := []usageRecord{}
	labels := usageLabels(usage)
	for _, row := range usage.Rows {
		names := map[string]*string{}
		for i, dimension := range usage.By {
			names[string(dimension)] = orNull(row.Key[i])
		}
		for _, label := range labels {
			names[label.name] = orNull(label.value(row))
		}
		rows = append(rows, usageRecord{names, newUsageFigures(row.Totals)})
	}
	type total struct {
		usageFigures
		PartialSessions int        `json:"partial_sessions"`
		Uncounted       int        `json:"uncounted_agents"`
		Pruned          *time.Time `json:"pruned_until"`
		Unread          bool       `json:"unread_records"`
	}
	sum := total{newUsageFigures(usage.Total), usage.Partial, usage.Uncounted, orNull(usage.Pruned.UTC()), usage.Unread}
	return writeJSON(w, struct {
		Rows  []usageRecord `json:"rows"`
		Total total         `json:"total"`
		Plan  []planWindow  `json:"plan"`
	}{rows, sum, newPlanWindows(usage.Plans, time.Now())})
}

// UsageCSV writes the rows of UsageJSON, and no total, so that a column can be summed.
func UsageCSV(w io.Writer, usage history.Usage) error {
	var heading []string
	for _, dimension := range usage.By {
		heading = append(heading, string(dimension))
	}
	heading = append(heading,
		"model_calls", "input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens",
		"cost_usd", "unpriced_calls", "cost_estimated", "partial")
	labels := usageLabels(usage)
	for _, label := range labels {
		heading = append(heading, label.name)
	}
	lines := [][]string{heading}
	for _, row := range usage.Rows {
		var line []string
		for i, name := range row.Key {
			if !usage.By[i].IsTime() {
				name = spreadsheetText(name)
			}
			line = append(line, name)
		}
		tokens := row.Tokens
		counts := []int64{int64(row.Cost.Calls()), tokens.Input, tokens.Cached, tokens.CacheWrite, tokens.Output, tokens.Reasoning}
		for _, count := range counts {
			line = append(line, strconv.FormatInt(count, 10))
		}
		var cost string
		if usd := newSpend(tokens, row.Cost).CostUSD; usd != nil {
			cost = strconv.FormatFloat(*usd, 'f', -1, 64)
		}
		line = append(line,
			cost,
			strconv.Itoa(row.Cost.LeftOut()),
			strconv.FormatBool(row.Cost.Estimated),
			strconv.FormatBool(row.Cost.Partial),
		)
		for _, label := range labels {
			value := label.value(row)
			if label.isText {
				value = spreadsheetText(value)
			}
			line = append(line, value)
		}
		lines = append(lines, line)
	}
	return csv.NewWriter(w).WriteAll(lines)
}

var (
	// In many locales a semicolon starts a new cell.
	formulaStart = regexp.MustCompile(`(^|;)([\s\pZ"]*[-=+@＝＋－＠])`)
	numberOrDate = regexp.MustCompile(`(?i)^ *([$€£(]?[.,]?\d[-\d.,:/ ]*(e[-+]?\d+|[%)]|[ap]m)?|true|false|` +
		`(\d+[- ]?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- ]?\d+) *$`)
)

// spreadsheetText puts an apostrophe before what would be read as a formula, a number or a date.
func spreadsheetText(name string) string {
	name = terminal.Printable(name)
	if numberOrDate.MatchString(name) {
		return "'" + name
	}
	return formulaStart.ReplaceAllString(name, "$1'$2")
}

package view

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

func someUsage() history.Usage {
	totals := func(input int64, cost agenttree.Cost) history.Totals {
		return history.Totals{Tokens: event.Tokens{Input: input, Cached: input / 2, Output: 10}, Cost: cost}
	}
	return history.Usage{
		By: []history.Dimension{history.ByDay, history.ByProject},
		Rows: []history.UsageRow{
			{Key: []string{"2026-01-30", "=shop\x1b"}, Totals: totals(8000, agenttree.Cost{USD: 8, Priced: 4})},
			{Key: []string{"2026-01-31", "商店"}, Totals: totals(1000, agenttree.Cost{USD: 1, Priced: 1})},
			{Key: []string{"2026-01-31", ""}, Totals: totals(200, agenttree.Cost{Unpriced: 1})},
		},
		Total: totals(9200, agenttree.Cost{USD: 9, Priced: 5, Unpriced: 1}), Unpriced: []string{"novel"}, Partial: 1,
	}
}

func TestUsageOnATerminalHasBars(t *testing.T) {
	var out strings.Builder
	p := newPrinter(&out, Options{})
	p.usage(someUsage(), true)
	require.NoError(t, p.out.Flush())
	table, notes, _ := strings.Cut(out.String(), "\n\n")
	assert.Equal(t, `DAY         PROJECT    CALLS  INPUT  CACHED  OUTPUT      COST
2026-01-30  =shop\x1b      4  8,000   4,000      10     $8.00  ████████████
2026-01-31  商店           1  1,000     500      10     $1.00  █▌
2026-01-31  (unknown)      1    200     100      10  no price
Total                      6  9,200   4,600      10    $9.00+`, table)
	assert.Regexp(t, `(?s)only part of 1 session.*No price for novel`, notes)

	out.Reset()
	require.NoError(t, UsageText(&out, someUsage(), UsageOptions{}))
	assert.NotContains(t, out.String(), "█")
}

func TestUsageCSV(t *testing.T) {
	var out strings.Builder
	require.NoError(t, UsageCSV(&out, someUsage()))
	assert.Equal(t, `day,project,model_calls,input_tokens,cached_tokens,cache_write_tokens,output_tokens,reasoning_tokens,cost_usd,unpriced_calls,cost_estimated,partial
2026-01-30,'=shop\x1b,4,8000,4000,0,10,0,8,0,false,false
2026-01-31,商店,1,1000,500,0,10,0,1,0,false,false
2026-01-31,,1,200,100,0,10,0,,1,false,false
`, out.String())
}

func TestNamesStayTextInASpreadsheet(t *testing.T) {
	for _, name := range []string{"=1+1", "+a", "-a", "@a", " =a", "007", "1e5", "2026-01-31", "1.10", "TRUE", "march1"} {
		assert.Equal(t, "'"+name, spreadsheetText(name))
	}
	for _, name := range []string{"gpt-5.6-sol", "a=b", "01a2cdc9-12f3-74c0-9931-cc1e5d013fc2", "2fa", "marketing"} {
		assert.Equal(t, name, spreadsheetText(name))
	}
	assert.Equal(t, "a;'=b", spreadsheetText("a;=b"))
	assert.Equal(t, `\t=a`, spreadsheetText("\t=a"))
}

func TestUsageByBranchSaysWhatItCannotKnow(t *testing.T) {
	for dimension, want := range map[history.Dimension]bool{history.ByBranch: true, history.ByProject: false} {
		usage := someUsage()
		usage.By[1] = dimension
		var out strings.Builder
		require.NoError(t, UsageText(&out, usage, UsageOptions{}))
		assert.Equal(t, want, strings.Contains(out.String(), "A turn counts on the branch"), dimension)
	}
}

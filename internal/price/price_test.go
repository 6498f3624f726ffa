package price

import (
	"bytes"
	"encoding/csv"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
)

func TestListAgreesWithItsSource(t *testing.T) {
	answers, err := os.ReadFile("testdata/answers.csv")
	require.NoError(t, err)
	rows, err := csv.NewReader(bytes.NewReader(answers)).ReadAll()
	require.NoError(t, err)
	require.Greater(t, len(rows), 100)
	number := func(text string) float64 {
		n, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err)
		return n
	}
	for _, row := range rows[1:] {
		day, err := time.Parse(time.DateOnly, row[2])
		require.NoError(t, err)
		usd, ok := Table{}.Cost(Call{
			Model: row[0], Tier: row[1], At: day,
			Input: int64(number(row[3])), Cached: int64(number(row[4])), CacheWrite: int64(number(row[5])), Output: int64(number(row[6])),
		})
		assert.True(t, ok, row)
		assert.InDelta(t, number(row[7]), usd, 1e-8, row)
	}
}

func TestOnlyAWholeNameAndAKnownTierHaveAPrice(t *testing.T) {
	for call, want := range map[Call]bool{
		{Model: "GPT-5.6-Sol"}:                    true,
		{Model: "gpt-5.6-sol-2026-07-09"}:         true,
		{Model: "openai.gpt-5.6-sol"}:             true,
		{Model: "gpt-5.6-sol", Tier: "flex"}:      true,
		{Model: "gpt-5.6-sol", Tier: "overnight"}: false,
		{Model: "gpt-5.6-sol-max"}:                false,
		{Model: "openai.gpt-5.6-sol-max"}:         false,
		{Model: "gpt-oss-20b"}:                    false,
		{Model: ""}:                               false,
	} {
		_, ok := Table{}.Cost(call)
		assert.Equal(t, want, ok, call)
	}
}

func TestAPriceChangesAtMidnightUTC(t *testing.T) {
	change := time.Date(2026, 8, 21, 0, 0, 0, 0, time.UTC)
	for at, want := range map[time.Time]float64{change.Add(-time.Second): 30, change: 20} {
		usd, _ := Table{}.Cost(Call{Model: "gpt-5.6-sol", At: at, Output: 1e6})
		assert.InDelta(t, want, usd, 1e-9, at)
	}
}

func load(t *testing.T, text string) (Table, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "prices.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return Files{Own: path}.Load()
}

func TestOverrides(t *testing.T) {
	table, err := load(t, "\ufeff# saved on Windows\r\n"+`
New-1.5:
  input: 2
  cached_input: 0.5
  output: 10
  long_context: {above: 1000000, input: 4, output: 20}
  tiers:
    flex: {input: 1, cache_write: 3, output: 5}
my-deployment: {same_as: gpt-5.6-sol}
gpt-5.5: {input: 0, output: 0}
`)
	require.NoError(t, err)
	september := time.Date(2026, 9, 1, 0, 0, 0, 0, time.UTC)
	for call, want := range map[Call]float64{
		{Model: "new-1.5", Input: 1e6, Cached: 2e5, CacheWrite: 3e5, Output: 1e5}: 1 + 0.1 + 0.6 + 1,
		{Model: "new-1.5", Input: 2e6, Output: 1e5}:                               8 + 2,
		{Model: "new-1.5", Tier: "flex", Input: 2e6, CacheWrite: 1e6}:             1 + 3,
		{Model: "my-deployment", At: september, Output: 1e6}:                      20,
		{Model: "gpt-5.6-sol", At: september, Output: 1e6}:                        20,
		{Model: "gpt-5.5", Input: 1e6}:                                            0,
	} {
		usd, ok := table.Cost(call)
		assert.True(t, ok, call)
		assert.InDelta(t, want, usd, 1e-9, call)
	}
	_, ok := table.Cost(Call{Model: "new-1.5", Tier: "priority"})
	assert.False(t, ok)
}

func TestAWrongEntryNamesItsKey(t *testing.T) {
	for text, want := range map[string]string{
		"m: {input: 1}":                      "m::output: is missing",
		"m:":                                 "m::input: is missing",
		"m: {input: -1, output: 1}":          "m::input: must be from 0",
		"m: {input: 1, output: .nan}":        "m::output: must be from 0",
		"m: {input: $1, output: 1}":          "[m].input",
		"m: {input: 1, output: 1, cache: 1}": "invalid keys: cache",
		"m: {input: 1, output: 1, long_context: {input: 1, output: 1}}": "m::long_context::above",
		"m: {input: 1, output: 1, long_context: {above: 1, input: 1}}":  "m::long_context::output",
		"m: {input: 1, output: 1, tiers: {flex: {output: 1}}}":          "m::tiers::flex::input",
		"m: {same_as: nothing}":                        `m::same_as: no list has the model "nothing"`,
		"m: {same_as: gpt-5.5, input: 1}":              "m::same_as: cannot stand beside rates",
		"m: {same_as: gpt-5.5}\nM: {same_as: gpt-5.5}": "m: is given twice",
		"m: {input: 1":                                 "prices.yaml: yaml: line 1",
	} {
		_, err := load(t, text)
		require.ErrorContains(t, err, want, text)
		require.ErrorContains(t, err, "prices.yaml", text)
	}
}

func TestAConfigIsValidated(t *testing.T) {
	var config struct {
		Prices Overrides `mapstructure:"prices"`
	}
	require.NoError(t, confmap.NewFromStringMap(map[string]any{"prices::gpt-6.1::input": 1}).Unmarshal(&config))
	assert.ErrorContains(t, confmap.Validate(config), "prices: gpt-6.1::output: is missing")
}

func TestAnEmptyFileAndAMissingOneOverrideNothing(t *testing.T) {
	_, err := load(t, "# nothing yet\n")
	require.NoError(t, err)
	_, err = Files{Own: filepath.Join(t.TempDir(), "absent.yaml")}.Load()
	require.NoError(t, err)
}

// thousand is a call whose cost in thousandths of a dollar is the sum of the four rates.
func thousand(model, tier string) Call {
	return Call{Model: model, Tier: tier, Input: 3000, Cached: 1000, CacheWrite: 1000, Output: 1000}
}

// assertCosts takes 0 for no price.
func assertCosts(t *testing.T, table Table, costs map[Call]float64) {
	t.Helper()
	for call, want := range costs {
		usd, ok := table.Cost(call)
		assert.Equal(t, want > 0, ok, call)
		assert.InDelta(t, want, usd, 1e-9, call)
	}
}

func TestTheSupplementHasCodexsLatestModels(t *testing.T) {
	march := time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
	february := march.Add(-time.Second)
	assertCosts(t, Table{}, map[Call]float64{
		thousand("gpt-6.3-astra", ""):                                          0.0584,
		thousand("gpt-6.3-astra", "priority"):                                  0.1168,
		thousand("gpt-6.3-astra", "ultrafast"):                                 0,
		thousand("gpt-6.1-terra", ""):                                          0.0073,
		thousand("gpt-6-astra", "ultrafast"):                                   0.441,
		{Model: "gpt-6.2-astra", Tier: "ultrafast", At: february, Output: 1e6}: 120,
		{Model: "gpt-6.2-astra", Tier: "ultrafast", At: march, Output: 1e6}:    240,
		{Model: "gpt-6.2-sol", Tier: "ultrafast", At: february, Output: 1e6}:   30,
		{Model: "gpt-6.3-astra", Input: 272_000, Output: 1000}:                 2.176 + 0.04,
		{Model: "gpt-6.3-astra", Input: 300_000, Output: 1000}:                 4.8 + 0.06,
		{Model: "gpt-6.1-sol", Tier: "ultrafast", Input: 1_000_000}:            24,
	})
}

func TestOtherNamesOfAModel(t *testing.T) {
	costs := map[Call]float64{thousand("us.openai.gpt-6.3-astra", "priority"): 0}
	for name, usd := range map[string]float64{
		"openai/gpt-6.3-astra":                       0.0584,
		"openrouter/OpenAI/gpt-6.3-astra-2026-12-01": 0.0584,
		"global.openai.gpt-6.3-astra":                0.0584,
		"openai.gpt-6.3-astra":                       0.06424,
		"eu.openai.gpt-6.3-astra-v1:0":               0.06424,

		"arn:aws:bedrock:us-east-1:1:inference-profile/us.openai.gpt-6.3-astra": 0.06424,
		"gpt-daybreak-blue-latest":    0.0294,
		"gpt-daybreak-red-latest":     0.104375,
		"us-gov.openai.gpt-6.3-astra": 0,
		"openai/gpt-6.3-astra-mini":   0,
		"openai/":                     0,
	} {
		costs[thousand(name, "")] = usd
	}
	assertCosts(t, Table{}, costs)
}

func TestHighestTakesTheCallsTierIfAnyModelHasIt(t *testing.T) {
	highest := Table{}.Highest([]string{"gpt-6-luna", "gpt-6-astra", "gpt-5.6-cyber", "unpriced"})
	for tier, want := range map[string]struct {
		usd   float64
		model string
	}{"": {0.104375, "gpt-5.6-cyber"}, "priority": {0.147, "gpt-6-astra"}, "unheard of": {0.441, "gpt-6-astra"}} {
		usd, model := highest(thousand("new", tier))
		assert.InDelta(t, want.usd, usd, 1e-9, tier)
		assert.Equal(t, want.model, model, tier)
	}
}

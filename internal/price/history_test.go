package price

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// output is a call whose cost is the rate for output.
func output(model, tier, day string) Call {
	return Call{Model: model, Tier: tier, At: Source{Date: day}.day(), Output: 1e6}
}

// entry is a model in LiteLLM's format, with one rate for all tokens.
func entry(name string, rate float64) string {
	return fmt.Sprintf(`%q: {"input_cost_per_token": %[2]g, "output_cost_per_token": %[2]g}`, name, rate/1e6)
}

func updateOn(t *testing.T, files Files, day string, entries ...string) Table {
	t.Helper()
	list, err := ParseLiteLLM([]byte("{"+strings.Join(entries, ",")+"}"), Source{"LiteLLM", day})
	require.NoError(t, err)
	text, err := json.Marshal(list.After(files.Downloaded))
	require.NoError(t, err)
	write(t, files.Downloaded, string(text))
	table, err := files.Load()
	require.NoError(t, err)
	return table
}

func TestATiersMultipleIsCarriedBack(t *testing.T) {
	july := time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC)
	assertCosts(t, Table{}, map[Call]float64{
		output("gpt-5.6-sol", priority, "2026-07-01"):  60,
		output("gpt-5.6-sol", priority, "2026-09-15"):  40,
		output("gpt-5.6-sol", flex, "2026-07-01"):      15,
		output("gpt-5.6-luna", priority, "2026-07-01"): 12,
		output("gpt-5.5", priority, "2026-05-01"):      75,
		output("gpt-5.6-sol", ultrafast, "2026-07-01"): 0,

		{Model: "gpt-5.6-sol", Tier: priority, At: july, Input: 1e6}: 20,
		// The list has no long context in this tier, on any day.
		{Model: "gpt-5.5", Tier: priority, At: july, Input: 1e6}: 12.5,
	})
}

func TestADownloadDoesNotOverruleADaysKnownRate(t *testing.T) {
	table := updateOn(t, newFiles(t), "2027-01-01", `"gpt-5.6-sol": {
		"input_cost_per_token": 2e-6, "output_cost_per_token": 1e-5,
		"input_cost_per_token_priority": 6e-6, "output_cost_per_token_priority": 3e-5,
		"input_cost_per_token_ultrafast": 1e-5, "output_cost_per_token_ultrafast": 5e-5}`)
	assertCosts(t, table, map[Call]float64{
		output("gpt-5.6-sol", standard, "2026-07-01"):  30,
		output("gpt-5.6-sol", priority, "2026-07-01"):  60,
		output("gpt-5.6-sol", ultrafast, "2026-07-01"): 150,
		output("gpt-5.6-sol", ultrafast, "2026-12-31"): 100,
		output("gpt-5.6-sol", ultrafast, "2027-01-01"): 50,
	})
}

func TestADownloadLeavesEarlierDaysTheirRates(t *testing.T) {
	files := newFiles(t)
	updateOn(t, files, "2027-01-01", entry("m", 10), entry("retired", 3))
	updateOn(t, files, "2027-02-01", entry("m", 10))
	updateOn(t, files, "2027-03-01", entry("m", 999))
	table := updateOn(t, files, "2027-03-01", entry("m", 4))
	assertCosts(t, table, map[Call]float64{
		output("m", standard, "2026-06-01"):       10,
		output("m", standard, "2027-02-28"):       10,
		output("m", standard, "2027-03-01"):       4,
		output("retired", standard, "2027-01-15"): 3,
	})
	history := table.History("m")
	require.Len(t, history, 2)
	assert.Zero(t, history[0].From)
	assert.Equal(t, "2027-02-01", history[0].Source.Date)
	assert.Equal(t, "2027-03-01", history[1].From.Format(time.DateOnly))
}

func TestAModelIsFoundUnderItsProvidersPrefix(t *testing.T) {
	table := updateOn(t, newFiles(t), "2027-01-01",
		entry("azure_ai/kimi-k2.5", 9), entry("moonshot/kimi-k2.5", 3), entry("dashscope/kimi-k2.5", 8),
		entry("openrouter/moonshotai/kimi-k2.5", 4), entry("together_ai/moonshotai/Kimi-K2.5", 7),
		entry("a/agreed", 5), entry("b/maker/agreed", 5), entry("a/disputed", 1), entry("b/disputed", 2),
		entry("plain", 6), entry("openrouter/maker/plain", 60), entry("openrouter/openai/gpt-oss-20b", 1))
	costs := map[Call]float64{}
	for name, rate := range map[string]float64{
		"Kimi-K2.5": 3, "azure_ai/kimi-k2.5": 9, "moonshotai/kimi-k2.5": 4, "my-proxy/kimi-k2.5": 3, "k2.5": 0,
		"agreed": 5, "disputed": 0, "maker/plain": 6, "openai/gpt-oss-20b": 0,
	} {
		costs[output(name, standard, "2027-01-02")] = rate
	}
	assertCosts(t, table, costs)
}

func TestTheHistoryOfAnAliasIsThatOfItsModel(t *testing.T) {
	table, err := New(Overrides{"mine": {SameAs: "gpt-6.2-sol"}})
	require.NoError(t, err)
	var rows []string
	for _, quote := range table.History("mine") {
		rows = append(rows, fmt.Sprint(quote.Tier, " ", quote.From.Year(), " ", *quote.Output))
	}
	assert.Equal(t, []string{" 1 10", "priority 1 20", "ultrafast 1 30", "ultrafast 2027 60"}, rows)
}

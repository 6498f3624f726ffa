package price

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const liteLLM = `{
	"sample_spec": {"mode": "one of: chat, embedding", "input_cost_per_token": 0.0, "output_cost_per_token": 0.0},
	"note": "not a model",
	"GPT-7": {
		"mode": "responses", "input_cost_per_token": 1e-5, "cache_read_input_token_cost": 1e-6, "output_cost_per_token": 5e-5,
		"input_cost_per_token_above_272k_tokens": 2e-5, "output_cost_per_token_above_272k_tokens": 7.5e-5,
		"input_cost_per_token_priority": 2e-5, "output_cost_per_token_priority": 1e-4, "input_cost_per_token_flex": 5e-6
	},
	"gpt-6.3-astra": {"input_cost_per_token": 1e-3, "output_cost_per_token": 1e-3, "input_cost_per_token_flex": 4e-6, "output_cost_per_token_flex": 2e-5},
	"free": {"input_cost_per_token": 0, "output_cost_per_token": 0},
	"half": {"input_cost_per_token": 1e-6, "output_cost_per_token": null},
	"text": {"input_cost_per_token": "1e-6", "output_cost_per_token": "1e-6"},
	"negative": {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6, "cache_read_input_token_cost": -1},
	"absurd": {"input_cost_per_token": 1e300, "output_cost_per_token": 1e-6},
	"embedding": {"mode": "embedding", "input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6}
}`

func newFiles(t *testing.T) Files {
	t.Helper()
	return Files{Own: filepath.Join(t.TempDir(), "own.yaml"), Downloaded: filepath.Join(t.TempDir(), "downloaded.json")}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func download(t *testing.T, files Files) {
	t.Helper()
	list, err := ParseLiteLLM([]byte(liteLLM), Source{"LiteLLM", "2027-01-01"})
	require.NoError(t, err)
	text, err := json.Marshal(list)
	require.NoError(t, err)
	write(t, files.Downloaded, string(text))
}

func TestADownloadFillsInWhatIsLackingAndTheUsersFileWins(t *testing.T) {
	files := newFiles(t)
	download(t, files)
	table, err := files.Load()
	require.NoError(t, err)
	costs := map[Call]float64{
		thousand("gpt-7", ""):                                       0.071,
		thousand("azure/gpt-7", "priority"):                         0.142,
		thousand("gpt-7", "flex"):                                   0,
		{Model: "gpt-7", Input: 2e6, Cached: 1e6}:                   22,
		{Model: "gpt-7", Tier: "priority", Input: 1e6, Output: 1e6}: 40 + 150,
		thousand("gpt-6.3-astra", ""):                               0.0584,
		{Model: "gpt-6.3-astra", Tier: "flex", Input: 1e5}:          0.4,
	}
	for _, name := range []string{"sample_spec", "free", "half", "text", "negative", "absurd", "embedding"} {
		costs[thousand(name, "")] = 0
	}
	assertCosts(t, table, costs)

	write(t, files.Own, "gpt-7: {input: 1, output: 1}\ngpt-6.3-astra: {same_as: gpt-7}")
	table, err = files.Load()
	require.NoError(t, err)
	assertCosts(t, table, map[Call]float64{thousand("openai/gpt-7", ""): 0.004, thousand("gpt-7", "priority"): 0, thousand("gpt-6.3-astra", ""): 0.071})
}

// A list that this release stores must open in every later one.
func TestStoredFormat1(t *testing.T) {
	files := newFiles(t)
	write(t, files.Downloaded, `{"format":1,"source":"LiteLLM","date":"2027-01-01","models":[{"names":["m"],"periods":[{"input":1,"output":2}]}]}`)
	table, err := files.Load()
	require.NoError(t, err)
	assertCosts(t, table, map[Call]float64{thousand("m", ""): 0.005})

	for _, damaged := range []string{
		`{"format":1,"mod`, `{"format":2}`, `{"format":1,"models":[{}]}`,
		`{"format":1,"models":[{"names":["m"]}]}`, `{"format":1,"models":[{"names":["m"],"periods":[{}]}]}`,
	} {
		write(t, files.Downloaded, damaged)
		_, err = files.Load()
		require.ErrorContains(t, err, "prices --update", damaged)
	}
}

func TestAFollowerTakesNewPricesAndOutlastsBadOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files := newFiles(t)
		var warnings []error
		follower, err := files.Follow(Overrides{"mine": {SameAs: "gpt-6.3-astra"}}, func(err error) { warnings = append(warnings, err) })
		require.NoError(t, err)
		call := thousand("gpt-7", "")
		assertCosts(t, follower.Table(), map[Call]float64{call: 0})

		download(t, files)
		time.Sleep(checkInterval)
		assertCosts(t, follower.Table(), map[Call]float64{call: 0.071, thousand("mine", ""): 0.0584})

		write(t, files.Own, "gpt-7: {input: 1")
		for range 3 {
			time.Sleep(checkInterval)
			assertCosts(t, follower.Table(), map[Call]float64{call: 0.071})
		}
		require.Len(t, warnings, 1)
		assert.ErrorContains(t, warnings[0], "own.yaml")
	})
}

package history_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

// writeVariedCalls makes a home with one thread. Its calls come about a minute apart, and some have a long context or no price.
func writeVariedCalls(t *testing.T, random *rand.Rand, start time.Time, calls int) (home string) {
	t.Helper()
	const thread = "01a2cedb-8b52-7b40-9827-e567afb39b45"
	var text strings.Builder
	at := start
	line := func(kind, payload string, values ...any) {
		fmt.Fprintf(&text, `{"timestamp":%q,"type":%q,"payload":{%s}}`+"\n", at.Format(time.RFC3339Nano), kind, fmt.Sprintf(payload, values...))
	}
	line("session_meta", `"id":%q,"timestamp":%q,"cwd":"/shop","source":"cli"`, thread, at.Format(time.RFC3339))
	const callsInTurn = 40
	for call := range calls {
		turn := call / callsInTurn
		if call%callsInTurn == 0 {
			line("event_msg", `"type":"task_started","turn_id":"%d"`, turn)
			line("turn_context", `"turn_id":"%d","model":%q`, turn, []string{"gpt-5.6-sol", "gpt-5.6-sol", "unlisted"}[turn%3])
		}
		at = at.Add(time.Duration(1+random.IntN(120)) * time.Second)
		input := 1 + random.IntN(280_000)
		line("token_usage_record", `"turn_id":"%d","response_id":"%d","usage":{"input_tokens":%d,"cached_input_tokens":%d,"output_tokens":%d}`,
			turn, call, input, random.IntN(input), random.IntN(2000))
	}
	home = t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, "sessions"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(home, "sessions", "rollout-2026-08-20T20-00-00-"+thread+".jsonl"), []byte(text.String()), 0o600))
	return home
}

func TestUsageInAnyPeriodIsTheSumOfItsCallsEachAtItsOwnPrice(t *testing.T) {
	const calls = 600
	random := rand.New(rand.NewPCG(26, 1))
	eveOfNewPrices := time.Date(2026, time.August, 20, 20, 0, 0, 0, time.UTC)
	nepal := time.FixedZone("Nepal", (5*60+45)*60)
	l := laptopWith(t, capture.Home{Dir: writeVariedCalls(t, random, eveOfNewPrices, calls)})
	l.read()
	steps := wholeTree(t, l.Store).Sessions[0].Tops[0].Steps
	require.Equal(t, calls, usage(t, l.Store).Total.Cost.Calls())

	for range 30 {
		since := steps[random.IntN(len(steps))].End
		until := since.Add(time.Duration(random.IntN(400)) * time.Minute)
		want := map[string]history.Totals{}
		for _, step := range steps {
			if step.IsCharged() && !step.End.Before(since) && step.End.Before(until) {
				key := step.End.In(nepal).Format("2006-01-02 15:00 ") + step.Name
				want[key] = history.Totals{Tokens: want[key].Tokens.Plus(step.Tokens), Cost: want[key].Cost.Plus(step.Price(price.Table{}))}
			}
		}

		query := history.UsageQuery{By: []history.Dimension{history.ByHour, history.ByModel}, Since: since, Until: until, Location: nepal}
		got, err := l.Usage(t.Context(), query, price.Table{})
		require.NoError(t, err)
		require.Len(t, got.Rows, len(want))
		for _, row := range got.Rows {
			wanted := want[strings.Join(row.Key, " ")]
			require.InDelta(t, wanted.Cost.USD, row.Cost.USD, 1e-9, row.Key)
			wanted.Cost.USD = row.Cost.USD
			require.Equal(t, wanted, row.Totals, row.Key)
		}
	}
}

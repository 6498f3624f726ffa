package usage

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func useHome(t *testing.T) local.Home {
	t.Helper()
	home := local.Home(t.TempDir())
	t.Setenv(local.HomeVariable, string(home))
	return home
}

func run(args ...string) (string, error) {
	var stdout strings.Builder
	command := Command()
	command.SilenceErrors = true
	command.SetOut(&stdout)
	command.SetArgs(append([]string{}, args...))
	err := command.Execute()
	return stdout.String(), err
}

type row struct {
	Day, Week, Month, Project, Model, Session, Role string

	Calls      int      `json:"model_calls"`
	Input      int64    `json:"input_tokens"`
	Cached     int64    `json:"cached_tokens"`
	CacheWrite int64    `json:"cache_write_tokens"`
	Output     int64    `json:"output_tokens"`
	USD        *float64 `json:"cost_usd"`
	Unpriced   int      `json:"unpriced_calls"`
	Uncounted  int      `json:"uncounted_agents"`
}

func report(t *testing.T, args ...string) (rows []row, total row) {
	t.Helper()
	text, err := run(append(args, "--json")...)
	require.NoError(t, err)
	var document struct {
		Rows  []row
		Total row
	}
	require.NoError(t, json.Unmarshal([]byte(text), &document))
	return document.Rows, document.Total
}

func TestTheTotalIsTheTruths(t *testing.T) {
	for _, name := range capture.ServiceNames(t) {
		t.Run(name, func(t *testing.T) {
			run := capture.Load(t, name)
			historytest.Record(t, useHome(t).History(), run.Requests...)
			want := row{Calls: historytest.Calls(run)}
			var usd float64
			for _, agent := range run.Truth.Agents {
				want.Input, want.Cached = want.Input+agent.InputTokens, want.Cached+agent.CachedTokens
				want.CacheWrite, want.Output = want.CacheWrite+agent.CacheWriteTokens, want.Output+agent.OutputTokens
				cost, priced := agent.Cost()
				if usd, want.Unpriced = usd+cost, want.Unpriced+len(agent.Abandoned); !priced {
					want.Unpriced += len(agent.Calls)
				}
			}
			_, total := report(t)
			require.NotNil(t, total.USD)
			assert.InDelta(t, usd, *total.USD, 1e-6)
			total.USD = nil
			assert.Equal(t, want, total)
		})
	}
}

// record adds the nth run of one script.
func record(t *testing.T, home local.Home, n int, start time.Time, project string) capture.Capture {
	t.Helper()
	run := historytest.Rerun(historytest.Reduced(capture.Load(t, "0.177.4/service-nested-v2")), n, start, project)
	historytest.Record(t, home.History(), run.Requests...)
	return run
}

func TestASessionIsSplitAtLocalMidnight(t *testing.T) {
	system := time.Local
	t.Cleanup(func() { time.Local = system })
	time.Local = time.FixedZone("", 5*3600+1800)
	// Sunday, and the last day of a month.
	calls := historytest.Calls(record(t, useHome(t), 1, time.Date(2026, 5, 31, 23, 59, 55, 0, time.Local), "shop"))

	rows, total := report(t, "--by", "day,week,month")
	require.Len(t, rows, 2)
	assert.Equal(t, []string{"2026-05-31", "2026-05-25", "2026-05"}, []string{rows[0].Day, rows[0].Week, rows[0].Month})
	assert.Equal(t, []string{"2026-06-01", "2026-06-01", "2026-06"}, []string{rows[1].Day, rows[1].Week, rows[1].Month})
	assert.Equal(t, calls, total.Calls)
	_, before := report(t, "--until", "2026-06-01")
	_, after := report(t, "--since", "2026-06-01")
	assert.Equal(t, []int{rows[0].Calls, rows[1].Calls}, []int{before.Calls, after.Calls})
}

func TestAPriceAddedLaterAppliesToThePast(t *testing.T) {
	home := useHome(t)
	historytest.Record(t, home.History(), capture.Case(t, "auto-review")...)
	rows, _ := report(t, "--by", "model")
	unpriced := rows[len(rows)-1]
	require.Nil(t, unpriced.USD)
	text, err := run()
	require.NoError(t, err)
	assert.Contains(t, text, "No price for "+unpriced.Model)

	prices := unpriced.Model + ": {input: 1000000, cached_input: 1000000, cache_write: 1000000, output: 1000000}"
	require.NoError(t, os.WriteFile(filepath.Join(string(home), "prices.yaml"), []byte(prices), 0o600))
	rows, total := report(t, "--by", "model")
	assert.Zero(t, total.Unpriced)
	assert.Equal(t, unpriced.Model, rows[0].Model, "the dearest is first")
	assert.InDelta(t, unpriced.Input+unpriced.Output, *rows[0].USD, 1e-6)
}

func TestAProviderThatReportsNoUsageIsNotTakenForFree(t *testing.T) {
	silent := historytest.Reduced(capture.Load(t, "0.177.4/service-http-v2"))
	isUsage := func(key string, _ pcommon.Value) bool { return strings.Contains(key, "token") }
	for record := range collectortest.LogRecords(silent.Requests[0].Logs) {
		record.Attributes().RemoveIf(isUsage)
	}
	for span := range collectortest.Spans(silent.Requests[1].Traces) {
		span.Attributes().RemoveIf(isUsage)
	}
	historytest.Record(t, useHome(t).History(), silent.Requests...)

	text, err := run()
	require.NoError(t, err)
	assert.Contains(t, text, "whose usage is unknown")
	_, total := report(t)
	assert.Equal(t, len(silent.Truth.Agents), total.Uncounted)
	_, later := report(t, "--since", "2999-01-01")
	assert.Zero(t, later.Uncounted)
}

func TestBySessionAndRole(t *testing.T) {
	truth := record(t, useHome(t), 1, time.Now().Add(-time.Hour), "shop").Truth
	rows, total := report(t, "--by", "session,role")
	input := map[string]int64{}
	for _, row := range rows {
		assert.Equal(t, truth.Agent("root").ID, row.Session)
		input[row.Role] = row.Input
	}
	root := truth.Agent("root").InputTokens
	assert.Equal(t, map[string]int64{"root": root, "subagent": total.Input - root}, input)
}

func TestByProject(t *testing.T) {
	home := useHome(t)
	var calls int
	for n, project := range []string{"docs", "shop", "shop"} {
		calls = historytest.Calls(record(t, home, n, time.Now().Add(-time.Hour), project))
	}
	rows, _ := report(t, "--by", "project")
	require.Len(t, rows, 2)
	assert.Equal(t, []any{"shop", 2 * calls, "docs", calls}, []any{rows[0].Project, rows[0].Calls, rows[1].Project, rows[1].Calls})
	_, total := report(t, "--project", "work/DOCS/")
	assert.Equal(t, calls, total.Calls)
}

func TestBadFlagsNameTheCause(t *testing.T) {
	useHome(t)
	for args, want := range map[string]string{
		"--by colour":                 `"colour": use hour, day, week`,
		"--by=":                       "--by needs",
		"--json --csv":                "choose one",
		"--since today --until today": "is not after",
		"--since soon":                "yesterday",
		"--prices absent.yaml":        "absent.yaml",
		"":                            "no session has been recorded yet",
	} {
		_, err := run(strings.Fields(args)...)
		require.ErrorContains(t, err, want)
		assert.Equal(t, 2, exit.Code(err))
	}
}

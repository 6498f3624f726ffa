package why

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/usage"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

const (
	forks = "0.177.4/why-forks-v2"
	tools = "0.177.4/why-tools-v2"
)

func useHistory(t *testing.T) local.Home {
	t.Helper()
	home := local.Home(t.TempDir())
	t.Setenv(local.HomeVariable, string(home))
	t.Setenv("CODEX_HOME", t.TempDir())
	return home
}

// useRuns makes one home of Codex's from some counted runs, and returns the first.
func useRuns(t *testing.T, names ...string) capture.Home {
	t.Helper()
	useHistory(t)
	first := capture.LoadCounted(t, names[0])
	for _, name := range names[1:] {
		require.NoError(t, os.CopyFS(first.Dir+"/sessions", os.DirFS(capture.LoadCounted(t, name).Dir+"/sessions")))
	}
	first.Use(t)
	return first
}

func execute(command *cobra.Command, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	command.SetOut(&stdout)
	command.SetErr(&stderr)
	command.SetArgs(append([]string{}, args...))
	err := command.Execute()
	return stdout.String(), err
}

func text(t *testing.T, args ...string) string {
	t.Helper()
	printed, err := execute(Command(), args...)
	require.NoError(t, err)
	return printed
}

type cost struct {
	USD       *float64 `json:"cost_usd"`
	Estimated bool     `json:"cost_estimated"`
	Unpriced  int      `json:"unpriced_calls"`
	Partial   bool     `json:"partial"`
}

type document struct {
	cost
	Parts    map[string]float64
	Remedies map[string]string
	Sessions []struct {
		ID string `json:"session_id"`
	}
	Turns []struct {
		cost
		AgentID   string `json:"agent_id"`
		Turn      int
		OwnUSD    float64 `json:"own_cost_usd"`
		Subagents []cost
	}
	Outputs []struct {
		AgentID string `json:"agent_id"`
		CallID  string `json:"tool_use_id"`
		Reads   int
		Split   bool
		USD     float64 `json:"cost_usd"`
	}
}

func data(t *testing.T, args ...string) (d document) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text(t, append(args, "--json")...)), &d))
	return d
}

func TestTheTextOfASessionWithForks(t *testing.T) {
	run := useRuns(t, forks)
	root := run.Truth.Agent("root").ID
	got := text(t)
	for _, want := range []string{
		"session " + root,
		`50%  Service tier: .*\n +Turning Fast mode off`,
		`28%  Inherited: .*\n +Subagents fork by default`,
		`Dearest tools: exec_command ~?\$0.19`,
		`  2  CANARY-more\n +~?\$[\d.]+ in 4 subagents: fork\d`,
		`\$0.08 +1 +8,552 +5  seq -f 'CANARY line %g of some output' 1100`,
		"otelcol-codex why --session " + root[len(root)-8:] + " --turn 2\n",
	} {
		assert.Regexp(t, want, got)
	}
}

func TestAPeriodFitsOneScreenAndLeadsToItsDearestTurn(t *testing.T) {
	useRuns(t, capture.CountedNames()...)
	lines := strings.Split(strings.TrimSpace(text(t, "--since", "2020-01-01")), "\n")
	assert.LessOrEqual(t, len(lines), 40)
	for _, line := range lines {
		assert.LessOrEqual(t, utf8.RuneCountInString(line), 100, line)
	}

	_, next, found := strings.Cut(lines[len(lines)-1], "otelcol-codex why ")
	require.True(t, found)
	period := data(t, "--since", "2020-01-01")
	turn := data(t, strings.Fields(next)...)
	assert.Len(t, period.Sessions, 3)
	assert.InDelta(t, *period.Turns[0].USD, *turn.USD, 1e-8)
	assert.Contains(t, text(t, strings.Fields(next)...), "\nCANARY-more\n")
}

func TestTurnsWithTheirSubagentsAddUpToTheSession(t *testing.T) {
	useRuns(t, forks)
	d := data(t)
	require.Len(t, d.Turns, 2)
	assert.InDelta(t, *d.USD, *d.Turns[0].USD+*d.Turns[1].USD, 1e-8)
	sum := d.Turns[0].OwnUSD
	for _, subagent := range d.Turns[0].Subagents {
		sum += *subagent.USD
	}
	assert.InDelta(t, *d.Turns[0].USD, sum, 1e-8)
	assert.Len(t, d.Remedies, 2)
}

func TestATurnListsItsSubagents(t *testing.T) {
	useRuns(t, forks)
	got := text(t, "--turn", "2")
	assert.Regexp(t, `DEAREST SUBAGENTS\n(\$0\.58  \w{8}  /root/fork\d\n){3}\$0\.22 +1 more\n`, got)
	assert.NotContains(t, got, "DEAREST TURNS")
}

func TestASubagentsTurnIsNotGivenAsTheTurnThatStartedIt(t *testing.T) {
	child := useRuns(t, forks).Truth.Agent("fresh").ID
	d := data(t, "--session", child, "--turn", "1")
	require.Len(t, d.Turns, 1)
	assert.Equal(t, child, d.Turns[0].AgentID)
	assert.Equal(t, d.cost, d.Turns[0].cost)
	assert.NotContains(t, text(t, "--session", child, "--turn", "1"), "CANARY-more")
}

func TestAProjectHasOnlyTheTurnsThatRanInIt(t *testing.T) {
	run := useRuns(t, tools)
	original := run.Files(t)[0]
	lines, err := os.ReadFile(original)
	require.NoError(t, err)
	secondTurn := strings.LastIndex(string(lines), `"type":"task_started"`)
	moved := string(lines[:secondTurn]) + strings.ReplaceAll(string(lines[secondTurn:]), `/project"`, `/other"`)
	require.NoError(t, os.WriteFile(original, []byte(moved), 0o600))

	for project, turn := range map[string]int{"project": 1, "other": 2} {
		d := data(t, run.Dir, "--project", project)
		require.Len(t, d.Turns, 1, project)
		assert.Equal(t, turn, d.Turns[0].Turn)
		assert.Equal(t, data(t, "--project", project), d)
	}
}

func TestWithNoFilterItTakesTheLatestSession(t *testing.T) {
	run := useRuns(t, "0.177.4/why-compaction-v2", forks, tools)
	sessions := data(t).Sessions
	require.Len(t, sessions, 1)
	assert.Equal(t, run.Truth.Agent("root").ID, sessions[0].ID)
}

func TestOutputsAreListedDearestFirstAsFarAsTheLimit(t *testing.T) {
	run := useRuns(t, tools)
	all := data(t, "--limit", "0").Outputs
	assert.Len(t, all, len(run.Truth.ToolOutputs))
	assert.Len(t, data(t).Outputs, jsonLimit)
	assert.Equal(t, all[:2], data(t, "--limit", "2").Outputs)
	assert.IsNonIncreasing(t, []float64{all[0].USD, all[1].USD, all[2].USD, all[3].USD})
	assert.InEpsilon(t, run.Truth.ToolOutputs[all[0].CallID], all[0].USD, 0.01)
}

func TestContentIsOnlyInTheText(t *testing.T) {
	useRuns(t, tools)
	assert.Contains(t, text(t), "CANARY")
	assert.NotContains(t, text(t, "--json", "--limit", "0"), "CANARY")
	assert.NotContains(t, historytest.Stored(t, local.Home(os.Getenv(local.HomeVariable)).History()), "CANARY")
}

func TestFilesGiveTheSameAndStoreNothing(t *testing.T) {
	run := useRuns(t, forks)
	fromFiles := text(t, run.Dir, "--json")
	assert.Contains(t, text(t, run.Dir), "CANARY-more")
	assert.NoFileExists(t, local.Home(os.Getenv(local.HomeVariable)).History())
	assert.JSONEq(t, text(t, "--json"), fromFiles)
	assert.Zero(t, *data(t, run.Dir, "--until", "2020-01-01").USD)
}

func TestItHasTheCostAndTheMarksOfUsage(t *testing.T) {
	for _, name := range []string{"image-unpriced", "incomplete-usage", "auto-review", "ultrafast"} {
		t.Run(name, func(t *testing.T) {
			historytest.Record(t, useHistory(t).History(), capture.Case(t, name)...)
			printed, err := execute(usage.Command(), "--json")
			require.NoError(t, err)
			var used struct{ Total cost }
			require.NoError(t, json.Unmarshal([]byte(printed), &used))
			assert.Equal(t, used.Total, data(t, "--since", "2020-01-01").cost)

			table, err := execute(usage.Command())
			require.NoError(t, err)
			total, _, _ := strings.Cut(text(t, "--since", "2020-01-01"), " in ")
			assert.Contains(t, table, " "+total+"\n")
		})
	}
}

func TestFromTelemetryAloneATurnIsNamedByItsTime(t *testing.T) {
	run := historytest.Rerun(historytest.Reduced(capture.Load(t, "0.177.4/service-polling-v2")), 1, time.Unix(1_795_000_000, 0), "shop")
	historytest.Record(t, useHistory(t).History(), run.Requests...)
	got := text(t, "--project", "shop")
	assert.Regexp(t, `  1  2026-11-1\d `, got)
	assert.Contains(t, got, "that only waited for other agents")
	assert.Contains(t, text(t, "--project", "other"), "No model call matches. To see the projects")
}

func TestBadFlagsNameTheCause(t *testing.T) {
	useRuns(t, forks, tools)
	for args, want := range map[string]string{
		"--session typo":                  `starts or ends with "typo"`,
		"--turn 3":                        "there is no turn 3: /root has 2 turns",
		"--turn 0":                        "from 1 up",
		"--turn 1 --since today":          "not with --since",
		"--turn 1 --session 01":           "there are 2",
		"--limit -1":                      "from 0 up",
		"--since today --until yesterday": "is not after",
		"--since soon":                    "use a time like plan, today",
		"9f4f287d":                        "use --session 9f4f287d",
		"--codex-home . file":             "not for a FILE",
	} {
		_, err := execute(Command(), strings.Fields(args)...)
		require.ErrorContains(t, err, want, args)
		assert.Equal(t, 2, exit.Code(err), args)
	}
}

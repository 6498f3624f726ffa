package tree

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/why"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

func show(t *testing.T, arguments ...string) string {
	t.Helper()
	r := run(Show(), append([]string{codextest.WorkdayRoot}, arguments...)...)
	require.Zero(t, r.code, r.stderr)
	return r.stdout
}

func TestALongSessionIsFoldedToItsTurns(t *testing.T) {
	useWorkday(t)
	shown := show(t)
	assert.Regexp(t, `\nTURN +STARTED +TIME +OWN +COST  PROMPT\n +1 +09:00 +\S+ +\$0\.\d\d  Add discount codes`, shown)
	assert.Len(t, regexp.MustCompile(`(?m)^ +\d+ +\d\d:\d\d `).FindAllString(shown, -1), codextest.WorkdayTurns)
	assert.Regexp(t, fmt.Sprintf(`\n +%d +\S+ +\S+ +\$\S+ +\$\S+  Have subagents review`, codextest.WorkdayReviewTurn), shown)
	assert.Regexp(t, `\A/root .*\n\$\S+ with subagents, \$\S+ without · `, shown)
	assert.Equal(t, 1, strings.Count(shown, "── Turn"), "only the last is open")
	assert.Regexp(t, `── Turn 54 · .*\n\nTask\n  Write the pull request description\n`, shown)
	assert.Equal(t, codextest.WorkdayTurns, strings.Count(show(t, "--all"), "── Turn"))
}

func TestATurnThatFailedStaysOpen(t *testing.T) {
	_, codexHome := useWorkday(t)
	path := filepath.Join(codexHome, "sessions", "rollout-"+codextest.WorkdayRoot+".jsonl")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	const end = `"type":"task_complete",`
	failed := strings.Replace(string(text), end, end+`"error":{"message":"Try later","codex_error_info":"server_overloaded"},`, 1)
	require.NoError(t, os.WriteFile(path, []byte(failed), 0o600))

	shown := show(t)
	assert.Regexp(t, `(?s)── Turn 1 · [^\n]*failed: .*Failure\n  Try later\n.*── Turn 54`, shown)
	assert.Regexp(t, `\n +1 .*\(failed: .*\)  Add discount`, shown)
}

func TestATurnThatAGuardStoppedHasThatCause(t *testing.T) {
	home, codexHome := useWorkday(t)
	path := filepath.Join(codexHome, "sessions", "rollout-"+codextest.WorkdayRoot+".jsonl")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	const end = `"type":"task_complete",`
	last := strings.LastIndex(string(text), end)
	stopped := string(text[:last]) + `"type":"turn_aborted","reason":"interrupted",` + string(text[last+len(end):])
	require.NoError(t, os.WriteFile(path, []byte(stopped), 0o600))
	turn := turnsIn(t, show(t, "--json"))[codextest.WorkdayTurns-1]
	require.NoError(t, home.Stops().Add(turn.ID, event.Cause{Type: event.OverMaxCost, Reached: 5.2, Limit: 5}))

	const cause = `guard, at \$5\.20 of \$5\.00`
	shown := show(t)
	assert.Regexp(t, `(?s)\A.*cause: `+cause+`\n\n── Turn 54 · [^\n]*interrupted: `+cause, shown)
	assert.Regexp(t, `\n +54 .*\(interrupted: `+cause+`\)`, shown)
}

func TestEachTurnOfAPartlyKnownSessionIsMarked(t *testing.T) {
	_, codexHome := useWorkday(t)
	others, err := filepath.Glob(filepath.Join(codexHome, "sessions", "rollout-0*.jsonl"))
	require.NoError(t, err)
	others = slices.DeleteFunc(others, func(path string) bool { return strings.Contains(path, codextest.WorkdayRoot) })
	require.NoError(t, os.Remove(others[0]))

	review := fmt.Sprint(codextest.WorkdayReviewTurn)
	heading := regexp.MustCompile(`── Turn .* (\$\S+\+) with subagents, \$\S+\+ without\n  \S+ +(\$\S+\+)\n`)
	costs := heading.FindStringSubmatch(show(t, "--turn", review))
	require.NotNil(t, costs)
	explained := run(why.Command(), "--session", codextest.WorkdayRoot, "--turn", review).stdout
	assert.Contains(t, explained, costs[1]+" in ")
	assert.Contains(t, explained, "DEAREST SUBAGENTS\n"+costs[2])
}

func TestOneTurnHasEveryStepAndWithAllTheWholeOfAnOutput(t *testing.T) {
	useWorkday(t)
	dearest := fmt.Sprint(codextest.WorkdayDearestTurn)
	shown := show(t, "--turn", dearest)
	assert.Regexp(t, `\nTask · \d\d:\d\d:\d\d\n  `+codextest.WorkdayDearestPrompt, shown)
	assert.Contains(t, shown, "  $ "+codextest.WorkdayLongCommand+"\n")
	assert.Len(t, regexp.MustCompile(`(?m)^(Command|apply_patch) · `).FindAllString(shown, -1), 47)
	assert.NotContains(t, shown, codextest.WorkdayFirstLine)
	assert.NotContains(t, shown, "shared clock", "that is the next turn")

	whole := show(t, "--turn", dearest, "--all")
	assert.Contains(t, whole, codextest.WorkdayFirstLine)
	assert.Equal(t, codextest.WorkdayLongLines-2, strings.Count(whole, "--- PASS: TestCheckout"))

	assert.Regexp(t, `\$\S+ with subagents, \$\S+ without\n  /root/review_security +\$\S+\n  /root/review_migrations +\$\S+\n`,
		show(t, "--turn", fmt.Sprint(codextest.WorkdayReviewTurn)))
	for _, number := range []string{"0", "55"} {
		r := run(Show(), codextest.WorkdayRoot, "--turn", number)
		assert.Equal(t, 2, r.code)
		assert.Contains(t, r.stderr, "there is no turn "+number+": /root has 54 turns")
	}
}

func TestWithNoTranscriptATurnHasItsToolsNames(t *testing.T) {
	_, codexHome := useWorkday(t)
	show(t)
	require.NoError(t, os.RemoveAll(filepath.Join(codexHome, "sessions")))
	assert.Regexp(t, `(?s)\n +54 +\S+ +\S+ +\$\S+\n.*Its transcript is not in`, show(t))
	assert.Equal(t, 3, strings.Count(show(t, "--turn", "54"), "\nexec_command · "))
}

type jsonTurn struct {
	AgentID string `json:"agent_id"`
	Turn    int
	ID      event.TurnID `json:"turn_id"`
	Prompt  string
	Started time.Time
	USD     float64 `json:"cost_usd"`
	OwnUSD  float64 `json:"own_cost_usd"`
	Steps   []struct {
		Kind, Name, Output string
		USD                float64 `json:"cost_usd"`
		Cut                bool
	}
}

func turnsIn(t *testing.T, document string) []jsonTurn {
	t.Helper()
	var read struct{ Turns []jsonTurn }
	require.NoError(t, json.Unmarshal([]byte(document), &read))
	return read.Turns
}

func TestShowAndWhyAgreeOnEveryTurn(t *testing.T) {
	useWorkday(t)
	turns := turnsIn(t, show(t, "--json"))
	require.Len(t, turns, codextest.WorkdayTurns)
	assert.Equal(t, codextest.WorkdayDearestPrompt, turns[codextest.WorkdayDearestTurn-1].Prompt)

	explained := turnsIn(t, run(why.Command(), "--session", codextest.WorkdayRoot, "--json", "--limit", "0").stdout)
	require.Len(t, explained, codextest.WorkdayTurns)
	for _, inWhy := range explained {
		turn := turns[inWhy.Turn-1]
		assert.WithinDuration(t, inWhy.Started, turn.Started, time.Millisecond)
		assert.InDelta(t, inWhy.USD, turn.USD, 1e-6)
		assert.InDelta(t, inWhy.OwnUSD, turn.OwnUSD, 1e-6)
		calls := 0.0
		for _, step := range turn.Steps {
			calls += step.USD
		}
		assert.InDelta(t, turn.OwnUSD, calls, 1e-6)
	}
}

func TestJSONMarksAnOutputThatIsCut(t *testing.T) {
	useWorkday(t)
	for flag, isCut := range map[string]bool{"--all=false": true, "--all": false} {
		turns := turnsIn(t, show(t, "--json", "--turn", fmt.Sprint(codextest.WorkdayDearestTurn), flag))
		require.Len(t, turns, 1)
		found := 0
		for _, step := range turns[0].Steps {
			if step.Name == codextest.WorkdayLongCommand {
				found++
				assert.Equal(t, "command", step.Kind)
				assert.Equal(t, isCut, step.Cut)
				assert.Equal(t, !isCut, strings.HasPrefix(step.Output, codextest.WorkdayFirstLine))
			}
		}
		assert.Equal(t, 1, found)
	}
}

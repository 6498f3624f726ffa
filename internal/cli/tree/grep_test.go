package tree

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// useWorkday makes a home with a long session, and a later short one whose answer is "done".
func useWorkday(t *testing.T) (home local.Home, codexHome string) {
	t.Helper()
	home = useHome(t)
	t.Setenv(codexhome.TranscriptsVariable, "")
	codexHome = os.Getenv("CODEX_HOME")
	codextest.Workday{Start: time.Date(2026, 5, 5, 9, 0, 0, 0, time.Local), Subagents: 2}.Write(t, codexHome)
	short := codextest.Session{Root: "short", Start: time.Date(2026, 6, 6, 9, 0, 0, 0, time.Local), TurnCalls: 1}
	short.Append(t, codexHome, short.Lines(0, 1))
	return home, codexHome
}

func TestGrepShowsWhereATextIsAndStoresNoneOfIt(t *testing.T) {
	home, codexHome := useWorkday(t)
	const hit = "Found in 1 turn:\n  /root turn 21  asked  Use a row lock then\n"
	r := run(Command(), "--grep", "ROW LOCK")
	require.Zero(t, r.code, r.stderr)
	assert.Equal(t, []string{codextest.WorkdayRoot}, sessionsIn(r.stdout))
	assert.Contains(t, r.stdout, hit+"To read on: otelcol-codex show 41d7be20 --turn 21\n")
	assert.NotContains(t, historytest.Stored(t, home.History()), "row lock")

	assert.Contains(t, run(Command(), "--grep", "row lock", codexHome).stdout, hit, "from files")
	assert.Contains(t, run(Command(), "--grep", "alone: migrations").stdout, "/root/review_migrations turn 1  asked")
	assert.Contains(t, run(Command(), "--grep", "go test").stdout, "turns, such as:")
}

func TestGrepGoesWithTheOtherFilters(t *testing.T) {
	useWorkday(t)
	assert.Equal(t, []string{"short", codextest.WorkdayRoot}, sessionsIn(run(Command(), "--grep", "done").stdout))
	assert.Equal(t, []string{"short"}, sessionsIn(run(Command(), "--grep", "done", "--since", "2026-06-01").stdout))
	assert.Equal(t, []string{codextest.WorkdayRoot}, sessionsIn(run(Command(), "--grep", "row lock", "--limit", "1").stdout))
	assert.Contains(t, run(Command(), "--grep", "done", "--limit", "1").stderr, "These are 1 of 2 sessions")

	r := run(Command(), "--grep", "kubernetes")
	assert.Empty(t, r.stdout)
	assert.Contains(t, r.stderr, "No session matches")
	assert.NotContains(t, r.stderr, "no transcript")
}

func TestASearchThatFindsNothingSaysWhatItCouldNotRead(t *testing.T) {
	_, codexHome := useWorkday(t)
	require.Zero(t, run(Command()).code)
	require.NoError(t, os.RemoveAll(filepath.Join(codexHome, "sessions")))
	assert.Contains(t, run(Command(), "--grep", "row lock").stderr, "left out 2 sessions with no transcript")
}

func TestGrepPutsNoTextInJSONOrMarkdown(t *testing.T) {
	useWorkday(t)
	printed := run(Command(), "--grep", "count=20", "--json").stdout
	var report struct{ Agents []view.Record }
	require.NoError(t, json.Unmarshal([]byte(printed), &report))
	require.Len(t, report.Agents[0].Hits, 1)
	assert.Equal(t, new(codextest.WorkdayDearestTurn), report.Agents[0].Hits[0].Turn)
	assert.NotNil(t, report.Agents[0].Hits[0].CallID)
	assert.NotContains(t, printed, "count=20")

	printed = run(Command(), "--grep", "count=20", "--markdown").stdout
	assert.Contains(t, printed, "/root turn 14  ran\n")
	assert.NotContains(t, printed, "count=20")
}

func TestGrepSaysWhyItCannotSearch(t *testing.T) {
	useWorkday(t)
	require.Zero(t, run(Command()).code)
	t.Setenv(codexhome.TranscriptsVariable, "off")
	for reason, arguments := range map[string][]string{
		"there is no text to search for": {"--grep", " "},
		"does not go with --grep":        {"--grep", "a", "--watch"},
		"TRANSCRIPTS is off":             {"--grep", "a"},
	} {
		r := run(Command(), arguments...)
		assert.Equal(t, 2, r.code)
		assert.Contains(t, r.stderr, reason)
	}
}

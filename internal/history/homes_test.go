package history_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

const (
	// keptRun has two sessions, one of them archived, and readings of a plan.
	keptRun = "0.177.4/service-kept-v2"
	forkRun = "0.144.5/app-fork-v2"
)

// shown is what the queries of a command give.
type shown struct {
	Sessions []agenttree.Summary
	Rows     []history.UsageRow
	Total    history.Totals
	Plans    []rollout.Plan
	Found    []string
	// Trees and Followed have a line for each agent.
	Trees, Followed []string
}

func newHistory(t *testing.T) string { return filepath.Join(t.TempDir(), "history.db") }

// openView reads the homes' transcripts, as a command does first.
func openView(t *testing.T, path string, homes ...string) *history.Store {
	t.Helper()
	var resolved []string
	for _, home := range homes {
		resolved = append(resolved, codexhome.Resolve(home))
	}
	store := history.NewView(path, resolved, func(message string) { t.Error(message) })
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	require.NoError(t, store.Transcripts(history.TranscriptOptions{Homes: resolved}).Read(t.Context(), nil))
	return store
}

func show(t *testing.T, path string, homes ...string) (s shown) {
	t.Helper()
	store := openView(t, path, homes...)
	defer func() { require.NoError(t, store.Close()) }()
	var err error
	s.Sessions, err = store.Sessions(t.Context(), history.Filter{}, price.Table{})
	require.NoError(t, err)
	slices.SortFunc(s.Sessions, func(a, b agenttree.Summary) int { return strings.Compare(a.Key, b.Key) })

	bySession, err := store.Usage(t.Context(), history.UsageQuery{By: []history.Dimension{history.BySession}}, price.Table{})
	require.NoError(t, err)
	byDay, err := store.Usage(t.Context(), history.UsageQuery{By: []history.Dimension{history.ByDay}}, price.Table{})
	require.NoError(t, err)
	require.Equal(t, bySession.Total.Tokens, byDay.Total.Tokens)
	s.Rows, s.Total, s.Plans = bySession.Rows, bySession.Total, bySession.Plans

	found, err := store.Find(t.Context(), "-")
	require.NoError(t, err)
	s.Found = slices.Sorted(slices.Values(found.Identified))

	keys, err := store.Keys(t.Context(), history.Filter{})
	require.NoError(t, err)
	tree, err := store.Tree(t.Context(), keys, history.TreeOptions{})
	require.NoError(t, err)
	s.Trees = agentLines(tree)

	follower := store.Follow(history.FollowOptions{All: true, Prices: func() (price.Table, int) { return price.Table{}, 1 }})
	require.NoError(t, follower.Update(t.Context(), time.Now(), func(followed []history.Followed) error {
		var all agenttree.Tree
		for _, session := range followed {
			all.Sessions = append(all.Sessions, session.Session)
		}
		s.Followed = agentLines(&all)
		return nil
	}))
	require.Equal(t, s.Trees, s.Followed)
	return s
}

func agentLines(tree *agenttree.Tree) (lines []string) {
	for agent := range tree.Agents() {
		lines = append(lines, fmt.Sprint(agent.ID, agent.ParentID, agent.Outcome, agent.Total, agent.End))
	}
	slices.Sort(lines)
	return lines
}

// alone is what a command shows with a history that has never had another home.
func alone(t *testing.T, home string) shown {
	t.Helper()
	want := show(t, newHistory(t), home)
	require.NotEmpty(t, want.Rows)
	return want
}

func copyHome(t *testing.T, home capture.Home) capture.Home {
	t.Helper()
	original := home.Dir
	home.Dir = t.TempDir()
	require.NoError(t, os.CopyFS(home.Dir, os.DirFS(original)))
	return home
}

// dropLastTurn makes a transcript what it was before its thread was resumed.
func dropLastTurn(t *testing.T, path string) {
	t.Helper()
	text := readText(t, path)
	last := strings.LastIndex(text, `"task_started"`)
	require.Greater(t, last, strings.Index(text, `"task_started"`), "it has one turn")
	require.NoError(t, os.WriteFile(path, []byte(text[:strings.LastIndex(text[:last], "\n")+1]), 0o600))
}

func TestEachHomeShowsWhatItWouldAlone(t *testing.T) {
	mine, theirs, path := capture.LoadHome(t, keptRun).Dir, capture.LoadHome(t, forkRun).Dir, newHistory(t)
	wantMine, wantTheirs := alone(t, mine), alone(t, theirs)
	assert.Equal(t, wantMine, show(t, path, mine))
	assert.Equal(t, wantTheirs, show(t, path, theirs))
	assert.Equal(t, wantMine, show(t, path, mine))
	assert.Equal(t, wantMine.Total.Tokens.Plus(wantTheirs.Total.Tokens), show(t, path, mine, theirs).Total.Tokens)
	assert.Zero(t, show(t, path, t.TempDir()))
}

func TestAHomeKeepsTheFiguresOfItsDeletedFiles(t *testing.T) {
	mine, theirs, path := capture.LoadHome(t, keptRun), capture.LoadHome(t, forkRun), newHistory(t)
	wantMine, wantTheirs := show(t, path, mine.Dir), show(t, path, theirs.Dir)
	for _, file := range mine.Files(t) {
		require.NoError(t, os.Remove(file))
	}
	require.NoError(t, os.RemoveAll(theirs.Dir))
	assert.Equal(t, wantMine, show(t, path, mine.Dir))
	assert.Equal(t, wantTheirs, show(t, path, theirs.Dir))
}

func TestAHomeIsTheSameUnderAnotherName(t *testing.T) {
	for name, rename := range map[string]func(old, next string) error{
		"a link":                 os.Symlink,
		"moved":                  os.Rename,
		"moved, and a link left": func(old, next string) error { return errors.Join(os.Rename(old, next), os.Symlink(next, old)) },
	} {
		t.Run(name, func(t *testing.T) {
			home, path := capture.LoadHome(t, keptRun), newHistory(t)
			want := show(t, path, home.Dir)
			// Only the history has this session from now on.
			require.NoError(t, os.RemoveAll(filepath.Join(home.Dir, "archived_sessions")))
			require.Equal(t, want, show(t, path, home.Dir))
			require.NotEqual(t, want, alone(t, home.Dir))

			next := filepath.Join(t.TempDir(), "next")
			require.NoError(t, rename(home.Dir, next))
			assert.Equal(t, want, show(t, path, next))
			known, err := openView(t, path, next).KnownHomes(t.Context())
			require.NoError(t, err)
			assert.Len(t, known, 1)
		})
	}
}

func TestANewHomeCanHaveThePathOfOneThatMoved(t *testing.T) {
	home, path, next := capture.LoadHome(t, keptRun).Dir, newHistory(t), filepath.Join(t.TempDir(), "next")
	want := show(t, path, home)
	require.NoError(t, os.Rename(home, next))
	require.Equal(t, want, show(t, path, next))
	require.NoError(t, os.Rename(capture.LoadHome(t, forkRun).Dir, home))
	assert.Equal(t, alone(t, home), show(t, path, home))
	assert.Equal(t, want, show(t, path, next))
}

func TestASessionThatGoesOnInACopyOfItsHomeCountsThere(t *testing.T) {
	original := capture.LoadHome(t, keptRun)
	resumed := copyHome(t, original)
	files := slices.DeleteFunc(original.Files(t), func(file string) bool { return strings.Count(readText(t, file), `"task_started"`) < 2 })
	require.NotEmpty(t, files)
	whole := map[string]string{}
	for _, file := range files {
		whole[file] = readText(t, file)
		dropLastTurn(t, file)
	}
	wantOriginal, wantResumed := alone(t, original.Dir), alone(t, resumed.Dir)
	require.Less(t, wantOriginal.Total.Tokens.Input, wantResumed.Total.Tokens.Input)

	path := newHistory(t)
	for range 2 {
		assert.Equal(t, wantResumed, show(t, path, resumed.Dir))
		assert.Equal(t, wantOriginal, show(t, path, original.Dir))
		assert.Equal(t, wantResumed.Rows, show(t, path, original.Dir, resumed.Dir).Rows, "what both have counts once")
	}
	assert.Equal(t, wantResumed.Total.Tokens, usage(t, historytest.Open(t, path)).Total.Tokens)
	assert.Equal(t, []string{fmt.Sprint(wantResumed.Total.Tokens.Input)}, ask(t, path, `SELECT sum(input_tokens) FROM model_calls`))
	assert.Len(t, ask(t, path, `SELECT agent_id FROM agents`), len(wantResumed.Trees))
	assert.Equal(t, []string{"2", "2"}, ask(t, path, `SELECT json_array_length(codex_homes) FROM sessions`))

	// The deleted copy is not taken for the place where the original used to be.
	require.NoError(t, os.RemoveAll(resumed.Dir))
	assert.Equal(t, wantOriginal, show(t, path, original.Dir))

	for file, text := range whole {
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	}
	assert.Equal(t, wantResumed, show(t, path, original.Dir), "an excerpt follows its files")
}

func ask(t *testing.T, path, query string) (values []string) {
	t.Helper()
	database, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	defer func() { require.NoError(t, database.Close()) }()
	rows, err := database.QueryContext(t.Context(), query)
	require.NoError(t, err)
	defer func() { require.NoError(t, rows.Close()) }()
	for rows.Next() {
		var value string
		require.NoError(t, rows.Scan(&value))
		values = append(values, value)
	}
	require.NoError(t, rows.Err())
	return values
}

func TestTelemetryIsInEveryHomeUntilItsTranscriptIsRead(t *testing.T) {
	mine, theirs, path := capture.LoadHome(t, forkRun), capture.LoadHome(t, keptRun), newHistory(t)
	require.NotEmpty(t, theirs.Requests)
	historytest.Record(t, path, theirs.Requests...)
	want := alone(t, mine.Dir)
	assert.Greater(t, len(show(t, path, mine.Dir).Sessions), len(want.Sessions))
	assert.Equal(t, alone(t, theirs.Dir).Total.Tokens, show(t, path, theirs.Dir).Total.Tokens)
	assert.Equal(t, want, show(t, path, mine.Dir))
}

func TestTelemetryOfTurnsInAnotherHomeStaysThere(t *testing.T) {
	original, path := capture.LoadHome(t, keptRun), newHistory(t)
	resumed := copyHome(t, original)
	for _, file := range original.Files(t) {
		if strings.Count(readText(t, file), `"task_started"`) > 1 {
			dropLastTurn(t, file)
		}
	}
	historytest.Record(t, path, resumed.Requests...)
	assert.Equal(t, alone(t, resumed.Dir).Total.Tokens, show(t, path, resumed.Dir).Total.Tokens)
	assert.Equal(t, alone(t, original.Dir).Total.Tokens, show(t, path, original.Dir).Total.Tokens)
}

func TestAnEarlierReleasesSessionsGoToTheHomeThatHasTheirFiles(t *testing.T) {
	mine, theirs, path := capture.LoadHome(t, forkRun).Dir, capture.LoadHome(t, keptRun).Dir, released(t, 3)
	wantMine, wantTheirs := alone(t, mine), alone(t, theirs)

	// Nothing tells a file that was deleted here from one that is in another home.
	before := show(t, path, mine)
	assert.Equal(t, wantMine.Total.Tokens.Plus(wantTheirs.Total.Tokens), before.Total.Tokens)
	assert.Equal(t, wantMine.Plans, before.Plans)

	after := show(t, path, theirs)
	assert.Equal(t, wantTheirs.Total.Tokens, after.Total.Tokens)
	assert.Equal(t, wantTheirs.Plans, after.Plans)
	assert.Equal(t, wantMine.Rows, show(t, path, mine).Rows)
}

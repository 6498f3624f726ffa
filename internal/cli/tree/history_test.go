package tree

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func useHome(tb testing.TB) local.Home {
	tb.Helper()
	home := local.Home(tb.TempDir())
	tb.Setenv(local.HomeVariable, string(home))
	tb.Setenv("CODEX_HOME", tb.TempDir())
	return home
}

// record adds a run that began some time ago.
func record(t *testing.T, home local.Home, name string, age time.Duration, project string) capture.Truth {
	t.Helper()
	run := historytest.Rerun(historytest.Reduced(capture.Load(t, name)), int(age.Minutes()), time.Now().Add(-age), project)
	historytest.Record(t, home.History(), run.Requests...)
	return run.Truth
}

func sessionsIn(text string) (ids []string) {
	for _, match := range regexp.MustCompile(`(?m)^Session (\S+)`).FindAllStringSubmatch(text, -1) {
		ids = append(ids, match[1])
	}
	return ids
}

func TestWithNoHistoryItSaysHowToGetOne(t *testing.T) {
	home := useHome(t)
	r := run(Command())
	assert.Equal(t, 2, r.code)
	assert.Contains(t, r.stderr, "no session has been recorded yet")
	assert.NoFileExists(t, home.History())

	historytest.Record(t, home.History())
	r = run(Verify())
	assert.Equal(t, 2, r.code)
	assert.Contains(t, r.stderr, "the history is empty\nRun Codex")
}

func TestTextHasTheLatestSessionsAndJSONAll(t *testing.T) {
	home := useHome(t)
	var ids []string
	for hours := 1; hours <= 6; hours++ {
		ids = append(ids, record(t, home, "0.177.4/service-http-v2", time.Duration(hours)*time.Hour, "shop").Agent("root").ID)
	}
	dearest := record(t, home, "0.177.4/service-polling-v2", 7*time.Hour, "docs").Agent("root").ID
	ids = append(ids, dearest)

	html := filepath.Join(t.TempDir(), "agents.html")
	r := run(Command(), "--html", html)
	assert.Equal(t, ids[:5], sessionsIn(r.stdout))
	assert.Contains(t, r.stderr, "These are 5 of 7 sessions. For more: --limit N")
	page, err := os.ReadFile(html)
	require.NoError(t, err)
	assert.Contains(t, string(page), dearest)
	assert.Contains(t, agents(t), dearest)

	for args, want := range map[string][]string{
		"--limit 0":              ids,
		"--project docs":         {dearest},
		"--limit 2":              ids[:2],
		"--since 7d":             ids,
		"--since 150m":           ids[:2],
		"--until 150m":           ids[2:],
		"--session " + ids[5]:    ids[5:6],
		"--sort cost --limit 1":  {dearest},
		"--evidence shared_span": ids[:5],
	} {
		assert.Equal(t, want, sessionsIn(run(Command(), strings.Fields(args)...).stdout), args)
	}
	assert.Equal(t, 2, run(Command(), "--session", "typo").code)
	assert.Zero(t, run(Verify()).code)
}

func TestTitlesAreOnlyShownInText(t *testing.T) {
	home := useHome(t)
	truth := record(t, home, "0.177.4/service-errors-v2", time.Hour, "shop")
	files := fstest.MapFS{"session_index.jsonl": {Data: fmt.Appendf(nil, `{"id":%q,"thread_name":"Fix the \u001b[2Jcart"}`, truth.Agent("root").ID)}}
	require.NoError(t, os.CopyFS(os.Getenv("CODEX_HOME"), files))

	html := filepath.Join(t.TempDir(), "agents.html")
	text := run(Command(), "--html", html).stdout
	assert.Contains(t, text, "\nFix the cart\n")
	assert.Equal(t, 3, strings.Count(text, ": otelcol-codex show "))
	for _, path := range []string{html, home.History()} {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.NotRegexp(t, "Fix the", string(content), path)
	}
}

func TestAPartlyKnownSessionSaysSoAndFailsVerify(t *testing.T) {
	home := useHome(t)
	requests := historytest.Reduced(capture.Load(t, "0.177.4/service-http-v2")).Requests
	for _, group := range requests[0].Logs.ResourceLogs().All() {
		for _, scope := range group.ScopeLogs().All() {
			scope.LogRecords().RemoveIf(func(record plog.LogRecord) bool {
				return record.Attributes().AsRaw()["event.name"] == "codex.conversation_starts"
			})
		}
	}
	historytest.Record(t, home.History(), requests...)
	assert.Contains(t, run(Command()).stdout, "partly known")
	r := run(Verify())
	assert.Equal(t, 1, r.code)
	assert.Contains(t, r.stdout, "1 session only partly known")

	whole := record(t, home, "0.177.4/service-nested-v2", time.Minute, "shop").Agent("root").ID
	for args, want := range map[string]int{"": 1, "--project shop": 0, "--session " + whole: 0, "--since 2999-01-01": 2, "--session typo": 2} {
		assert.Equal(t, want, run(Verify(), strings.Fields(args)...).code, args)
	}
}

func TestSideThreadsAreNotCountedAsSessions(t *testing.T) {
	home := useHome(t)
	record(t, home, "0.177.4/service-memories-v2", time.Hour, "shop")
	r := run(Command(), "--limit", "1")
	assert.Contains(t, r.stdout, "Folded away: ")
	assert.Empty(t, r.stderr)

	record(t, home, "0.177.4/service-memories-v2", 2*time.Hour, "shop")
	assert.Contains(t, run(Command(), "--limit", "1").stderr, "These are 1 of 2 sessions.")
}

func TestJSONAndVerifyTakeManySessionsOnceEachAndInOrder(t *testing.T) {
	const sessions = 70
	home, template := useHome(t), historytest.Reduced(capture.Load(t, "0.177.4/service-http-v2"))
	var requests []capture.Request
	var want []string
	for n := range sessions {
		rerun := historytest.Rerun(template, n, time.Now().Add(-time.Duration(n+1)*time.Hour), "shop")
		requests, want = append(requests, rerun.Requests...), append(want, rerun.Truth.Agent("root").ID)
	}
	historytest.Record(t, home.History(), requests...)

	var document struct{ Agents []view.Record }
	require.NoError(t, json.Unmarshal([]byte(run(Command(), "--json").stdout), &document))
	var roots []string
	for _, agent := range document.Agents {
		if agent.ParentID == nil {
			roots = append(roots, agent.AgentID)
		}
	}
	assert.Equal(t, want, roots)
	assert.Contains(t, run(Verify()).stdout, fmt.Sprintf("OK: %d roots", sessions))
	assert.JSONEq(t, `{"agents": []}`, run(Command(), "--json", "--project", "other").stdout)
}

func TestWhatTheFirstReleaseStoredIsImportedOnce(t *testing.T) {
	home := useHome(t)
	require.NoError(t, os.CopyFS(home.Linked(), os.DirFS(filepath.Join(collectortest.Root(), "testdata", "linked"))))
	require.NoError(t, os.Mkdir(filepath.Join(string(home), "agent-traces"), 0o700))
	r := run(Verify())
	assert.Contains(t, r.stderr, "agent-traces is not imported")
	assert.Zero(t, r.code, r.stdout)
	assert.Regexp(t, `^Importing .*: 0 of 1 MB\n(Importing .*\n)*Imported .*cut off or unreadable: 1\.`, r.stderr)
	got := agents(t)
	for _, name := range []string{"0.153.4/nested-v1", "0.153.4/failures-v2", "0.153.4/logs-only-v1"} {
		for _, want := range truthOf(t, name).Agents {
			require.Contains(t, got, want.ID)
			if want.InputTokens > 0 {
				assert.Equal(t, &want.InputTokens, got[want.ID].Input, want.Label)
			}
		}
	}
}

// BenchmarkYear compares `tree` on a year's history with `tree` on a day's, and times `usage` and `why`, with the real binary.
func BenchmarkYear(b *testing.B) {
	const days, calls = 365, 125_000
	binary, day, year := collectortest.Binary(b), useHome(b), useHome(b)
	historytest.Generate(b, day.History(), historytest.Options{Days: 1, Calls: calls / days})
	historytest.Generate(b, year.History(), historytest.Options{Days: days, Calls: calls})
	spent := map[string]time.Duration{}
	measure := func(name string, home local.Home, args ...string) {
		command := exec.CommandContext(b.Context(), binary, args...)
		command.Env = append(os.Environ(), local.HomeVariable+"="+string(home))
		began := time.Now()
		require.NoError(b, command.Run())
		spent[name] += time.Since(began)
	}
	for b.Loop() {
		measure("day", day, "tree")
		measure("year", year, "tree")
		measure("usage", year, "usage", "--by", "day,model")
		measure("why", year, "why", "--since", "2020-01-01")
	}
	info, err := os.Stat(year.History())
	require.NoError(b, err)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(info.Size())/calls, "B/call")
	b.ReportMetric(spent["year"].Seconds()/float64(b.N), "tree-s")
	b.ReportMetric(spent["year"].Seconds()/spent["day"].Seconds(), "tree-year/day")
	b.ReportMetric(spent["usage"].Seconds()/float64(b.N), "usage-s")
	b.ReportMetric(spent["why"].Seconds()/float64(b.N), "why-s")
}

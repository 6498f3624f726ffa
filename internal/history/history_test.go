package history_test

import (
	"database/sql"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap/zaptest"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const streamed = "0.177.4/service-nested-v2"

// noon is long enough ago that nothing of then is running.
var noon = time.Date(2025, 6, 4, 12, 0, 0, 0, time.UTC)

// fixture is a history with a recorder and a reader, as two processes would have them.
type fixture struct {
	*history.Store
	t        *testing.T
	path     string
	recorder *history.Recorder
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{t: t, path: filepath.Join(t.TempDir(), "odd ?#% name", "history.db")}
	f.Store = historytest.Open(t, f.path)
	var err error
	f.recorder, err = history.StartRecorder(t.Context(), f.path, 0, zaptest.NewLogger(t))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.recorder.Close(t.Context())) })
	return f
}

// add reads after each request, so that each is filed and indexed alone.
func (f *fixture) add(requests ...capture.Request) {
	f.t.Helper()
	for _, request := range requests {
		historytest.Add(f.recorder, request)
		_, err := f.Count(f.t.Context(), history.Filter{})
		require.NoError(f.t, err)
	}
}

func keys(t *testing.T, store *history.Store, filter history.Filter) []string {
	t.Helper()
	found, err := store.Keys(t.Context(), filter)
	require.NoError(t, err)
	return found
}

func wholeTree(t *testing.T, store *history.Store) *agenttree.Tree {
	t.Helper()
	tree, err := store.WholeTree(t.Context(), history.TreeOptions{})
	require.NoError(t, err)
	return tree
}

func usage(t *testing.T, store *history.Store) history.Usage {
	t.Helper()
	found, err := store.Usage(t.Context(), history.UsageQuery{}, price.Table{})
	require.NoError(t, err)
	return found
}

// treeOf is what `tree FILE` builds.
func treeOf(t *testing.T, requests ...capture.Request) *agenttree.Tree {
	t.Helper()
	builder, err := agenttree.NewBuilder(nil)
	require.NoError(t, err)
	for _, request := range requests {
		builder.AddLogs(request.Logs)
		builder.AddTraces(request.Traces)
	}
	return builder.Build()
}

func requireSameTree(t *testing.T, want, got *agenttree.Tree) {
	t.Helper()
	byKey := func(tree *agenttree.Tree) map[string]*agenttree.Session {
		tree.Derive(price.Table{}, time.Time{})
		sessions := map[string]*agenttree.Session{}
		for _, session := range tree.Sessions {
			sessions[session.Key()] = session
		}
		return sessions
	}
	require.NotEmpty(t, want.Sessions)
	require.Len(t, got.Sessions, len(want.Sessions))
	require.Equal(t, byKey(want), byKey(got))
}

// reruns makes other runs of one capture.
func reruns(t *testing.T, name string) func(start time.Time, project string) capture.Capture {
	t.Helper()
	reduced, n := historytest.Reduced(capture.Load(t, name)), 0
	return func(start time.Time, project string) capture.Capture {
		n++
		return historytest.Rerun(reduced, n, start, project)
	}
}

func root(run capture.Capture) string { return run.Truth.Agent("root").ID }

// singly puts each record in a request of its own.
func singly(requests []capture.Request) (singles []capture.Request) {
	for _, request := range requests {
		for _, group := range request.Logs.ResourceLogs().All() {
			for _, scope := range group.ScopeLogs().All() {
				for _, record := range scope.LogRecords().All() {
					single := capture.Request{Logs: plog.NewLogs(), Traces: ptrace.NewTraces()}
					own := single.Logs.ResourceLogs().AppendEmpty()
					group.Resource().CopyTo(own.Resource())
					record.CopyTo(own.ScopeLogs().AppendEmpty().LogRecords().AppendEmpty())
					singles = append(singles, single)
				}
			}
		}
		for _, group := range request.Traces.ResourceSpans().All() {
			for _, scope := range group.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					single := capture.Request{Logs: plog.NewLogs(), Traces: ptrace.NewTraces()}
					own := single.Traces.ResourceSpans().AppendEmpty()
					group.Resource().CopyTo(own.Resource())
					span.CopyTo(own.ScopeSpans().AppendEmpty().Spans().AppendEmpty())
					singles = append(singles, single)
				}
			}
		}
	}
	return singles
}

func openSQL(t *testing.T, path string) *sql.DB {
	t.Helper()
	t.Chdir(filepath.Dir(path))
	db, err := sql.Open("sqlite", filepath.Base(path))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

func number(t *testing.T, db *sql.DB, query string) (n int64) {
	t.Helper()
	require.NoError(t, db.QueryRowContext(t.Context(), query).Scan(&n))
	return n
}

func TestEveryCaptureGivesTheTreeOfItsFile(t *testing.T) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(capture.Names(t), capture.ServiceNames(t)...)))) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, requests := newFixture(t), capture.Load(t, name).WithHooks()
			f.add(requests...)
			want := treeOf(t, requests...)
			requireSameTree(t, want, wholeTree(t, f.Store))

			sessions, err := f.Sessions(t.Context(), history.Filter{}, price.Table{})
			require.NoError(t, err)
			for _, session := range want.Sessions {
				summary := sessions[slices.IndexFunc(sessions, func(s agenttree.Summary) bool { return s.Key == session.Key() })]
				built := session.Summary()
				assert.InDelta(t, built.Cost.USD, summary.Cost.USD, 1e-9)
				assert.WithinDuration(t, built.End, summary.End, time.Microsecond)
				built.Cost.USD, built.Start, built.End = summary.Cost.USD, summary.Start, summary.End
				assert.Equal(t, built, summary)
			}
		})
	}
}

func TestRecordsFindEachOtherOneByOneInAnyOrder(t *testing.T) {
	for _, name := range []string{"0.177.4/service-auto-review-v2", "0.153.4/traces-only-v2", "0.169.0/code-shell-v2"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, requests := newFixture(t), singly(historytest.Reduced(capture.Load(t, name)).Requests)
			rand.New(rand.NewPCG(1, 2)).Shuffle(len(requests), func(i, j int) { requests[i], requests[j] = requests[j], requests[i] })
			for some := range slices.Chunk(requests, 5) {
				historytest.Add(f.recorder, some[1:]...)
				f.add(some[0])
			}
			assert.Equal(t, edges(treeOf(t, requests...)), edges(wholeTree(t, f.Store)))
		})
	}
}

func edges(tree *agenttree.Tree) map[string]string {
	found := map[string]string{}
	for _, session := range tree.Sessions {
		for agent := range session.Agents() {
			found[agent.ID] += fmt.Sprint(session.Key(), agent.ParentID, agent.ServesID, agent.SpawnCallID, agent.Outcome, agent.Own, len(agent.Steps))
		}
	}
	return found
}

func TestAReplayCountsOnce(t *testing.T) {
	f, run := newFixture(t), historytest.Reduced(capture.Load(t, streamed))
	f.add(run.Requests...)
	once := usage(t, f.Store)
	require.Equal(t, historytest.Calls(run), once.Total.Cost.Calls())
	f.add(run.Requests...)
	assert.Equal(t, once, usage(t, f.Store))
	assert.Equal(t, edges(treeOf(t, run.Requests...)), edges(wholeTree(t, f.Store)))
}

func TestOneTraceJoinsTheSessionsOfOneDayOnly(t *testing.T) {
	f, rerun := newFixture(t), reruns(t, streamed)
	var runs []capture.Capture
	for _, start := range []time.Time{noon, noon.Add(time.Hour), noon.AddDate(0, 0, 1)} {
		run := rerun(start, "shop")
		for record := range collectortest.LogRecords(run.Requests[0].Logs) {
			if !record.TraceID().IsEmpty() {
				record.SetTraceID(pcommon.TraceID{1})
			}
		}
		for span := range collectortest.Spans(run.Requests[1].Traces) {
			span.SetTraceID(pcommon.TraceID{1})
		}
		f.add(run.Requests...)
		runs = append(runs, run)
	}
	assert.EqualValues(t, 2, number(t, openSQL(t, f.path), `SELECT count(*) FROM bundle`))
	for _, run := range runs {
		tree, err := f.Tree(t.Context(), []string{root(run)}, history.TreeOptions{})
		require.NoError(t, err)
		assert.Equal(t, edges(treeOf(t, run.Requests...)), edges(tree))
	}
}

func TestFilters(t *testing.T) {
	f, rerun := newFixture(t), reruns(t, streamed)
	old, recent := rerun(noon, "Shop"), rerun(noon.AddDate(0, 0, 2), "docs")
	failed := reruns(t, "0.177.4/service-errors-v2")(noon.AddDate(0, 0, 1), "docs")
	f.add(slices.Concat(recent.Requests, old.Requests, failed.Requests)...)
	child := old.Truth.Agent("a").ID
	for name, test := range map[string]struct {
		filter history.Filter
		want   []string
	}{
		"all":              {history.Filter{}, []string{root(recent), root(failed), root(old)}},
		"limit":            {history.Filter{Limit: 1}, []string{root(recent)}},
		"since":            {history.Filter{Since: noon.Add(time.Hour)}, []string{root(recent), root(failed)}},
		"project":          {history.Filter{Project: "shop"}, []string{root(old)}},
		"failed":           {history.Filter{Failed: true}, []string{root(failed)}},
		"start of an ID":   {history.Filter{ID: root(recent)[:8]}, []string{root(recent)}},
		"end of a child's": {history.Filter{ID: child[28:]}, []string{root(old)}},
		"no wildcard":      {history.Filter{ID: "%"}, nil},
		"several":          {history.Filter{ID: "0", Since: noon.Add(time.Hour), Limit: 5, Failed: true}, []string{root(failed)}},
	} {
		assert.Equal(t, test.want, keys(t, f.Store, test.filter), name)
	}
	found, err := f.Find(t.Context(), old.Truth.Agent("a").ID[20:])
	require.NoError(t, err)
	assert.Equal(t, history.Found{Identified: []string{root(old)}}, found)
	found, err = f.Find(t.Context(), "/ROOT/A/A1")
	require.NoError(t, err)
	assert.Equal(t, history.Found{Named: []string{root(recent), root(old)}}, found)
}

func TestRunningFinishedAndAbandonedSessionsDiffer(t *testing.T) {
	f, rerun := newFixture(t), reruns(t, streamed)
	running, abandoned, finished := rerun(time.Now().Add(-time.Minute), "shop"), rerun(noon, "shop"), rerun(noon, "shop")
	f.add(finished.Requests...)
	for _, run := range []capture.Capture{running, abandoned} {
		logs, spans := singly(run.Requests[:1]), singly(run.Requests[1:])
		historytest.Add(f.recorder, slices.Concat(logs[:len(logs)/2], spans[:len(spans)/2])...)
	}
	sessions, err := f.Sessions(t.Context(), history.Filter{}, price.Table{})
	require.NoError(t, err)
	listed, built := map[string]string{}, map[string]string{}
	for _, session := range sessions {
		listed[session.Key] = session.State
	}
	for _, session := range wholeTree(t, f.Store).Sessions {
		built[session.Key()] = session.Tops[0].State
	}
	want := map[string]string{root(running): "running", root(abandoned): "incomplete", root(finished): "completed"}
	assert.Equal(t, want, listed)
	assert.Equal(t, want, built)
}

func TestRevisionAndLastHeardFollowWrites(t *testing.T) {
	f := newFixture(t)
	heard, err := f.LastReceived(t.Context())
	require.NoError(t, err)
	assert.Zero(t, heard)
	revision := func() history.Revision {
		r, err := f.Revision(t.Context())
		require.NoError(t, err)
		return r
	}
	empty, before := revision(), time.Now().Truncate(time.Microsecond)
	historytest.Add(f.recorder, reruns(t, streamed)(noon, "shop").Requests...)
	for range 2 { // in the inbox, and then filed
		heard, err = f.LastReceived(t.Context())
		require.NoError(t, err)
		assert.WithinRange(t, heard, before, time.Now())
		assert.Greater(t, revision(), empty)
	}
	settled := revision()
	assert.Equal(t, settled, revision())
}

func TestASessionWithoutItsStartIsPartial(t *testing.T) {
	partial := func(requests ...capture.Request) bool {
		f := newFixture(t)
		f.add(requests...)
		sessions, err := f.Sessions(t.Context(), history.Filter{}, price.Table{})
		require.NoError(t, err)
		assert.Equal(t, sessions[0].Partial, wholeTree(t, f.Store).Sessions[0].Partial)
		return sessions[0].Partial
	}
	rerun := reruns(t, streamed)
	logs := singly(rerun(noon, "shop").Requests[:1])
	assert.False(t, partial(logs...))
	assert.True(t, partial(logs[len(logs)/2:]...), "the collector started late")

	resumed := rerun(noon, "shop").Requests[0]
	for record := range collectortest.LogRecords(resumed.Logs) {
		record.SetObservedTimestamp(record.ObservedTimestamp() + pcommon.Timestamp(24*time.Hour))
	}
	assert.True(t, partial(resumed), "the thread was made a day before")
}

func TestPastItsLimitTheOldestSessionsGoWhole(t *testing.T) {
	const limit, sessions = 512 << 10, 60
	path, rerun := filepath.Join(t.TempDir(), "history.db"), reruns(t, streamed)
	recorder, err := history.StartRecorder(t.Context(), path, limit, zaptest.NewLogger(t))
	require.NoError(t, err)
	require.NoError(t, recorder.Close(t.Context()))
	store := historytest.Open(t, path)
	runs := make([]capture.Capture, sessions)
	for _, age := range rand.New(rand.NewPCG(1, 2)).Perm(sessions) {
		runs[age] = rerun(noon.AddDate(0, 0, -age), "shop")
		historytest.Record(t, path, runs[age].Requests...) // with the limit that the file remembers
	}
	kept := wholeTree(t, store).Sessions
	require.Greater(t, len(kept), 5)
	require.Less(t, len(kept), sessions/2)
	for age, session := range kept {
		// Room comes free a page at a time, so a few old ones that came late may have found some.
		if age < len(kept)/2 {
			assert.Equal(t, root(runs[age]), session.ID)
		}
		assert.Equal(t, historytest.Calls(runs[age]), session.Cost.Calls())
		assert.False(t, session.Partial)
	}
	for since, cut := range map[time.Time]bool{{}: true, noon.AddDate(0, 0, -2): false} {
		usage, err := store.Usage(t.Context(), history.UsageQuery{Since: since}, price.Table{})
		require.NoError(t, err)
		assert.Equal(t, []bool{cut, cut}, []bool{usage.Total.Cost.Partial, !usage.Pruned.IsZero()}, since)
	}
	require.NoError(t, store.Close())
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.LessOrEqual(t, info.Size(), int64(limit))

	pruned := runs[sessions-1]
	recorder, err = history.StartRecorder(t.Context(), path, 2*limit, zaptest.NewLogger(t))
	require.NoError(t, err)
	historytest.Add(recorder, pruned.Requests[0])
	require.NoError(t, recorder.Close(t.Context()))
	tree, err := store.Tree(t.Context(), []string{root(pruned)}, history.TreeOptions{})
	require.NoError(t, err)
	assert.True(t, tree.Sessions[0].Partial)
}

func TestAStreamedCallTakesUnder5KB(t *testing.T) {
	const sessions = 10
	f, rerun := newFixture(t), reruns(t, streamed)
	db := openSQL(t, f.path)
	used := func() int64 {
		return number(t, db, `SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size`)
	}
	empty := used()
	for range sessions {
		// A few records at a time, as from a live session.
		for some := range slices.Chunk(singly(rerun(noon, "shop").Requests), 20) {
			historytest.Add(f.recorder, some[1:]...)
			f.add(some[0])
		}
	}
	perCall := (used() - empty) / int64(usage(t, f.Store).Total.Cost.Calls())
	t.Logf("%d bytes a call", perCall)
	assert.Less(t, perCall, int64(5000))
}

func TestWritersAndReadersWorkAtOnce(t *testing.T) {
	const writers, each = 4, 5
	path, rerun := filepath.Join(t.TempDir(), "history.db"), reruns(t, streamed)
	var calls int
	var workers sync.WaitGroup
	for range writers {
		var requests []capture.Request
		for range each {
			run := rerun(noon, "shop")
			requests, calls = append(requests, run.Requests...), calls+historytest.Calls(run)
		}
		store := historytest.Open(t, path)
		workers.Go(func() {
			recorder, err := history.StartRecorder(t.Context(), path, 0, zaptest.NewLogger(t))
			if !assert.NoError(t, err) {
				return
			}
			for _, request := range requests {
				historytest.Add(recorder, request)
				if _, err := store.Count(t.Context(), history.Filter{}); err != nil {
					t.Error(err)
				}
			}
			assert.NoError(t, recorder.Close(t.Context()))
		})
	}
	workers.Wait()
	store := historytest.Open(t, path)
	assert.Len(t, keys(t, store, history.Filter{}), writers*each)
	assert.Equal(t, calls, usage(t, store).Total.Cost.Calls())
}

func TestOnlyTheOwnerCanReadAndNothingIsContent(t *testing.T) {
	f := newFixture(t)
	// Until they are filed, records are not compressed, and a search would find content.
	historytest.Add(f.recorder, capture.Load(t, "0.177.4/content-v2").WithHooks()...)
	var all []byte
	require.NoError(t, filepath.Walk(filepath.Dir(f.path), func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		if runtime.GOOS != "windows" {
			assert.Zero(t, info.Mode().Perm()&0o077, path)
		}
		if !info.IsDir() {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			all = append(all, content...)
		}
		return nil
	}))
	text := string(all)
	assert.Equal(t, []bool{true, false, false}, []bool{strings.Contains(text, "codex.tool_result"), strings.Contains(text, "CANARY"), strings.Contains(text, "/home/")})
}

func TestTheViewsAgreeWithTheTruth(t *testing.T) {
	f, run := newFixture(t), reruns(t, streamed)(noon, "shop")
	f.add(run.Requests...)
	db := openSQL(t, f.path)
	for _, agent := range run.Truth.Agents {
		var session, parent, call, day string
		var input, output int64
		require.NoError(t, db.QueryRowContext(t.Context(), `
			SELECT session_id, coalesce(parent_agent_id, ''), coalesce(spawn_tool_use_id, ''), date(time), sum(input_tokens), sum(output_tokens)
			FROM model_calls JOIN agents USING (agent_id, session_id) JOIN sessions USING (session_id) WHERE agent_id = ?`, agent.ID,
		).Scan(&session, &parent, &call, &day, &input, &output))
		assert.Equal(t, []string{agent.Session, agent.Parent, agent.SpawnCall, "2025-06-04"}, []string{session, parent, call, day})
		assert.Equal(t, []int64{agent.InputTokens, agent.OutputTokens}, []int64{input, output})
	}
}

func TestALaterVersionIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.db")
	historytest.Record(t, path)
	_, err := openSQL(t, path).ExecContext(t.Context(), `PRAGMA user_version = 1000`)
	require.NoError(t, err)
	_, err = history.StartRecorder(t.Context(), path, 0, zaptest.NewLogger(t))
	require.ErrorIs(t, err, history.ErrNewer)
	_, err = historytest.Open(t, path).Count(t.Context(), history.Filter{})
	require.ErrorIs(t, err, history.ErrNewer)
}

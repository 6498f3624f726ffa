package history_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// longRun is a session that grows, in a history that several stores have open as so many processes would.
type longRun struct {
	codextest.Session
	t          *testing.T
	path, home string
}

func newLongRun(t *testing.T, turnCalls int) longRun {
	t.Helper()
	return longRun{
		Session: codextest.Session{Root: "root", Start: time.Now().Add(-20 * time.Minute), TurnCalls: turnCalls},
		t:       t, path: filepath.Join(t.TempDir(), "history.db"), home: t.TempDir(),
	}
}

// command is a process that only passes by.
func (r longRun) command() *history.Store { return historytest.Open(r.t, r.path) }

// keeper is a process that stays, until stop.
func (r longRun) keeper() (store *history.Store, stop func()) {
	store = r.command()
	stop = store.KeepUp(r.t.Context())
	r.t.Cleanup(stop)
	return store, stop
}

// write adds calls to the transcript. From the 1,000th they are in another project, and every 13th command fails.
func (r longRun) write(from, to int) {
	var lines strings.Builder
	for n := from; n < to; n++ {
		text := r.Lines(n, n+1)
		if n >= 1000 {
			text = strings.ReplaceAll(text, `"turn_context","payload":{`, `"turn_context","payload":{"cwd":"/nowhere/blog",`)
		}
		if n%13 == 0 {
			text = strings.ReplaceAll(text, "Exit code: 0", "Exit code: 1")
		}
		lines.WriteString(text)
	}
	r.Append(r.t, r.home, lines.String())
	r.read()
}

func (r longRun) read() {
	require.NoError(r.t, r.command().Transcripts(history.TranscriptOptions{Homes: []string{r.home}}).Read(r.t.Context(), nil))
}

// export puts calls into the inbox, but for some that are lost.
func (r longRun) export(from, to int, isLost func(n int) bool) {
	for ; from < to; from += 100 {
		var records []codextest.Record
		for n := from; n < min(to, from+100); n++ {
			if isLost == nil || !isLost(n) {
				records = append(records, r.Call(n)...)
			}
		}
		history.AddToInbox(r.t, r.command(), codextest.Requests(records...))
	}
}

func (r longRun) requireCalls(store *history.Store, calls int) {
	r.t.Helper()
	usage, err := store.Usage(r.t.Context(), history.UsageQuery{}, price.Table{})
	require.NoError(r.t, err)
	require.InDelta(r.t, float64(calls)*codextest.CallUSD, usage.Total.Cost.USD, 1e-6)
}

// requireAsIfWhole leaves the bundle with no tail.
func (r longRun) requireAsIfWhole() {
	r.t.Helper()
	store := r.command()
	got := history.Rows(r.t, store)
	require.EqualValues(r.t, 1, history.Exec(r.t, store, `SELECT count(*) FROM tail`))
	history.IndexWhole(r.t, store)
	want := history.Rows(r.t, store)
	for i := range min(len(got), len(want)) {
		require.Equal(r.t, want[i], got[i])
	}
	require.Len(r.t, got, len(want))
}

// A write from the start would take the mark away.
func (r longRun) markFirstCall() {
	history.Exec(r.t, r.command(), `UPDATE model_call SET effort = 'marked' WHERE number = 0`)
}

func (r longRun) hasMark() bool {
	return history.Exec(r.t, r.command(), `SELECT count(*) FROM model_call WHERE effort = 'marked'`) == 1
}

func (r longRun) requireFound(word string) {
	r.t.Helper()
	found, err := r.command().Find(r.t.Context(), word)
	require.NoError(r.t, err)
	require.Equal(r.t, []string{"root"}, found.Identified, word)
}

func TestAnyProcessesInAnyOrderIndexALongSessionAsAWholeBuildDoes(t *testing.T) {
	const past, all = 1100, 2600
	for seed, test := range []struct {
		turnCalls             int
		transcript, telemetry bool
	}{{1, true, false}, {7, true, false}, {100_000, true, false}, {7, false, true}, {7, true, true}, {all, true, true}} {
		t.Run(fmt.Sprintf("%+v", test), func(t *testing.T) {
			t.Parallel()
			r := newLongRun(t, test.turnCalls)
			r.Start = time.Now().Add(-all * time.Second)
			random := rand.New(rand.NewPCG(uint64(seed), 11))
			first, _ := r.keeper()
			second, stopSecond := r.keeper()
			for from, to := 0, past; from < all; from, to = to, min(all, to+1+random.IntN(300)) {
				if test.transcript {
					r.write(from, to)
				}
				if test.telemetry {
					r.export(from, to, func(n int) bool { return test.transcript && n/170%3 == 1 })
				}
				asker := []*history.Store{first, second, r.command()}[random.IntN(3)]
				if to == all {
					asker = first
				}
				r.requireCalls(asker, to)
				if random.IntN(4) == 0 {
					stopSecond()
					second, stopSecond = r.keeper()
				}
			}
			for _, n := range []int{3, past, all - 1} {
				r.requireFound(fmt.Sprintf("root call %d\n", n))
			}
			r.requireAsIfWhole()
		})
	}
}

func TestACommandAloneGoesOnFromTheCheckpoint(t *testing.T) {
	r := newLongRun(t, 7)
	r.write(0, 6000)
	r.requireCalls(r.command(), 6000)
	r.markFirstCall()
	// Reading the first chunk again would now show the history as damaged.
	history.Exec(t, r.command(), `UPDATE chunk SET transcripts = x'00' WHERE id = (SELECT min(id) FROM chunk)`)
	for _, more := range [][2]int{{6000, 6001}, {6001, 6500}, {6500, 6501}} {
		r.write(more[0], more[1])
		r.requireCalls(r.command(), more[1])
	}
	assert.True(t, r.hasMark())
}

func TestACheckpointThatCannotBeReadIsMadeAgain(t *testing.T) {
	r := newLongRun(t, 7)
	r.write(0, 1100)
	history.Exec(t, r.command(), `UPDATE checkpoint SET state = x'00'`)
	r.write(1100, 1101)
	r.requireCalls(r.command(), 1101)
	assert.Greater(t, history.Exec(t, r.command(), `SELECT length(state) FROM checkpoint`), int64(1))
	r.requireAsIfWhole()
}

func TestCallsThatComeAfterLaterOnesAreFinalStillCountOnce(t *testing.T) {
	r := newLongRun(t, 10)
	r.write(0, 95)
	r.write(98, 1500)
	r.requireCalls(r.command(), 1497)

	// A copy of the file has the three that were missing, and many that were not.
	codextest.Session{Root: "root (1)"}.Append(t, r.home, r.Lines(0, 200))
	r.read()
	r.requireCalls(r.command(), 1500)
	r.requireAsIfWhole()
}

func TestATailThatIsOvertakenWritesNothing(t *testing.T) {
	r := newLongRun(t, 7)
	r.write(0, 1100)
	r.requireCalls(r.command(), 1100)
	r.write(1100, 1600)
	history.UpdateTailAround(t, r.command(), func() {
		r.write(1600, 2100)
		r.requireCalls(r.command(), 2100)
	})
	r.requireCalls(r.command(), 2100)
	r.requireAsIfWhole()
}

func TestACommandLeavesTelemetryToTheProcessThatKeepsIt(t *testing.T) {
	r := newLongRun(t, 7)
	keeper, stop := r.keeper()
	r.write(0, 1000)
	r.export(0, 1000, nil)
	r.requireCalls(keeper, 1000)
	r.markFirstCall()

	r.export(1000, 1001, nil)
	r.requireCalls(r.command(), 1001)
	r.write(1000, 1002)
	r.requireCalls(r.command(), 1002)
	assert.True(t, r.hasMark())

	stop()
	r.write(1002, 1003)
	r.requireCalls(r.command(), 1003)
	assert.False(t, r.hasMark(), "with no keeper, it is built whole")
	files, err := filepath.Glob(r.path + ".keeper*")
	require.NoError(t, err)
	assert.Empty(t, files)
}

func TestAKeeperThatDoesNotAnswerIsNotWaitedForEver(t *testing.T) {
	t.Parallel()
	r := newLongRun(t, 7)
	r.export(0, 300, nil)
	stuck := flock.New(r.path + ".keeper-1")
	require.NoError(t, stuck.Lock())
	defer func() { require.NoError(t, stuck.Unlock()) }()
	r.requireCalls(r.command(), 300)
}

func TestATailOfTelemetryIsIndexedWholeOnceItIsAtRest(t *testing.T) {
	r := newLongRun(t, 7)
	keeper, stop := r.keeper()
	r.export(0, 1000, nil)
	r.requireCalls(keeper, 1000)
	stop()
	r.markFirstCall()
	r.requireCalls(r.command(), 1000)
	require.True(t, r.hasMark())

	history.Exec(t, r.command(), `UPDATE bundle SET indexed_at = indexed_at - 3600000000, ended = ended - 3600000000`)
	r.requireCalls(r.command(), 1000)
	assert.False(t, r.hasMark())
	assert.Zero(t, history.Exec(t, r.command(), `SELECT count(*) FROM tail`))
}

func TestAStepThatWaitsIsIndexedThoughNoRecordFollows(t *testing.T) {
	r := newLongRun(t, 7)
	keeper, _ := r.keeper()
	r.export(0, 300, nil)
	r.requireCalls(keeper, 300)
	spawn := codextest.Log("codex.tool_result", "root", "tool_name", "spawn_agent", "call_id", "childless", "success", "true")
	spawn.End = r.Call(299)[0].End
	history.AddToInbox(t, keeper, codextest.Requests(spawn))
	found, err := keeper.Find(t.Context(), "childless")
	require.NoError(t, err)
	require.Empty(t, found.Identified, "it waits for its child")

	for range 3 {
		history.LetKeeperWait(t, keeper)
	}
	r.requireFound("childless")
}

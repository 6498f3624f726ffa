package history_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/breakdown"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

// requireAddsUp holds the parts of some calls to their usage.
func requireAddsUp(t *testing.T, store *history.Store, query history.UsageQuery) history.Why {
	t.Helper()
	why, err := store.Why(t.Context(), query, price.Table{}, 0)
	require.NoError(t, err)
	used, err := store.Usage(t.Context(), query, price.Table{})
	require.NoError(t, err)
	want := used.Total.Cost
	require.Equal(t, want, why.Usage.Total.Cost)
	require.InDelta(t, want.USD, why.Parts.Sum(), 1e-7, "%+v", query)

	got := why.Cost
	got.USD = want.USD
	got.Partial = want.Partial
	require.Equal(t, want, got, "%+v", query)
	return why
}

// requireWhyAsFromTrees holds what the index gives to what the sessions give when they are built from their records.
func requireWhyAsFromTrees(t *testing.T, store *history.Store) {
	t.Helper()
	got := requireAddsUp(t, store, history.UsageQuery{})
	want := breakdown.NewReport(price.Table{}, 0)
	for _, session := range wholeTree(t, store).Sessions {
		want.AddSession(session, nil)
	}
	require.InDeltaSlice(t, want.Parts[:], got.Parts[:], 1e-7)
	require.Equal(t, describeDearest(want), describeDearest(got.Report))
}

func describeDearest(report *breakdown.Report) (lines []string) {
	for _, turn := range report.Turns() {
		lines = append(lines, fmt.Sprintf("%s %+v %.6f %.6f %d", turn.Agent.ID, turn.Turn, turn.Own.USD, turn.Cost.USD, len(turn.Subagents)))
	}
	for _, output := range report.Outputs() {
		lines = append(lines, fmt.Sprintf("%s %s %d %d %.6f", output.Agent.ID, output.CallID, output.Tokens, output.Reads, output.USD))
	}
	slices.Sort(lines)
	return append(lines, fmt.Sprint(report.Polling.Calls, report.Waiting.Calls, report.Compactions, len(report.LargeMisses())))
}

// requireAnyChoiceAddsUp asks for each session and project, and for periods that begin or end at a call in the middle of a session.
func requireAnyChoiceAddsUp(t *testing.T, store *history.Store) {
	t.Helper()
	requireWhyAsFromTrees(t, store)
	for _, session := range wholeTree(t, store).Sessions {
		requireAddsUp(t, store, history.UsageQuery{Sessions: []string{session.Key()}})
		for _, key := range session.Projects {
			requireAddsUp(t, store, history.UsageQuery{Project: key})
		}
		if ends := endsOfCalls(session); len(ends) > 0 {
			middle := ends[len(ends)/2]
			requireAddsUp(t, store, history.UsageQuery{Since: middle})
			requireAddsUp(t, store, history.UsageQuery{Since: ends[len(ends)/4], Until: middle})
		}
	}
}

func endsOfCalls(session *agenttree.Session) (ends []time.Time) {
	for agent := range session.Agents() {
		for i := range agent.Steps {
			if agent.Steps[i].IsCharged() {
				ends = append(ends, agent.Steps[i].End)
			}
		}
	}
	slices.SortFunc(ends, time.Time.Compare)
	return ends
}

func TestThePartsAddUpToTheUsageOfEveryCapture(t *testing.T) {
	for _, name := range capture.Names(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := laptopWith(t, capture.Home{})
			historytest.Record(t, l.path, capture.Load(t, name).Requests...)
			requireAnyChoiceAddsUp(t, l.Store)
		})
	}
}

func TestThePartsAddUpToTheUsageOfEveryHome(t *testing.T) {
	check := func(t *testing.T, l *laptop) {
		t.Helper()
		l.read()
		requireAnyChoiceAddsUp(t, l.Store)
		historytest.Record(t, l.path, l.Requests...)
		requireAnyChoiceAddsUp(t, l.Store)
	}
	forEachHome(t, check)
	for _, name := range capture.CountedNames() {
		t.Run(name, func(t *testing.T) { check(t, laptopWith(t, capture.LoadCounted(t, name))) })
	}
}

func TestThePartsOfALongSessionAreWholeAsItGrows(t *testing.T) {
	r := newLongRun(t, 70)
	from := 0
	for _, to := range []int{900, 1800, 1810} {
		r.write(from, to)
		from = to
		requireWhyAsFromTrees(t, r.command())
	}
	require.Positive(t, history.Exec(t, r.command(), `SELECT count(*) FROM steps WHERE final`))
	inBlog := requireAddsUp(t, r.command(), history.UsageQuery{Project: "blog"})
	assert.InDelta(t, 800, inBlog.Cost.Calls(), 70)
}

func TestAContextWhoseStartWasMissedIsUnexplained(t *testing.T) {
	l := laptopWith(t, capture.LoadCounted(t, "0.177.4/why-tools-v2"))
	historytest.Record(t, l.path, l.Requests[len(l.Requests)/2:]...)
	why := requireAddsUp(t, l.Store, history.UsageQuery{})
	assert.Zero(t, why.Parts[breakdown.Start])
	assert.Positive(t, why.Parts[breakdown.Unexplained])
	assert.True(t, why.Usage.Total.Cost.Partial)
}

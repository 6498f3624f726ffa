package history_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

func listPrices() (price.Table, int) { return price.Table{}, 0 }

func followed(t *testing.T, f *history.Follower, now time.Time) (sessions []agenttree.Summary) {
	t.Helper()
	require.NoError(t, f.Update(t.Context(), now, func(all []history.Followed) error {
		for _, session := range all {
			sessions = append(sessions, session.Summary())
		}
		return nil
	}))
	return sessions
}

func (f *fixture) record(records ...codextest.Record) {
	historytest.Add(f.recorder, codextest.Requests(records...)...)
}

func TestSessionsAreFollowedWhileTheyRunAndALittleLonger(t *testing.T) {
	f, now := newFixture(t), time.Now()
	session := func(root string, ago time.Duration) codextest.Session {
		return codextest.Session{Root: root, Start: now.Add(-ago), TurnCalls: 2}
	}
	follower := f.Follow(history.FollowOptions{Prices: listPrices})
	statesAt := func(now time.Time) (states []string) {
		for _, s := range followed(t, follower, now) {
			states = append(states, s.Key+" "+s.State)
		}
		return states
	}
	f.record(append(session("before", time.Minute).Calls(0, 2), session("slow", 20*time.Second).Call(0)...)...)
	assert.Equal(t, []string{"slow running"}, statesAt(now))

	f.record(session("quick", 5*time.Second).Calls(0, 2)...)
	assert.Equal(t, []string{"quick completed", "slow running"}, statesAt(now), "also one that began and ended between two looks")

	f.record(session("slow", 20*time.Second).Call(1)...)
	assert.Equal(t, []string{"quick completed", "slow completed"}, statesAt(now))
	assert.Empty(t, statesAt(now.Add(agenttree.RunningWindow+time.Second)))
}

func TestALongSessionIsFollowedAtNewPricesAndUntilNobodyCanBeAsked(t *testing.T) {
	const past = 300
	f, now := newFixture(t), time.Now()
	session, prices, edition := codextest.Session{Root: "root", Start: now.Add(-past * time.Second), TurnCalls: 7}, price.Table{}, 0
	follower := f.Follow(history.FollowOptions{Prices: func() (price.Table, int) { return prices, edition }})
	assert.Empty(t, followed(t, follower, now))
	f.record(session.Calls(0, past)...)
	for n := past; n < past+30; n++ {
		f.record(session.Call(n)...)
		now = now.Add(time.Second)
		require.InDelta(t, float64(n+1)*codextest.CallUSD, followed(t, follower, now)[0].Cost.USD, 1e-6, "a chunk that is packed anew adds nothing")
	}

	own := t.TempDir() + "/prices.yaml"
	require.NoError(t, os.WriteFile(own, []byte("gpt-5.6-sol: {input: 8, output: 40}"), 0o600))
	prices, err := price.Files{Own: own}.Load()
	require.NoError(t, err)
	edition++
	assert.InDelta(t, 2*(past+30)*codextest.CallUSD, followed(t, follower, now)[0].Cost.USD, 1e-6)

	assert.Len(t, followed(t, follower, now.Add(time.Hour)), 1, "a person may be asked")
	assert.Empty(t, followed(t, follower, now.Add(agenttree.WaitsForPerson+time.Minute)))
}

func TestAnOutageMakesPartialTheSessionsThatItCut(t *testing.T) {
	f := newFixture(t)
	down, up := noon.Add(2*time.Second), noon.Add(17*time.Second)
	session := func(root string, start time.Duration, calls int) []codextest.Record {
		all := codextest.Session{Root: root, Start: noon.Add(start), TurnCalls: calls}.Calls(0, calls)
		return slices.DeleteFunc(all, func(r codextest.Record) bool { return r.End.AsTime().After(down) && r.End.AsTime().Before(up) })
	}
	f.record(slices.Concat(session("before", -time.Minute, 3), session("ended in it", 0, 9), session("went on", 0, 20), session("after", time.Minute, 3))...)
	require.NoError(t, f.AddOutage(t.Context(), down, down.Add(time.Second)))
	require.Equal(t, []string{"went on"}, partialKeys(t, f), "a restart is too short for the end of a turn")

	require.NoError(t, f.AddOutage(t.Context(), down, up))
	assert.ElementsMatch(t, []string{"ended in it", "went on"}, partialKeys(t, f))
	usage, err := f.Usage(t.Context(), history.UsageQuery{By: []history.Dimension{history.BySession}}, price.Table{})
	require.NoError(t, err)
	for _, row := range usage.Rows {
		assert.Equal(t, slices.Contains([]string{"ended in it", "went on"}, row.Key[0]), row.Cost.Partial, row.Key)
	}
	assert.True(t, usage.Total.Cost.Partial)
	assert.EqualValues(t, (3+2+20+3)*2000, usage.Total.Tokens.Input)
}

func TestNewsOfALossReachesTreesThatAreAlreadyBuilt(t *testing.T) {
	for name, tell := range map[string]func(*testing.T, *history.Store){
		"an outage": func(t *testing.T, s *history.Store) {
			require.NoError(t, s.AddOutage(t.Context(), noon, noon.Add(time.Hour)))
		},
		"records left out": func(t *testing.T, s *history.Store) { history.MarkLost(t, s, "root") },
	} {
		for length, calls := range map[string]int{"short": 2, "long": 300} {
			t.Run(name+"/"+length, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "history.db")
				historytest.Record(t, path, codextest.Requests(codextest.Session{Root: "root", Start: noon, TurnCalls: calls + 1}.Calls(0, calls)...)...)
				indexer, other := &fixture{Store: historytest.Open(t, path)}, historytest.Open(t, path)
				follower := other.Follow(history.FollowOptions{All: true, Prices: listPrices})
				require.False(t, followed(t, follower, noon)[0].Partial)

				history.IndexAround(t, indexer.Store, func() { tell(t, other) })
				assert.Equal(t, []string{"root"}, partialKeys(t, indexer), "the index")
				assert.True(t, followed(t, follower, noon)[0].Partial, "the follower")
			})
		}
	}
}

func TestAHoleInTheResultsMakesASessionPartial(t *testing.T) {
	f := newFixture(t)
	for _, root := range []string{"alone", "later"} {
		session := codextest.Session{Root: root, Start: noon.Add(time.Duration(len(keys(t, f.Store, history.Filter{}))) * time.Hour), TurnCalls: 9}
		f.record(append(session.Calls(0, 2), session.Calls(4, 6)...)...)
	}
	assert.ElementsMatch(t, []string{"alone", "later"}, partialKeys(t, f))

	shared := codextest.Session{Root: "shared", Start: noon.Add(5 * time.Hour), TurnCalls: 2}
	f.record(codextest.Session{Root: "other", Start: shared.Start.Add(3 * time.Second), TurnCalls: 1}.Call(0)...)
	f.record(append(shared.Calls(0, 2), shared.Calls(4, 6)...)...)
	assert.NotContains(t, partialKeys(t, f), "shared", "the other may have had its numbers")
	require.NoError(t, f.AddOutage(t.Context(), shared.Start.Add(2*time.Second), shared.Start.Add(4*time.Second)))
	assert.Contains(t, partialKeys(t, f), "shared")
}

func partialKeys(t *testing.T, f *fixture) (partial []string) {
	t.Helper()
	sessions, err := f.Sessions(t.Context(), history.Filter{}, price.Table{})
	require.NoError(t, err)
	for _, session := range sessions {
		if session.Partial {
			partial = append(partial, session.Key)
		}
	}
	return partial
}

package guard

import (
	"bufio"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

// readSession returns the ledger of a recorded session, as a guard finds it from one of its threads.
func readSession(t *testing.T, home string, thread lineage.AgentID) *ledger {
	t.Helper()
	begun, isKnown := codexhome.Begun(thread)
	require.True(t, isKnown)
	with := reading{projects: &project.Locator{}, buffer: bufio.NewReaderSize(nil, rollout.BufferBytes), prices: listPrices()}
	found := newCatalog(home, with.projects, begun.Add(72*time.Hour))
	root, hasTranscript := found.rootOf(thread)
	require.True(t, hasTranscript)
	read := newSession(root)
	require.NoError(t, read.readOn(found.filesOf(root), with))
	return read.ledger
}

// These have forks, reviewers, a review, spawns in scripts and failures.
func TestAllowancesAddUpToWhatTreeShowsAndOnlyPromptsBeginThem(t *testing.T) {
	for _, name := range capture.HomeNames(t) {
		namesRootTurns := !strings.HasPrefix(name, "0.120.") && !strings.HasPrefix(name, "0.144.")
		// A guard reads no archived transcript, as that of a thread at work never is.
		if !namesRootTurns || name == "0.177.4/service-kept-v2" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			home := capture.LoadHome(t, name)
			store := historytest.Open(t, t.TempDir()+"/history.db")
			require.NoError(t, store.Transcripts(history.TranscriptOptions{Homes: []string{home.Dir}}).Read(t.Context(), nil))
			tree, err := store.WholeTree(t.Context(), history.TreeOptions{Prices: listPrices().Table()})
			require.NoError(t, err)
			require.NotEmpty(t, tree.Sessions)
			for _, shown := range tree.Sessions {
				var deepest lineage.AgentID
				for agent := range shown.Agents() {
					if agent.OwnCost.Calls() > 0 {
						deepest = lineage.AgentID(agent.ID)
					}
				}
				counted := readSession(t, home.Dir, deepest)
				var total float64
				for _, each := range counted.turns {
					usd := each.own.tally.Work().USD
					total += usd
					assert.True(t, usd == 0 || (each.thread == counted.root && each.Asked), "turn %s has an allowance of its own", each.ID)
				}
				assert.InDelta(t, shown.Cost.USD, total, 1e-9)
			}
		})
	}
}

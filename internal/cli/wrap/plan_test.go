package wrap

import (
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
	"github.com/spawnlink/otelcol-codex/internal/testkit/checkout"
)

// One thread is told 80%, and another then writes the 10% that it was told before.
func TestMaxPlanGoesByTheTrueReading(t *testing.T) {
	store := historytest.Open(t, filepath.Join(t.TempDir(), "history.db"))
	codexHome := filepath.Join(checkout.Root(), "testdata", "cases", "plan-stale", "codex-home")
	prices, err := price.Files{}.Follow(nil, nil)
	require.NoError(t, err)
	b := budget{run: store, threads: &ownThreads{transcripts: store.Transcripts(history.TranscriptOptions{Homes: []string{codexHome}})}, prices: prices}
	now := time.Date(2027, time.January, 2, 12, 2, 0, 0, time.UTC)
	var at80, at81 error
	require.NoError(t, b.follow().Update(t.Context(), now, func(sessions []history.Followed) error {
		at80 = maxPlan(80).check(treeOf(sessions), now)
		at81 = maxPlan(81).check(treeOf(sessions), now)
		return nil
	}))
	require.ErrorContains(t, at80, "the plan is used to 80% of 5 hours")
	assert.NoError(t, at81)
}

func TestSearchesInAFirstAnswerAreNoSignThatThereIsNoPlan(t *testing.T) {
	for kind, want := range map[agenttree.StepKind]error{agenttree.StepTool: nil, agenttree.StepModel: errNoPlan} {
		agent := &agenttree.Agent{Steps: slices.Repeat([]agenttree.Step{{Kind: kind, Unmetered: true}}, blindCalls)}
		tree := &agenttree.Tree{Sessions: []*agenttree.Session{{Tops: []*agenttree.Agent{agent}}}}
		tree.Derive(price.Table{}, time.Time{})
		assert.Equal(t, want, maxPlan(80).check(tree, time.Now()), kind)
	}
}

package wrap

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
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
	var at80, at81 *limit.Verdict
	require.NoError(t, b.follow().Update(t.Context(), now, func(sessions []history.Followed) error {
		at80 = limit.Limits{MaxPlan: 80}.Check(limit.Work{}, treeOf(sessions).Plans(), now)
		at81 = limit.Limits{MaxPlan: 81}.Check(limit.Work{}, treeOf(sessions).Plans(), now)
		return nil
	}))
	require.NotNil(t, at80)
	assert.Contains(t, at80.Reason, "the plan is used to 80% of 5 hours")
	assert.Nil(t, at81)
}

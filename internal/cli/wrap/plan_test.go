package wrap

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/testkit/checkout"
)

// One thread is told 80%, and another then writes the 10% that it was told before.
func TestMaxPlanGoesByTheTrueReading(t *testing.T) {
	home := filepath.Join(checkout.Root(), "testdata", "cases", "plan-stale", "codex-home")
	run, err := history.NewMemory(t.Context(), func(message string) { t.Error(message) })
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, run.Close()) })
	require.NoError(t, run.Transcripts(history.TranscriptOptions{Homes: []string{home}}).Read(t.Context(), nil))
	tree, err := run.WholeTree(t.Context(), history.TreeOptions{})
	require.NoError(t, err)

	readings := new(planWatch).readings(tree)
	now := time.Date(2027, time.January, 2, 12, 2, 0, 0, time.UTC)
	at80 := limit.Limits{MaxPlan: 80}.Check(limit.Work{}, readings, now)
	require.NotNil(t, at80)
	assert.Contains(t, at80.Reason, "the plan is used to 80% of 5 hours")
	assert.Nil(t, limit.Limits{MaxPlan: 81}.Check(limit.Work{}, readings, now))
}

func TestAServiceThatNeverAnswersLeavesTheReadingOverdue(t *testing.T) {
	// The question has just timed out, so that the next one is due.
	timedOut := make(chan rollout.Plans, 1)
	timedOut <- nil
	command := launch.Parse([]string{filepath.Join(t.TempDir(), "codex"), "app-server"})
	watch := newPlanWatch(t.Context(), command, limit.Limits{MaxPlan: 80})
	defer watch.close()
	watch.pending = timedOut
	watch.askedAt = time.Now().Add(-askInterval)
	work := limit.Work{MostAnswers: limit.BlindCalls, Answered: time.Now()}

	_, isAsking := watch.during(new(agenttree.Tree), work)
	assert.False(t, isAsking)
	_, isAsking = watch.during(new(agenttree.Tree), work)
	assert.True(t, isAsking, "a run that goes on asks again")
}

func TestAReadingFromBeforeTheLoginIsNotKnown(t *testing.T) {
	const (
		thread     = "01900000-0000-7000-8000-000000000001"
		transcript = `{"timestamp":"2025-01-01T12:00:00Z","type":"session_meta","payload":{"id":"` + thread + `","source":"exec"}}
{"timestamp":"2025-01-01T12:00:00Z","type":"event_msg","payload":{"type":"task_started","turn_id":"t"}}
{"timestamp":"2025-01-01T12:00:01Z","type":"event_msg","payload":{"type":"token_count",` +
			`"rate_limits":{"limit_id":"codex","primary":{"used_percent":95,"window_minutes":300}}}}
`
	)
	home := t.TempDir()
	folder := filepath.Join(home, "sessions", "2025", "01", "01")
	require.NoError(t, os.MkdirAll(folder, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "rollout-2025-01-01T12-00-00-"+thread+".jsonl"), []byte(transcript), 0o600))
	login := filepath.Join(home, "auth.json")
	require.NoError(t, os.WriteFile(login, nil, 0o600))

	for hour, known := range map[int]int{11: 1, 13: 0} {
		require.NoError(t, os.Chtimes(login, time.Time{}, time.Date(2025, time.January, 1, hour, 0, 0, 0, time.UTC)))
		assert.Len(t, lastWritten(t.Context(), home), known, hour)
	}
}

package history_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

func TestPollFindsChangesInAHomeTooLargeToReadEachTime(t *testing.T) {
	home := t.TempDir()
	store := historytest.Open(t, filepath.Join(t.TempDir(), "history.db"))
	work := func(root string, call int) {
		session := codextest.Session{Root: root, Start: noon, TurnCalls: 1}
		session.Append(t, home, session.Lines(call, call+1))
	}
	work("active", 0)
	work("resumed", 0)
	require.NoError(t, os.Chtimes(filepath.Join(home, "sessions", "rollout-resumed.jsonl"), time.Time{}, time.Now().Add(-time.Hour)))
	reader := store.Transcripts(history.TranscriptOptions{Homes: []string{home}})
	require.NoError(t, reader.Read(t.Context(), nil))
	poll := func(sweeps bool) map[string]int {
		reader.SetDue(sweeps)
		require.NoError(t, reader.Poll(t.Context()))
		sessions, err := store.Sessions(t.Context(), history.Filter{}, price.Table{})
		require.NoError(t, err)
		calls := map[string]int{}
		for _, session := range sessions {
			calls[session.Key] = session.Cost.Calls()
		}
		return calls
	}

	work("active", 1)
	work("resumed", 1)
	work("new", 0)
	assert.Equal(t, map[string]int{"active": 2, "resumed": 1}, poll(false))
	assert.Equal(t, map[string]int{"active": 2, "resumed": 2, "new": 1}, poll(true))

	work("resumed", 2)
	work("new", 1)
	assert.Equal(t, map[string]int{"active": 2, "resumed": 3, "new": 2}, poll(false), "both are now active")
}

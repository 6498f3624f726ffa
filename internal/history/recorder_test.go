package history_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
)

// startBlocked returns a recorder that cannot write until unblock is called.
func startBlocked(t *testing.T) (recorder *history.Recorder, path string, log *observer.ObservedLogs, unblock func()) {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "home")
	require.NoError(t, os.WriteFile(folder, nil, 0o600))
	core, log := observer.New(zap.InfoLevel)
	path = filepath.Join(folder, "history.db")
	recorder, err := history.StartRecorder(t.Context(), path, 0, zap.New(core))
	require.NoError(t, err)
	return recorder, path, log, func() { require.NoError(t, os.Remove(folder)) }
}

func TestPastTheMemoryForWaitingASessionIsKnownToBePartial(t *testing.T) {
	recorder, path, log, unblock := startBlocked(t)
	rerun := reruns(t, streamed)
	whole, cut := rerun(noon, "shop"), rerun(noon, "shop")
	historytest.Add(recorder, whole.Requests...)
	historytest.Add(recorder, cut.Requests[0])
	recorder.SetRoom(1)
	historytest.Add(recorder, cut.Requests[1])
	assert.Equal(t, 1, log.FilterMessageSnippet("left out").Len())

	unblock()
	require.NoError(t, recorder.Close(t.Context()))
	partial := map[string]bool{}
	for _, session := range wholeTree(t, historytest.Open(t, path)).Sessions {
		partial[session.ID] = session.Partial
	}
	assert.Equal(t, map[string]bool{root(whole): false, root(cut): true}, partial)
}

func TestCloseTellsWhatCouldNotBeWritten(t *testing.T) {
	recorder, _, _, _ := startBlocked(t)
	historytest.Add(recorder, reruns(t, streamed)(noon, "shop").Requests...)
	assert.ErrorContains(t, recorder.Close(t.Context()), "2 exports are not in the history")
}

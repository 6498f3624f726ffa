package history_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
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

func TestWhileAnotherProgramLocksTheFileRecordsWaitAndSendersDoNot(t *testing.T) {
	f, run := newFixture(t), reruns(t, streamed)(noon, "shop")
	other, err := openSQL(t, f.path).Conn(t.Context())
	require.NoError(t, err)
	_, err = other.ExecContext(t.Context(), `PRAGMA busy_timeout = 60000; BEGIN IMMEDIATE`)
	require.NoError(t, err)
	historytest.Add(f.recorder, run.Requests...)
	_, err = other.ExecContext(t.Context(), `ROLLBACK`)
	require.NoError(t, errors.Join(err, other.Close()))
	want := edges(treeOf(t, run.Requests...))
	for deadline := time.Now().Add(collectortest.Patience); !maps.Equal(want, edges(wholeTree(t, f.Store))); time.Sleep(collectortest.Poll) {
		require.True(t, time.Now().Before(deadline), "the records were never written")
	}
}

func TestCloseTellsWhatCouldNotBeWritten(t *testing.T) {
	recorder, _, _, _ := startBlocked(t)
	historytest.Add(recorder, reruns(t, streamed)(noon, "shop").Requests...)
	assert.ErrorContains(t, recorder.Close(t.Context()), "2 exports are not in the history")
}

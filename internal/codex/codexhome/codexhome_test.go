package codexhome

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheLastTitleHoldsAndBrokenLinesAreSkipped(t *testing.T) {
	t.Setenv("CODEX_HOME", t.TempDir())
	assert.Empty(t, Titles())
	index := "\ufeff" + `{"id":"a","thread_name":"First","updated_at":"2026-01-31T09:00:00Z"}` + "\r\n" +
		`{"id":"b","thread_name":"Old"}` + "\n" + `{"id":"a","thre` + "\n" + `{"id":"b","thread_name":"New"}`
	require.NoError(t, os.WriteFile(filepath.Join(Dir(), "session_index.jsonl"), []byte(index), 0o600))
	assert.Equal(t, map[string]string{"a": "First", "b": "New"}, Titles())
}

func TestTranscriptsAreFoundLiveOrArchived(t *testing.T) {
	const live, archived = "01a2cdc9-12f3-74c0-9931-cc1e5d013fc2", "01a2cdc9-12f3-74c0-9931-cc1e5d013fc3"
	livePath := "sessions/2026/01/31/rollout-2026-01-31T09-00-00-" + live + ".jsonl"
	archivedPath := "archived_sessions/rollout-2026-01-30T09-00-00-" + archived + ".jsonl.zst"
	t.Setenv("CODEX_HOME", t.TempDir())
	assert.Empty(t, Transcripts())
	require.NoError(t, os.CopyFS(Dir(), fstest.MapFS{livePath: {}, archivedPath: {}, "sessions/notes.jsonl": {}}))
	assert.Equal(t, map[string]string{live: filepath.Join(Dir(), livePath), archived: filepath.Join(Dir(), archivedPath)}, Transcripts())
}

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
	assert.Empty(t, Titles([]string{Dir()}))
	index := "\ufeff" + `{"id":"a","thread_name":"First","updated_at":"2026-01-31T09:00:00Z"}` + "\r\n" +
		`{"id":"b","thread_name":"Old"}` + "\n" + `{"id":"a","thre` + "\n" + `{"id":"b","thread_name":"New"}`
	require.NoError(t, os.WriteFile(filepath.Join(Dir(), "session_index.jsonl"), []byte(index), 0o600))
	assert.Equal(t, map[string]string{"a": "First", "b": "New"}, Titles([]string{Dir()}))
}

func TestTranscriptsAreFoundLiveOrArchived(t *testing.T) {
	const live, archived = "01a2cdc9-12f3-74c0-9931-cc1e5d013fc2", "01a2cdc9-12f3-74c0-9931-cc1e5d013fc3"
	livePath := "sessions/2026/01/31/rollout-2026-01-31T09-00-00-" + live + ".jsonl"
	archivedPath := "archived_sessions/rollout-2026-01-30T09-00-00-" + archived + ".jsonl.zst"
	revertedPath := "sessions/2026/01/31/rollout-2026-01-31T09-05-00-" + live + "_" + archived + " (1).jsonl"
	home := t.TempDir()
	assert.False(t, HasTranscripts(home))
	require.NoError(t, os.CopyFS(home, fstest.MapFS{livePath: {}, archivedPath: {}, revertedPath: {}, "sessions/notes.txt": {}, "sessions/._rollout.jsonl": {}}))
	assert.True(t, HasTranscripts(home))
	found, faults := Transcripts(home)
	require.Empty(t, faults)
	var threads []string
	for _, file := range found {
		threads = append(threads, string(file.Thread()))
	}
	assert.Equal(t, []string{archived, live, live}, threads)
	assert.Equal(t, Transcript(filepath.Join(home, archivedPath)), found[0])
}

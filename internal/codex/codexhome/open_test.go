package codexhome

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// It is on Windows that an open file can stand in the way.
func TestCodexCanArchiveAndDeleteATranscriptThatIsBeingRead(t *testing.T) {
	for name, open := range map[string]func(string) (*os.File, error){"Open": Open, "OpenNamed": OpenNamed} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "rollout.jsonl")
			archived := filepath.Join(t.TempDir(), "rollout.jsonl")
			require.NoError(t, os.WriteFile(path, []byte("{}\n"), 0o600))
			file, err := open(path)
			require.NoError(t, err)

			assert.NoError(t, os.Rename(path, archived))
			assert.NoError(t, os.Remove(archived))

			text, err := io.ReadAll(file)
			require.NoError(t, err)
			assert.Equal(t, "{}\n", string(text))
			require.NoError(t, file.Close())
			_, err = open(path)
			assert.ErrorIs(t, err, fs.ErrNotExist)
		})
	}
}

package codexhome

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestAThreadHasExitedOnceItsLockIsFree(t *testing.T) {
	t.Setenv(TranscriptsVariable, "")
	homes := []string{t.TempDir(), t.TempDir()}
	path := filepath.Join(homes[1], locksFolder, "thread.lock")
	var watching Writers
	assert.False(t, watching.Exited(homes, "thread"), "an old Codex has no lock")

	require.NoError(t, os.Mkdir(filepath.Dir(path), 0o700))
	lock, err := os.Create(path)
	require.NoError(t, err)
	require.NoError(t, unix.Flock(int(lock.Fd()), unix.LOCK_EX))
	assert.False(t, watching.Exited(homes, "thread"))

	require.NoError(t, lock.Close())
	assert.True(t, watching.Exited(homes, "thread"))
	assert.Equal(t, seesAllLocks(path), new(Writers).Exited(homes, "thread"), "in a container, a lock that was never seen may be held")

	require.NoError(t, os.Remove(path))
	assert.True(t, watching.Exited(homes, "thread"), "the next Codex clears the file away")
	assert.False(t, new(Writers).Exited(homes, "thread"))
}

package history

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// asOnWindows returns a history that stays open and listens for requests to close it.
// Tests that call it must not be parallel.
func asOnWindows(t *testing.T) *Store {
	t.Helper()
	before := openFilesStay
	openFilesStay = true
	holder := New(filepath.Join(t.TempDir(), "history.db"), func(warning string) { t.Error(warning) })
	t.Cleanup(func() {
		assert.NoError(t, holder.Close())
		openFilesStay = before
	})
	require.NoError(t, holder.write(t.Context(), addOutage))
	return holder
}

func addOutage(t *transaction) {
	t.exec(`INSERT INTO outage SELECT count(*) + 1, 0 FROM outage`)
}

func countOutages(t *testing.T, s *Store) (count int64) {
	t.Helper()
	require.NoError(t, s.read(t.Context(), func(t *transaction) { count = t.number(`SELECT count(*) FROM outage`) }))
	return count
}

func TestADamagedFileIsSetAsideWhileAnotherStoreHasItOpen(t *testing.T) {
	holder := asOnWindows(t)
	var warnings []string
	finder := New(holder.path, func(warning string) { warnings = append(warnings, warning) })
	t.Cleanup(func() { assert.NoError(t, finder.Close()) })

	require.NoError(t, finder.use(t.Context(), func(*database) error {
		if len(warnings) == 0 {
			return errDamaged
		}
		return nil
	}))

	assert.Len(t, warnings, 1)
	assert.NoFileExists(t, requestToClose(holder.path))
	assert.Zero(t, countOutages(t, holder), "it has moved to the new file")
	require.NoError(t, holder.write(t.Context(), addOutage))
	assert.EqualValues(t, 1, countOutages(t, finder))
}

func TestWorkThatARequestToCloseCutsOffIsDoneAgain(t *testing.T) {
	holder := asOnWindows(t)
	first := holder.open

	require.NoError(t, holder.use(t.Context(), func(d *database) error {
		if d == first {
			// Nobody withdraws it, as when the process that asked is killed.
			require.NoError(t, os.WriteFile(requestToClose(holder.path), nil, 0o600))
			isClosed := func() bool { return d.pool.PingContext(t.Context()) != nil }
			require.Eventually(t, isClosed, time.Minute, 10*time.Millisecond)
		}
		return d.write(t.Context(), addOutage)
	}))

	assert.EqualValues(t, 2, countOutages(t, holder))
	assert.NoFileExists(t, requestToClose(holder.path))
}

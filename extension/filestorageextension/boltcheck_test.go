package filestorageextension

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"
)

func TestAFileThatGrowsWhileAnotherProcessHoldsItIsNotDamaged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "queue")
	synctest.Test(t, func(t *testing.T) {
		held, err := bbolt.Open(path, 0o600, nil)
		require.NoError(t, err)
		verdict := make(chan error)
		go func() { verdict <- findDamage(path, time.Minute) }()
		synctest.Wait() // It now waits for the lock.

		require.NoError(t, held.Update(func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucket([]byte("default"))
			require.NoError(t, err)
			return bucket.Put([]byte("item"), make([]byte, 1<<20))
		}))
		require.NoError(t, held.Close())
		assert.NoError(t, <-verdict)
	})
}

package filestorageextension

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

func logOf(client storage.Client) *loggedClient {
	return client.(ownersClient).walkingClient.(*sourceClient).walkingClient.(*loggedClient)
}

func entriesOf(t *testing.T, client storage.Client) map[string]string {
	t.Helper()
	entries := map[string]string{}
	require.NoError(t, client.(storage.Walker).Walk(t.Context(), func(key string, value []byte) ([]*storage.Operation, error) {
		entries[key] = string(value)
		return nil, nil
	}))
	return entries
}

// kill returns a folder with the files as they would be if the process died now.
func kill(t *testing.T, client storage.Client) (dir string) {
	t.Helper()
	c := logOf(client)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.checkpoint != nil {
		<-c.checkpoint.done // Files that change cannot be copied at one moment.
	}
	dir = t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Dir(c.path))))
	return dir
}

// entriesIn returns what a start finds in a folder.
func entriesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	restarted := open(t, dir)
	defer func() { require.NoError(t, restarted.Close(t.Context())) }()
	return entriesOf(t, restarted)
}

func afterKill(t *testing.T, client storage.Client) map[string]string {
	t.Helper()
	return entriesIn(t, kill(t, client))
}

func TestAKillLosesNoBatch(t *testing.T) {
	random, state := rand.New(rand.NewPCG(5, 6)), map[string]string{}
	client := open(t, t.TempDir(), func(c *filestorage.Config) { c.FSync = true })
	logOf(client).checkpointBytes = 500
	for step := range 120 {
		var ops []*storage.Operation
		want := map[*storage.Operation]string{}
		for range 1 + random.IntN(6) {
			switch key := fmt.Sprint(random.IntN(12)); random.IntN(3) {
			case 0:
				ops = append(ops, storage.DeleteOperation(key))
				delete(state, key)
			case 1:
				state[key] = fmt.Sprint("of step ", step)
				ops = append(ops, storage.SetOperation(key, []byte(state[key])))
			default:
				ops = append(ops, storage.GetOperation(key))
				want[ops[len(ops)-1]] = state[key]
			}
		}
		require.NoError(t, client.Batch(t.Context(), ops...))
		for read, value := range want {
			require.Equal(t, value, string(read.Value), "step %d", step)
		}
		require.Equal(t, state, entriesOf(t, client), "step %d", step)
		require.Equal(t, state, afterKill(t, client), "step %d", step)
	}
	require.NoError(t, client.Close(t.Context()))
}

func TestDeletionsMakeRoomInAFullDatabase(t *testing.T) {
	client, stored := open(t, t.TempDir(), func(c *filestorage.Config) { c.MaxSize = 256 << 10 }), 0
	for ; client.Set(t.Context(), fmt.Sprint(stored), make([]byte, 1000)) == nil; stored++ {
		require.Less(t, stored, 400)
	}
	assert.Len(t, entriesOf(t, client), stored)
	for n := range stored {
		_ = client.Delete(t.Context(), fmt.Sprint(n)) // The first few may need a page more than they free.
	}
	for n := range stored {
		require.NoError(t, client.Delete(t.Context(), fmt.Sprint(n)))
	}
	require.NoError(t, client.Set(t.Context(), "later", []byte("1")))
	assert.Equal(t, map[string]string{"later": "1"}, afterKill(t, client))
	require.NoError(t, client.Close(t.Context()))
}

func TestASyncThatHangsHoldsUpOneWriteAndLosesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, resume := open(t, t.TempDir(), func(c *filestorage.Config) { c.FSync = true }), make(chan struct{})
		logOf(client).syncer.syncData = func(*os.File) error { <-resume; return nil }
		require.NoError(t, client.Delete(t.Context(), "the first write, which makes the log"))
		began := time.Now()
		for n := range 40 {
			require.NoError(t, client.Set(t.Context(), fmt.Sprint(n), nil))
		}
		assert.Equal(t, syncPatience, time.Since(began))
		assert.Len(t, afterKill(t, client), 40)
		close(resume)
		require.NoError(t, client.Close(t.Context()))
	})
}

func TestWhatIsDeletedSoonLeavesTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		client := open(t, dir)
		require.NoError(t, client.Set(t.Context(), "version", []byte("upgraded")))
		require.NoError(t, client.Set(t.Context(), "turn", []byte("CANARY")))
		require.NoError(t, client.Delete(t.Context(), "turn"))
		time.Sleep(maxLogAge + time.Second)
		log, err := os.ReadFile(filepath.Join(dir, ownersFile+logSuffix))
		require.NoError(t, err)
		assert.False(t, bytes.Contains(log, []byte("CANARY")))
		assert.NoFileExists(t, filepath.Join(dir, ownersFile+oldLogSuffix))
		require.NoError(t, client.Close(t.Context()))
	})
}

func TestTheFirstWriteNeedsNoLog(t *testing.T) {
	client := open(t, t.TempDir())
	require.NoError(t, client.Set(t.Context(), "version", []byte("4")))
	dir := kill(t, client)
	require.NoError(t, removeLog(filepath.Join(dir, ownersFile+logSuffix)))
	assert.Equal(t, map[string]string{"version": "4"}, entriesIn(t, dir))
	require.NoError(t, client.Close(t.Context()))
}

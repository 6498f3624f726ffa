package local

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

var published = launch.Receiver{HTTP: "http://127.0.0.1:1", GRPC: "http://127.0.0.1:2"}

func claim(t *testing.T, home Home) *owner {
	t.Helper()
	o, err := home.claim()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, o.release()) })
	return o
}

func assertRunningAt(t *testing.T, home Home, want launch.Receiver) {
	t.Helper()
	receiver, running := home.Running()
	assert.True(t, running)
	assert.Equal(t, want, receiver)
}

func TestAFolderHasOneOwnerAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home := newHome(t)
		_, running := home.Running()
		assert.False(t, running)
		assert.NoDirExists(t, string(home), "a look creates nothing")

		first := claim(t, home)
		_, err := home.claim()
		require.ErrorContains(t, err, "already running at an address that it has yet to tell")
		first.publish(published)
		assertRunningAt(t, home, published)
		_, err = home.claim()
		require.ErrorContains(t, err, "already running at "+published.HTTP)

		require.NoError(t, first.release())
		_, running = home.Running()
		assert.False(t, running)
		claim(t, home)
		assertRunningAt(t, home, launch.Receiver{})
	})
}

func TestAClaimOutlastsABriefLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home := newHome(t)
		brief := claim(t, home)
		time.AfterFunc(claimPatience/2, func() { assert.NoError(t, brief.release()) })
		claim(t, home).publish(published)
		assertRunningAt(t, home, published)
	})
}

func TestAFolderThatCannotBeMadeNamesTheVariable(t *testing.T) {
	home := newHome(t)
	require.NoError(t, os.WriteFile(string(home), nil, 0o600))
	_, err := home.claim()
	assert.ErrorContains(t, err, HomeVariable+" moves it")
}

func TestADeletedFolderIsClaimedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home := newHome(t)
		o := claim(t, home)
		o.publish(published)
		go o.keep(t.Context())
		require.NoError(t, os.RemoveAll(string(home)))
		time.Sleep(keepInterval)
		synctest.Wait()
		assertRunningAt(t, home, published)
	})
}

func TestTheLogIsEmptiedOnlyPastItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home := newHome(t)
		o := claim(t, home)
		go o.keep(t.Context())
		for size, want := range map[int]int64{maxLogBytes: maxLogBytes, maxLogBytes + 1: 0} {
			require.NoError(t, os.WriteFile(home.Log(), make([]byte, size), 0o600))
			time.Sleep(keepInterval)
			synctest.Wait()
			info, err := os.Stat(home.Log())
			require.NoError(t, err)
			assert.Equal(t, want, info.Size())
		}
	})
}

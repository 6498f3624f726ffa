package journal

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

func TestUnstoredWorkIsRepeatableUntilARequestAddsToIt(t *testing.T) {
	onADisk(t, func(t *testing.T, disk *codextest.Disk, options Options) {
		j := open(t, disk, options)
		for range 2 {
			j.Put("of a request", nil)
			j.Commit(t.Context())
			assert.False(t, j.Repeatable(), "storage works")

			disk.SetFull(true)
			j.Put("of a timer", nil)
			j.Flush(t.Context())
			assert.True(t, j.Repeatable())

			j.Put("of a request", nil)
			j.Commit(t.Context())
			assert.False(t, j.Repeatable())

			disk.SetFull(false)
			time.Sleep(pause)
		}
	})
}

func TestOnlyAStateThatCannotBeUpdatedIsDiscarded(t *testing.T) {
	for staysFull, want := range map[bool]map[string]string{true: {}, false: {"work": "done"}} {
		onADisk(t, func(t *testing.T, disk *codextest.Disk, options Options) {
			j := open(t, disk, options)
			j.Put("work", []byte("open"))
			j.Commit(t.Context())
			disk.SetFull(true)
			j.Put("work", []byte("done"))
			j.Commit(t.Context())

			disk.SetFull(staysFull)
			j.DiscardIfStale(t.Context())
			disk.SetFull(false)
			require.NoError(t, j.Close(t.Context()))
			assert.Equal(t, want, afterCrash(t, disk, options))
		})
	}
}

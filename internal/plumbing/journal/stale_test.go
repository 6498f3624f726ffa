package journal

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/xextension/storage"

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
			time.Sleep(retryPause)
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

// busyClient refuses every batch until a time, as our file_storage does while a queue has items in memory alone.
type busyClient struct {
	*codextest.Disk
	until time.Time
	lost  bool
}

func (c *busyClient) Batch(ctx context.Context, ops ...*storage.Operation) error {
	if time.Now().Before(c.until) {
		return storage.ErrStorageFull
	}
	return c.Disk.Batch(ctx, ops...)
}

func (c *busyClient) NoteLoss() error {
	c.lost = true
	return nil
}

func (c *busyClient) FollowsLoss() bool { return c.lost }

func TestADiscardWaitsForLaterComponentsAndCountsAsALoss(t *testing.T) {
	onADisk(t, func(t *testing.T, disk *codextest.Disk, options Options) {
		j := open(t, disk, options)
		j.Put("work", []byte("open"))
		j.Commit(t.Context())
		j.client = &busyClient{Disk: disk, until: time.Now().Add(time.Second)}
		disk.SetFull(true)
		j.Put("work", []byte("done"))
		j.Commit(t.Context())
		require.False(t, j.FollowsLoss())

		j.DiscardIfStale(t.Context())
		assert.True(t, j.FollowsLoss())
		assert.Empty(t, afterCrash(t, disk, options))
	})
}

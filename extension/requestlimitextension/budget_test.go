package requestlimitextension

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLargeRequestsWaitTheirTurnAndStarveNoOrdinaryOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := newBudget(256<<20), time.Now()
		first, err := b.admit(t.Context(), 1<<30, 1)
		require.NoError(t, err, "one that is larger than the budget passes alone")
		var waiting sync.WaitGroup
		for range maxWaiting {
			waiting.Go(func() {
				room, err := b.admit(t.Context(), 60<<20, 1)
				if assert.NoError(t, err) {
					room.release()
				}
			})
		}
		synctest.Wait()
		_, err = b.admit(t.Context(), 1000, 500_000)
		require.ErrorIs(t, err, errBusy, "the queue is full")
		_, err = b.admit(t.Context(), 500_000, 15_000)
		require.NoError(t, err)
		assert.Zero(t, time.Since(began))
		first.release()
		waiting.Wait()

		_, err = b.admit(t.Context(), 1<<30, 1)
		require.NoError(t, err)
		_, err = b.admit(t.Context(), 60<<20, 1)
		require.ErrorIs(t, err, errBusy)
		assert.Equal(t, maxWait, time.Since(began))
	})
}

package requestlimitextension

import (
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	mib        = 1 << 20
	testBudget = 128 * mib

	instant = 0
	forever = 24 * time.Hour
)

// upload claims room as readBody does. chunkTime says how long the sender takes over the chunk at an offset.
func upload(t *testing.T, b *budget, size int64, chunkTime func(offset int64) time.Duration) error {
	t.Helper()
	room := b.open()
	defer room.release()
	room.sender.declaredBytes = size
	cut := make(chan struct{})
	for offset := int64(0); offset < size; offset += chunkBytes {
		room.awaitSender(func() { close(cut) })
		// Go's race detector can crash if several goroutines of a bubble select on timers that are already due.
		if takes := chunkTime(offset); takes != instant {
			select {
			case <-cut:
			case <-time.After(takes):
			}
		}
		if err := room.senderAnswered(); err != nil {
			return err
		}
		if err := room.growTo(t.Context(), offset+chunkBytes); err != nil {
			return err
		}
		assertInvariants(t, b)
	}
	return nil
}

func assertInvariants(t *testing.T, b *budget) {
	t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	var held int64
	for place := b.claims.Front(); place != nil; place = place.Next() {
		if c := place.Value.(*claim); c != b.overdraft {
			held += c.bytes
		}
	}
	assert.Equal(t, b.size, held+b.free)
	assert.GreaterOrEqual(t, b.free, int64(0))
	assert.False(t, b.waiting > 0 && b.overdraft == nil, "a claim waits while the overdraft is free")
}

func steady(each time.Duration) func(int64) time.Duration {
	return func(int64) time.Duration { return each }
}

// slowingAt sends that many bytes at once, and then takes its time over each chunk.
func slowingAt(bytes int64, each time.Duration) func(int64) time.Duration {
	return func(offset int64) time.Duration {
		if offset < bytes {
			return instant
		}
		return each
	}
}

// inBubble gives a test a budget and a fake clock, and checks that all memory comes back.
func inBubble(t *testing.T, test func(t *testing.T, b *budget, others *sync.WaitGroup)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(testBudget)
		var others sync.WaitGroup
		test(t, b, &others)
		others.Wait()
		assert.Zero(t, b.claims.Len())
		assert.Equal(t, b.size, b.free)
		assert.Nil(t, b.overdraft)
	})
}

func TestSlowSendersKeepNoExportOut(t *testing.T) {
	// A slow sender that has the overdraft is found out within this time.
	const round = maxSilence + patrolInterval
	for name, test := range map[string]struct {
		senders      int
		sent, export int64
		chunkTime    time.Duration
		longestWait  time.Duration
	}{
		"one stalls at 40 MiB":            {senders: 1, sent: 40 * mib, chunkTime: forever, export: 9 * mib},
		"33 stall at 2 MiB":               {senders: 33, sent: 2 * mib, chunkTime: forever, export: 2 * mib},
		"one stalls at 255 MiB":           {senders: 1, sent: 255 * mib, chunkTime: forever, export: 64 * mib},
		"one stalls, and another is huge": {senders: 1, sent: 255 * mib, chunkTime: forever, export: 256 * mib, longestWait: round},
		"100 stall at 40 MiB":             {senders: 100, sent: 40 * mib, chunkTime: forever, export: 9 * mib, longestWait: round},
		"600 stall at 512 KiB":            {senders: 600, sent: mib / 2, chunkTime: forever, export: 9 * mib, longestWait: round},
		"10 drip after 100 MiB":           {senders: 10, sent: 100 * mib, chunkTime: time.Second, export: 200 * mib, longestWait: 2 * round},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, b *budget, others *sync.WaitGroup) {
				for range test.senders {
					others.Go(func() { _ = upload(t, b, 256*mib, slowingAt(test.sent, test.chunkTime)) })
				}
				synctest.Wait()
				began := time.Now()
				require.NoError(t, upload(t, b, test.export, steady(instant)))
				assert.LessOrEqual(t, time.Since(began), test.longestWait)
			})
		})
	}
}

func TestUploadsOfManyTimesTheBudgetAllPass(t *testing.T) {
	inBubble(t, func(t *testing.T, b *budget, others *sync.WaitGroup) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 32 {
			size := 1 + random.Int64N(256*mib)
			others.Go(func() { assert.NoError(t, upload(t, b, size, steady(100*time.Microsecond))) })
		}
	})
}

func TestSteadyUploadsThatTogetherExceedTheBudgetAllPass(t *testing.T) {
	inBubble(t, func(t *testing.T, b *budget, others *sync.WaitGroup) {
		const steadyPace = time.Second * chunkBytes / (3 * mib) // 3 MiB a second
		for range 8 {
			others.Go(func() { assert.NoError(t, upload(t, b, 20*mib, steady(steadyPace))) })
		}
	})
}

func TestASlowSenderIsLeftAloneWhileItsMemoryIsNotNeeded(t *testing.T) {
	inBubble(t, func(t *testing.T, b *budget, _ *sync.WaitGroup) {
		require.NoError(t, upload(t, b, 256*mib, steady(10*time.Second)))
		began := time.Now()
		require.ErrorIs(t, upload(t, b, mib, steady(forever)), errStalled)
		assert.InDelta(t, maxChunkTime, time.Since(began), float64(patrolInterval))
	})
}

func TestAnExportOverAPoorLinkOutlastsStalledUploads(t *testing.T) {
	inBubble(t, func(t *testing.T, b *budget, others *sync.WaitGroup) {
		others.Go(func() { assert.NoError(t, upload(t, b, 2*mib, steady(time.Second))) })
		for range 100 {
			others.Go(func() { assert.Error(t, upload(t, b, mib, slowingAt(chunkBytes, forever))) })
		}
		for range 3 {
			others.Go(func() { assert.Error(t, upload(t, b, 256*mib, slowingAt(200*mib, forever))) })
			synctest.Wait()
		}
	})
}

func TestTheNumberOfSlowSendersIsBounded(t *testing.T) {
	inBubble(t, func(t *testing.T, b *budget, others *sync.WaitGroup) {
		for range 1000 {
			others.Go(func() { assert.ErrorIs(t, upload(t, b, mib, steady(forever)), errStalled) })
		}
		time.Sleep(2 * maxSilence)
		synctest.Wait()
		b.mu.Lock()
		defer b.mu.Unlock()
		assert.Equal(t, testBudget/chunkBytes, b.claims.Len())
	})
}

func TestAStopWaitsForASteadySenderAndForNoSlowOne(t *testing.T) {
	inBubble(t, func(t *testing.T, b *budget, others *sync.WaitGroup) {
		b.setStopping(true)
		began := time.Now()
		// This one is on a poor link, and still ends within the time that Codex waits.
		others.Go(func() { assert.NoError(t, upload(t, b, 2*mib, steady(time.Second))) })
		require.ErrorIs(t, upload(t, b, mib, steady(forever)), errStalled)
		assert.LessOrEqual(t, time.Since(began), maxSilence+patrolInterval)
	})
}

func TestALargeClaimWaitsForALimitedTimeAndHoldsUpNoSmallOne(t *testing.T) {
	inBubble(t, func(t *testing.T, b *budget, others *sync.WaitGroup) {
		first := b.open()
		defer first.release()
		require.NoError(t, first.growTo(t.Context(), 8*testBudget))
		began := time.Now()
		others.Go(func() {
			second := b.open()
			defer second.release()
			err := second.growTo(t.Context(), testBudget)
			assert.Equal(t, maxWait, time.Since(began))
			assert.ErrorIs(t, err, errBusy)
		})
		synctest.Wait()
		small := b.open()
		defer small.release()
		require.NoError(t, small.growTo(t.Context(), 16*mib))
		assert.Zero(t, time.Since(began))
		others.Wait()
	})
}

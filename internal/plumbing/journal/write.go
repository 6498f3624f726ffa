package journal

import (
	"context"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// write is one transaction. It has a goroutine of its own, because storage
// extensions do not heed a context.
type write struct {
	began time.Time
	done  chan struct{}
}

// startWrite begins to store every pending change. It does nothing while a write is under way,
// or during the pause after a failure. The caller holds mu.
func (j *Journal) startWrite(ctx context.Context) (started bool) {
	if j.writing != nil || j.pending.isEmpty() {
		return false
	}
	if time.Now().Before(j.retryAt) {
		return false
	}
	changes := j.pending.all()
	j.writing = &write{began: time.Now(), done: make(chan struct{})}
	go j.runWrite(ctx, changes, j.pending.lastSerial)
	return true
}

// runWrite stores changes, and then starts the write of those that were staged meanwhile.
func (j *Journal) runWrite(ctx context.Context, changes []change, lastSerial uint64) {
	// The changes are other requests' too, so the end of one request must not cancel the write.
	lasting := context.WithoutCancel(ctx)
	stored := changes
	err := j.client.Batch(lasting, operations(changes)...)
	if err != nil {
		stored = j.storeCleanups(lasting, changes)
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending.dropStored(stored)
	close(j.writing.done)
	j.writing = nil
	if err != nil {
		j.noteFailure(err)
	} else {
		j.storedSerial = lastSerial
		j.noteSuccess()
	}
	j.startWrite(ctx)
}

// storeCleanups tries the cleanups alone, which a full disk may still take, and returns those that it has stored.
// It overwrites changes.
func (j *Journal) storeCleanups(ctx context.Context, changes []change) []change {
	cleanups := slices.DeleteFunc(changes, func(c change) bool { return !c.isCleanup })
	if len(cleanups) == 0 {
		return nil
	}
	if err := j.client.Batch(ctx, operations(cleanups)...); err != nil {
		return nil
	}
	return cleanups
}

// operations sorts changes by key, and returns them as storage takes them.
func operations(changes []change) []*storage.Operation {
	slices.SortFunc(changes, func(a, b change) int { return strings.Compare(a.key, b.key) })
	ops := make([]*storage.Operation, len(changes))
	for i, c := range changes {
		if c.isDeletion() {
			ops[i] = storage.DeleteOperation(c.key)
		} else {
			ops[i] = storage.SetOperation(c.key, c.stored)
		}
	}
	return ops
}

// awaitStored reports whether every edit that was staged before the call has been stored within patience.
// That takes two writes at most: the one under way, which may lack some of the edits, and the next.
func (j *Journal) awaitStored(ctx context.Context, patience time.Duration) bool {
	calledAt := time.Now()
	for range 2 {
		j.mu.Lock()
		startedHere := j.startWrite(ctx)
		current := j.writing
		j.mu.Unlock()
		if current == nil {
			break
		}
		// A write that is overdue for one caller is overdue for all.
		waited := max(time.Since(calledAt), time.Since(current.began))
		select {
		case <-current.done:
		case <-time.After(patience - waited):
			j.failIfHung(current)
			return false
		case <-ctx.Done():
			return false
		}
		if startedHere {
			break
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return !j.isFailing
}

func (j *Journal) isWriting() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.writing != nil
}

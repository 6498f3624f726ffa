package filestorageextension

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
)

const (
	// maxWaitingBytes of a queue's items may wait in memory for a failing disk. Further ones are refused.
	maxWaitingBytes = 64 << 20
	// queueRetryPause is how long a queue leaves a failing disk alone.
	queueRetryPause = time.Second
)

// queueFile is the database of a sending queue, with the changes that a failing disk has not taken yet.
//
// Invariants:
//   - The queue's content is the database with waiting laid over it.
//   - The index is stored only together with all that waits, so it never drops an item that is still in the file.
//   - While failure is set, retryTimer runs, and a write does not try the disk.
type queueFile struct {
	database walkingClient
	handover *handover
	logger   *zap.Logger
	// isBehind is set while items wait. It can be read while a write holds mu.
	isBehind atomic.Bool

	mu sync.Mutex
	// waitingIndex is the index that is to be stored. It is nil once it is stored.
	waitingIndex []byte
	waiting      changes
	// lastStored is the changes that the database took last. A queue that keeps up reads only those,
	// and a read from the database would cost two syncs.
	lastStored changes
	// failure is why the latest try to store failed, or nil.
	failure    error
	retryTimer *time.Timer
	closed     bool
}

func newQueueFile(database walkingClient, h *handover, logger *zap.Logger) *queueFile {
	f := &queueFile{database: database, handover: h, logger: logger, waiting: changes{}}
	h.join(f)
	return f
}

func (*queueFile) stage() stage { return queueStage }

func (f *queueFile) catchUp(ctx context.Context) error {
	if !f.isBehind.Load() {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.store(ctx)
	return f.failure
}

func (f *queueFile) read(ctx context.Context, key string) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if value, isWaiting := f.waiting[key]; isWaiting {
		return value, nil
	}
	if value, isAtHand := f.lastStored[key]; isAtHand {
		return value, nil
	}
	value, err := plainClient{f.database}.Get(ctx, key)
	if err == nil {
		return value, nil
	}
	if value, found := f.readByWalking(ctx, key); found {
		return value, nil
	}
	return nil, err
}

var errFound = errors.New("found")

// readByWalking is a slow read that needs no room on the disk. The stock client commits even a read,
// which a disk can refuse, but a walk that ends in an error commits nothing.
func (f *queueFile) readByWalking(ctx context.Context, wanted string) (value []byte, found bool) {
	err := f.database.Walk(ctx, func(key string, stored []byte) ([]*storage.Operation, error) {
		if key != wanted {
			return nil, nil
		}
		value = bytes.Clone(stored)
		return nil, errFound
	})
	return value, errors.Is(err, errFound)
}

// write stores changes, or keeps them until the disk takes them. It returns an error for new items that it cannot keep.
func (f *queueFile) write(ctx context.Context, index queueIndex, writes changes) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.waitingIndex = index.marshal()
	f.addWaiting(writes)
	if f.failure == nil {
		f.store(ctx)
	}

	var refusal error
	hasUnstoredItems := f.failure != nil && writes.valueBytes() > 0
	if hasUnstoredItems && !f.mayKeepWaiting() {
		f.dropWaitingItems(writes)
		refusal = f.failure
	}
	f.isBehind.Store(f.waiting.valueBytes() > 0)
	return refusal
}

// addWaiting forgets an item that is deleted before it was ever stored. The caller holds mu.
func (f *queueFile) addWaiting(writes changes) {
	for key, value := range writes {
		deletesWaitingItem := value == nil && f.waiting[key] != nil
		if deletesWaitingItem {
			delete(f.waiting, key)
		} else {
			f.waiting[key] = value
		}
	}
}

// dropWaitingItems takes back the items that writes has added, and keeps its deletions. The caller holds mu.
func (f *queueFile) dropWaitingItems(writes changes) {
	maps.DeleteFunc(f.waiting, func(key string, _ []byte) bool { return writes[key] != nil })
}

// mayKeepWaiting reports whether items may stay in memory. They may only where the handover can keep their source from
// deleting them. With no such source, a refusal is what makes the sender keep its copy. The caller holds mu.
func (f *queueFile) mayKeepWaiting() bool {
	return f.handover.hasStageBefore(queueStage) && f.waiting.valueBytes() <= maxWaitingBytes
}

// store writes all that waits, and sets or clears failure. The caller holds mu.
func (f *queueFile) store(ctx context.Context) {
	if f.waitingIndex == nil || f.closed {
		return
	}
	// The changes are other requests' too, so the end of one request must not cancel them.
	ctx = context.WithoutCancel(ctx)
	ops := append(f.waiting.operations(), storage.SetOperation(indexKey, f.waitingIndex))
	if err := f.database.Batch(ctx, ops...); err != nil {
		f.noteFailure(ctx, err)
		return
	}
	if f.failure != nil {
		f.logger.Info("A sending queue can be stored again.")
	}
	f.lastStored = f.waiting
	f.waiting = changes{}
	f.waitingIndex = nil
	f.failure = nil
	f.isBehind.Store(false)
}

// noteFailure frees what room it can, and sets the time of the next try. The caller holds mu.
func (f *queueFile) noteFailure(ctx context.Context, err error) {
	if f.failure == nil {
		f.logger.Warn("A sending queue cannot be stored. It keeps what it has stored, and tries again.", zap.Error(err))
	}
	f.failure = err
	f.makeRoom(ctx)
	if f.retryTimer != nil {
		f.retryTimer.Stop()
	}
	f.retryTimer = time.AfterFunc(queueRetryPause, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.store(ctx)
	})
}

// makeRoom tries the deletions alone, which a full disk may still take. The caller holds mu.
func (f *queueFile) makeRoom(ctx context.Context) {
	deletions := f.waiting.deletions()
	if len(deletions) == 0 {
		return
	}
	if err := f.database.Batch(ctx, deletions...); err != nil {
		return
	}
	maps.DeleteFunc(f.waiting, func(_ string, value []byte) bool { return value == nil })
}

func (f *queueFile) close(ctx context.Context) error {
	f.handover.leave(f)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.store(ctx)
	f.closed = true
	if f.retryTimer != nil {
		f.retryTimer.Stop()
	}
	if f.isBehind.Load() {
		f.logger.Error("A sending queue stops with items that it could not store. Those that no other component has stored are lost.",
			zap.Int("bytes", f.waiting.valueBytes()), zap.Error(f.failure))
	}
	return f.database.Close(ctx)
}

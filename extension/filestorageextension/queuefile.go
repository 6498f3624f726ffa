package filestorageextension

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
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
// The index is stored only together with all of those, so it never drops an item that is still in the file.
type queueFile struct {
	database walkingClient
	handover *handover
	logger   *zap.Logger
	// isBehind is set while items wait. It can be read while a write has the lock.
	isBehind atomic.Bool

	mu sync.Mutex
	// index is nil once it is stored.
	index   []byte
	waiting changes
	// latest is what the last write stored. A queue that keeps up reads just that, and the database would sync twice for the read.
	latest changes
	// failure is why the latest write failed. While it is set, retry runs.
	failure error
	retry   *time.Timer
	closed  bool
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

var errFound = errors.New("found")

func (f *queueFile) read(ctx context.Context, key string) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if value, isWaiting := f.waiting[key]; isWaiting {
		return value, nil
	}
	if value, isLatest := f.latest[key]; isLatest {
		return value, nil
	}
	value, err := plainClient{f.database}.Get(ctx, key)
	if err == nil {
		return value, nil
	}
	// The original commits even a read, which a disk can refuse. A walk that ends in an error commits nothing.
	walkErr := f.database.Walk(ctx, func(other string, stored []byte) ([]*storage.Operation, error) {
		if other != key {
			return nil, nil
		}
		value = bytes.Clone(stored)
		return nil, errFound
	})
	if errors.Is(walkErr, errFound) {
		return value, nil
	}
	return nil, err
}

// write stores changes, or keeps them until the disk takes them. It returns an error for new items that it cannot keep.
func (f *queueFile) write(ctx context.Context, index queueIndex, writes changes) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.index = index.marshal()
	for key, value := range writes {
		neverStored := value == nil && f.waiting[key] != nil
		if neverStored {
			delete(f.waiting, key)
		} else {
			f.waiting[key] = value
		}
	}
	if f.failure == nil {
		f.store(ctx)
	}
	var refusal error
	if f.failure != nil && writes.bytes() > 0 && !f.mayKeepWaiting() {
		maps.DeleteFunc(f.waiting, func(key string, _ []byte) bool { return writes[key] != nil })
		refusal = f.failure
	}
	f.isBehind.Store(f.waiting.bytes() > 0)
	return refusal
}

// mayKeepWaiting needs the lock. Items may wait only where the handover can keep their source from
// deleting them. With no such source, a refusal is what makes the sender keep its copy.
func (f *queueFile) mayKeepWaiting() bool {
	return f.handover.hasStageBefore(queueStage) && f.waiting.bytes() <= maxWaitingBytes
}

// store writes all that waits, and sets failure. It needs the lock.
func (f *queueFile) store(ctx context.Context) {
	if f.index == nil || f.closed {
		return
	}
	// The changes are other requests' too, so this one's end must not cancel them.
	ctx = context.WithoutCancel(ctx)
	err := f.database.Batch(ctx, append(f.waiting.operations(), storage.SetOperation(indexKey, f.index))...)
	if err != nil {
		f.fail(ctx, err)
		return
	}
	if f.failure != nil {
		f.logger.Info("A sending queue can be stored again.")
	}
	f.latest = f.waiting
	f.waiting = changes{}
	f.index = nil
	f.failure = nil
	f.isBehind.Store(false)
}

// fail needs the lock.
func (f *queueFile) fail(ctx context.Context, err error) {
	if f.failure == nil {
		f.logger.Warn("A sending queue cannot be stored. It keeps what it has stored, and tries again.", zap.Error(err))
	}
	f.failure = err
	f.makeRoom(ctx)
	if f.retry != nil {
		f.retry.Stop()
	}
	f.retry = time.AfterFunc(queueRetryPause, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.store(ctx)
	})
}

// makeRoom tries the deletions alone, which a full disk may still take. It needs the lock.
func (f *queueFile) makeRoom(ctx context.Context) {
	deletions := slices.DeleteFunc(f.waiting.operations(), isSet)
	if len(deletions) > 0 && f.database.Batch(ctx, deletions...) == nil {
		maps.DeleteFunc(f.waiting, func(_ string, value []byte) bool { return value == nil })
	}
}

func (f *queueFile) close(ctx context.Context) error {
	f.handover.leave(f)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.store(ctx)
	f.closed = true
	if f.retry != nil {
		f.retry.Stop()
	}
	if f.isBehind.Load() {
		f.logger.Error("A sending queue stops with items that it could not store. Those that no other component has stored are lost.",
			zap.Int("bytes", f.waiting.bytes()), zap.Error(f.failure))
	}
	return f.database.Close(ctx)
}

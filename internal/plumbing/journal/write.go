package journal

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
)

// write is one transaction. It has a goroutine of its own, because storage
// extensions do not heed a context.
type write struct {
	began time.Time
	done  chan struct{}
}

// startWrite stores every pending change, and then those that came meanwhile. It does
// nothing while a write is under way or a failing disk is left alone. It needs the lock.
func (j *Journal) startWrite(ctx context.Context) (started bool) {
	if j.writing != nil || len(j.pending.changes) == 0 || time.Now().Before(j.retryAt) {
		return false
	}
	// The changes are other requests' too, so this one's end must not cancel them.
	lasting := context.WithoutCancel(ctx)
	changes := j.pending.all()
	latest := j.pending.serial
	j.writing = &write{began: time.Now(), done: make(chan struct{})}
	go func() {
		err := j.client.Batch(lasting, operations(changes)...)
		if err != nil {
			changes = j.makeRoom(lasting, changes)
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		j.pending.settle(changes)
		if err == nil {
			j.stored = latest
		}
		j.endWrite(err)
		j.startWrite(ctx)
	}()
	return true
}

// makeRoom tries the cleanups alone, which a full disk may still take. It returns those that are settled.
func (j *Journal) makeRoom(ctx context.Context, changes []change) []change {
	cleanups := slices.DeleteFunc(changes, func(c change) bool { return !c.cleanup })
	if len(cleanups) == 0 || j.client.Batch(ctx, operations(cleanups)...) != nil {
		return nil
	}
	return cleanups
}

func operations(changes []change) []*storage.Operation {
	ops := make([]*storage.Operation, len(changes))
	slices.SortFunc(changes, func(a, b change) int { return strings.Compare(a.key, b.key) })
	for i, c := range changes {
		if c.sealed == nil {
			ops[i] = storage.DeleteOperation(c.key)
		} else {
			ops[i] = storage.SetOperation(c.key, c.sealed)
		}
	}
	return ops
}

func (j *Journal) endWrite(err error) {
	close(j.writing.done)
	j.writing = nil
	if err != nil {
		j.fail(err)
		return
	}
	j.failing, j.retryAt = false, time.Time{}
	if j.trouble.Set(nil) {
		j.options.Logger.Info("Storage works again.")
	}
}

// noteHang counts a write as failed, for now, if it has reached hangLimit.
func (j *Journal) noteHang(w *write) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.writing == w && !j.failing && time.Since(w.began) >= hangLimit {
		j.fail(errHung)
	}
}

// noteUnstored counts an answer that is given before its edits are stored.
func (j *Journal) noteUnstored() {
	j.options.Count(Unstored)
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.failing && time.Since(j.warned) >= warningPause {
		j.warned = time.Now()
		j.options.Logger.Warn("Storage is slow, so exports are answered before they are stored: a crash will lose them.", zap.Duration("waited", commitPatience))
	}
}

func (j *Journal) fail(err error) {
	j.options.Count(Failed)
	j.failing, j.retryAt = true, time.Now().Add(pause)
	if j.trouble.Set(fmt.Errorf("storage fails: %w", err)) {
		j.options.Logger.Warn("Storage fails. Running from memory until it works again: a crash will lose what is held.", zap.Error(err))
	}
}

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

// startWrite appends the unwritten changes to the log or, if that is off or
// long enough, stores every pending change under its key. It needs the lock.
func (j *Journal) startWrite(ctx context.Context) *write {
	// The changes are other requests' too, so this one's end must not cancel them.
	ctx = context.WithoutCancel(ctx)
	unwritten, log := j.pending.takeUnwritten(), j.log
	var run func()
	if grown := log.with(unwritten); j.options.WriteAhead && grown.fits() {
		run = func() { j.appendToLog(ctx, unwritten, grown) }
	} else {
		all := j.pending.all()
		run = func() { j.fold(ctx, all, log) }
	}
	j.writing = &write{began: time.Now(), done: make(chan struct{})}
	go run()
	return j.writing
}

func (j *Journal) appendToLog(ctx context.Context, changes []change, grown logExtent) {
	err := j.client.Set(ctx, logKey(grown.entries-1), marshalLogEntry(sorted(changes)))
	j.mu.Lock()
	defer j.mu.Unlock()
	// After a failure the entry may or may not be there, so the next fold deletes it.
	j.log.entries, j.log.bytes = grown.entries, grown.bytes
	j.endWrite(err)
}

// fold stores changes under their own keys, and empties the log.
func (j *Journal) fold(ctx context.Context, changes []change, log logExtent) {
	ops := operations(changes)
	for n := range log.entries {
		ops = append(ops, storage.DeleteOperation(logKey(n)))
	}
	err := j.client.Batch(ctx, ops...)
	if err != nil {
		changes = j.makeRoom(ctx, changes, log)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending.settle(changes)
	if err == nil {
		j.log = logExtent{}
	}
	j.endWrite(err)
}

// makeRoom tries the cleanups alone, which a full disk may still take. It
// returns those that are settled: none, if the log may hold their entries too.
func (j *Journal) makeRoom(ctx context.Context, changes []change, log logExtent) []change {
	cleanups := slices.DeleteFunc(changes, func(c change) bool { return !c.cleanup })
	if len(cleanups) == 0 || j.client.Batch(ctx, operations(cleanups)...) != nil || log.entries > 0 {
		return nil
	}
	return cleanups
}

func sorted(changes []change) []change {
	slices.SortFunc(changes, func(a, b change) int { return strings.Compare(a.key, b.key) })
	return changes
}

func operations(changes []change) []*storage.Operation {
	ops := make([]*storage.Operation, len(changes))
	for i, c := range sorted(changes) {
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
	j.failing = false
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

func (j *Journal) fail(err error) {
	j.options.Count(Failed)
	j.failing, j.retryAt, j.log.mustFold = true, time.Now().Add(pause), true
	if j.trouble.Set(fmt.Errorf("storage fails: %w", err)) {
		j.options.Logger.Warn("Storage fails. Running from memory until it works again: a crash will lose what is held.", zap.Error(err))
	}
}

// Package journal keeps a component's state in a storage extension.
//
// Edits are staged in memory and written together in one transaction, so a
// crash leaves all of an edit or none of it. Storage never stops the flow:
// while it fails or hangs, edits stay staged and the component runs from memory.
// A component without storage has a nil Journal, to which writing does nothing.
package journal

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
)

const (
	// commitPatience is how long a request waits for the disk. It passes through
	// two components, and is to be answered within a second.
	commitPatience = 450 * time.Millisecond
	// hangLimit is how long an operation may take before storage counts as failing.
	hangLimit = 5 * time.Second
	// pause is how long a failing disk is left alone.
	pause = 5 * time.Second
	// warningPause is the time between two warnings of a slow one.
	warningPause = time.Minute
	// spareBytes may wait for a failing disk beyond Options.MaxStateBytes.
	spareBytes = 16 << 20
)

var errHung = errors.New("storage has not answered for " + hangLimit.String())

// Edit is puts and deletions that are stored together or not at all. Of two
// with one key, the later counts. The zero Edit is empty.
type Edit struct {
	changes []change
}

// Put adds an entry.
func (e *Edit) Put(key string, value []byte) {
	e.changes = append(e.changes, change{key: key, sealed: Seal(value)})
}

// Delete removes an entry.
func (e *Edit) Delete(key string) { e.changes = append(e.changes, change{key: key}) }

// Journal is safe for concurrent use.
type Journal struct {
	options Options
	client  storage.Client
	trouble health.Condition

	mu      sync.Mutex
	pending pending
	// writing is the write under way, if any.
	writing         *write
	failing         bool
	retryAt, warned time.Time
	// incomplete is set for good once an edit has been dropped.
	incomplete bool
	// The changes up to the serial number committed have been answered for, and those up to stored are in storage.
	committed, stored uint64
}

// Apply stages an edit.
func (j *Journal) Apply(edit Edit) {
	if j == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.failing && j.pending.bytes > j.options.MaxStateBytes+spareBytes && j.pending.growth(edit.changes) > 0 {
		if !j.incomplete {
			j.options.Logger.Warn("Too much waits for storage. Some changes are kept in memory only: a crash will lose them.")
		}
		j.incomplete = true
		return
	}
	for _, c := range edit.changes {
		j.pending.stage(c)
	}
}

// Put stages an edit of one entry.
func (j *Journal) Put(key string, value []byte) {
	if j != nil {
		j.Apply(Edit{[]change{{key: key, sealed: Seal(value)}}})
	}
}

// Delete removes entries that have served their purpose, and does not wait. The write begins at once,
// because a crash before it serves them again. On a full disk it may overtake edits to make room.
func (j *Journal) Delete(ctx context.Context, keys ...string) {
	if j == nil {
		return
	}
	var edit Edit
	for _, key := range keys {
		if key != "" {
			edit.changes = append(edit.changes, change{key: key, cleanup: true})
		}
	}
	j.Apply(edit)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.startWrite(ctx)
}

// Commit returns once every edit so far is stored, or storage has failed, or
// after commitPatience. It is for the path of a request, and counts each of the last two.
func (j *Journal) Commit(ctx context.Context) {
	if j == nil {
		return
	}
	j.mu.Lock()
	j.committed = j.pending.serial
	j.mu.Unlock()
	if !j.await(ctx, commitPatience) && ctx.Err() == nil {
		j.noteUnstored()
	}
}

// Flush is Commit for background work. It waits until storage counts as hung.
// No timer retries a write that failed, so the owner calls Flush regularly.
// It reports whether no edit from before the call still waits to be stored.
func (j *Journal) Flush(ctx context.Context) bool {
	return j.await(ctx, hangLimit)
}

// await sees two writes through at most: the one under way, and the next, which
// has every edit that was staged before the call.
func (j *Journal) await(ctx context.Context, patience time.Duration) (stored bool) {
	if j == nil {
		return true
	}
	called := time.Now()
	for range 2 {
		j.mu.Lock()
		own := j.startWrite(ctx)
		w := j.writing
		j.mu.Unlock()
		if w == nil {
			break
		}
		// A write that is overdue for one caller is overdue for all.
		left := patience - max(time.Since(called), time.Since(w.began))
		select {
		case <-w.done:
		case <-time.After(left):
			j.noteHang(w)
			return false
		case <-ctx.Done():
			return false
		}
		if own {
			break
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return !j.failing
}

// Durable reports whether storage works and has missed no edit.
func (j *Journal) Durable() bool {
	if j == nil {
		return false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return !j.failing && !j.incomplete
}

// Get returns the values of keys, staged or stored, with nil for one that is
// missing or damaged. It reports whether storage could be read.
func (j *Journal) Get(ctx context.Context, keys []string) (values [][]byte, ok bool) {
	ops := make([]*storage.Operation, len(keys))
	var reads []*storage.Operation
	j.mu.Lock()
	for i, key := range keys {
		ops[i] = storage.GetOperation(key)
		if c, staged := j.pending.changes[key]; staged {
			ops[i].Value = c.sealed
		} else {
			reads = append(reads, ops[i])
		}
	}
	failing := j.failing
	j.mu.Unlock()
	if len(reads) > 0 && (failing || ctx.Err() != nil || !j.read(ctx, reads)) {
		return nil, false
	}
	values = make([][]byte, len(keys))
	for i, op := range ops {
		if value, intact := unseal(op.Value); intact {
			values[i] = value
		}
	}
	return values, true
}

func (j *Journal) read(ctx context.Context, reads []*storage.Operation) bool {
	err := unlessHung(func() error { return j.client.Batch(ctx, reads...) })
	if err != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.fail(err)
	}
	return err == nil
}

// Close writes what is staged and releases the storage.
func (j *Journal) Close(ctx context.Context) error {
	if j == nil {
		return nil
	}
	j.flushAtOnce(ctx)
	return unlessHung(func() error { return j.client.Close(ctx) })
}

// flushAtOnce makes a last try, with no pause.
func (j *Journal) flushAtOnce(ctx context.Context) {
	j.mu.Lock()
	j.retryAt = time.Time{}
	j.mu.Unlock()
	j.Flush(ctx)
}

// unlessHung gives up on an operation that cannot be canceled, and leaves it running.
func unlessHung(operation func() error) error {
	result := make(chan error, 1)
	go func() { result <- operation() }()
	select {
	case err := <-result:
		return err
	case <-time.After(hangLimit):
		return errHung
	}
}

package journal

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
)

const (
	// commitPatience is how long a request waits for the disk. A request passes through
	// two components, and is to be answered within a second.
	commitPatience = 450 * time.Millisecond
	// spareBytes may wait for a failing disk on top of Options.MaxStateBytes.
	spareBytes = 16 << 20
)

// Journal stores the edits of one component. It is safe for concurrent use.
//
// Invariants:
//   - Storage with the pending changes laid over it is the owner's state, unless hasDroppedEdit is set.
//   - At most one write is under way, so changes of a key are stored in the order in which they were staged.
//   - mu is never held during a call to storage.
type Journal struct {
	options Options
	client  storage.Client
	trouble health.Condition

	mu      sync.Mutex
	pending pending
	// writing is the write under way, if any.
	writing *write
	// isFailing is set from when an operation fails or hangs until a write succeeds.
	isFailing bool
	// retryAt is the time before which no write starts.
	retryAt time.Time
	// warnedAt is the time of the latest warning of slow storage.
	warnedAt time.Time
	// hasDroppedEdit is set for good once an edit has been dropped because too much was pending.
	hasDroppedEdit bool
	// committedSerial is that of the latest change that a request may have been answered for.
	committedSerial uint64
	// storedSerial is that of the latest change that is stored together with all before it.
	storedSerial uint64
}

// Apply stages an edit.
func (j *Journal) Apply(edit Edit) {
	if j == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.hasRoomFor(edit) {
		if !j.hasDroppedEdit {
			j.options.Logger.Warn("Too much waits for storage. Some changes are kept in memory only: a crash will lose them.")
		}
		j.hasDroppedEdit = true
		return
	}
	for _, c := range edit.changes {
		j.pending.stage(c)
	}
}

// hasRoomFor bounds what is pending while storage fails. The caller holds mu.
func (j *Journal) hasRoomFor(edit Edit) bool {
	isFull := j.isFailing && j.pending.bytes > j.options.MaxStateBytes+spareBytes
	return !isFull || j.pending.growth(edit.changes) <= 0
}

// Put stages an edit of one entry.
func (j *Journal) Put(key string, value []byte) {
	if j == nil {
		return
	}
	j.Apply(Edit{changes: []change{put(key, value)}})
}

// Delete removes entries that have served their purpose, and skips empty keys. It does not wait, but the write begins
// at once, because after a crash the owner would use the entries again. On a full disk it may overtake edits to make room.
func (j *Journal) Delete(ctx context.Context, keys ...string) {
	if j == nil {
		return
	}
	var edit Edit
	for _, key := range keys {
		if key != "" {
			edit.changes = append(edit.changes, cleanup(key))
		}
	}
	j.Apply(edit)

	j.mu.Lock()
	defer j.mu.Unlock()
	j.startWrite(ctx)
}

// Commit is for the path of a request. It returns once every edit so far is stored, or storage has failed,
// or commitPatience has passed. In the last two cases it counts the fault Unstored.
func (j *Journal) Commit(ctx context.Context) {
	if j == nil {
		return
	}
	j.mu.Lock()
	j.committedSerial = j.pending.lastSerial
	j.mu.Unlock()

	isStored := j.awaitStored(ctx, commitPatience)
	if !isStored && ctx.Err() == nil {
		j.noteUnstored()
	}
}

// Flush is Commit for background work. It waits until storage counts as hung.
// No timer retries a write that failed, so the owner calls Flush regularly.
// It reports whether no edit from before the call still waits to be stored.
func (j *Journal) Flush(ctx context.Context) bool {
	if j == nil {
		return true
	}
	return j.awaitStored(ctx, hangLimit)
}

// flushAtOnce is Flush for a last try, which does not wait for the pause after a failure to end.
func (j *Journal) flushAtOnce(ctx context.Context) {
	j.mu.Lock()
	j.retryAt = time.Time{}
	j.mu.Unlock()
	j.Flush(ctx)
}

// Durable reports whether storage works and has missed no edit.
func (j *Journal) Durable() bool {
	if j == nil {
		return false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return !j.isFailing && !j.hasDroppedEdit
}

// Close writes what is staged and releases the storage.
func (j *Journal) Close(ctx context.Context) error {
	if j == nil {
		return nil
	}
	j.flushAtOnce(ctx)
	return unlessHung(func() error { return j.client.Close(ctx) })
}

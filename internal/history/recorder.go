package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

const (
	// maxWaiting bounds the exports that wait for the disk, and maxLostKeys what is remembered of those past it.
	maxWaiting  = 64 << 20
	maxLostKeys = 100_000
	// maxAnswerDelay is how long an export's sender waits for the disk.
	maxAnswerDelay = 900 * time.Millisecond
	retryInterval  = time.Second
	// Upkeep is due after so much time or so many bytes. Readers do not wait for
	// it, and each one indexes the short live sessions anew, so it is seldom.
	upkeepInterval = 30 * time.Second
	upkeepBytes    = 8 << 20
	// lastUpkeepLimit bounds the work at Close, which the next reader would do anyway.
	lastUpkeepLimit = 3 * time.Second
)

// Recorder adds telemetry to a history, and keeps that indexed and within its size.
type Recorder struct {
	store    *Store
	logger   *zap.Logger
	maxSize  int64
	projects project.Locator
	// wake starts a flush, and due an upkeep.
	wake, due chan struct{}
	stop      context.CancelFunc
	workers   sync.WaitGroup
	// stopKeeping gives up the long sessions that the store keeps up with.
	stopKeeping func()

	mu      sync.Mutex
	waiting []export
	// size is that of the waiting exports, which may grow to room.
	size, room int
	// written counts the bytes since upkeep was last made due.
	written int
	lost    map[key]bool
	// stalled is set from a write that fails or is late, until one succeeds. Senders then do not wait.
	stalled bool
}

type export struct {
	batch
	received time.Time
	// tried gets a value at the first attempt to write it.
	tried chan struct{}
}

// StartRecorder fails only if the history is a later release's. If it cannot
// be written, exports wait until it can. A maxSize of 0 leaves the limit as the history has it.
func StartRecorder(ctx context.Context, path string, maxSize int64, logger *zap.Logger) (*Recorder, error) {
	r := &Recorder{
		store: New(path, func(message string) { logger.Error(message) }), logger: logger, maxSize: maxSize,
		wake: make(chan struct{}, 1), due: make(chan struct{}, 1), room: maxWaiting, lost: map[key]bool{},
	}
	if err := r.store.use(ctx, func(*database) error { return nil }); errors.Is(err, ErrNewer) {
		return nil, err
	}
	ctx, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	r.stopKeeping = r.store.KeepUp(ctx)
	r.workers.Go(func() { r.writeLoop(ctx) })
	r.workers.Go(func() { r.upkeepLoop(ctx) })
	return r, nil
}

// AddLogs stores a copy of the logs without their content. wait returns when
// they are written, or sooner if the disk fails or is slow.
func (r *Recorder) AddLogs(logs plog.Logs) (wait func()) {
	own := newRecords()
	codex.CopyUsedLogs(logs, own.logs)
	return r.add(own)
}

// AddTraces is AddLogs for spans.
func (r *Recorder) AddTraces(traces ptrace.Traces) (wait func()) {
	own := newRecords()
	codex.CopyUsedSpans(traces, own.spans)
	return r.add(own)
}

func (r *Recorder) add(own records) (wait func()) {
	e := export{batch: own.redact(&r.projects), received: time.Now(), tried: make(chan struct{}, 1)}
	if own.count() == 0 || !r.enqueue(e, own) {
		return func() {}
	}
	notify(r.wake)
	return func() {
		select {
		case <-e.tried:
		case <-time.After(maxAnswerDelay - time.Since(e.received)):
			r.mu.Lock()
			defer r.mu.Unlock()
			if !r.stalled && len(r.waiting) > 0 {
				r.stalled = true
				r.logger.Warn("The disk is slow, so exports are answered before they are in the history. A crash now would lose them.")
			}
		}
	}
}

func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// enqueue reports whether the export is worth waiting for.
func (r *Recorder) enqueue(e export, own records) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.size == 0 || r.size+e.size() <= r.room {
		r.waiting, r.size = append(r.waiting, e), r.size+e.size()
		return !r.stalled
	}
	if len(r.lost) == 0 {
		r.logger.Error("Records are being left out of the history, as too many wait to be written. Their sessions will be shown as partly known.")
	}
	for k := range own.keys() {
		if len(r.lost) < maxLostKeys {
			r.lost[k] = true
		}
	}
	return false
}

func (r *Recorder) writeLoop(ctx context.Context) {
	for failing := false; ; {
		wake, retry := r.wake, (<-chan time.Time)(nil)
		if failing {
			wake, retry = nil, time.After(retryInterval)
		}
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-retry:
		}
		err := r.flush(context.WithoutCancel(ctx))
		if err != nil && !failing {
			r.logger.Error("The history cannot be written. Records wait in memory until it can.", zap.Error(err))
		} else if err == nil && failing {
			r.logger.Warn("The history is being written again.")
		}
		failing = err != nil
	}
}

// flush writes until nothing waits, a little at a time so that little room is enough.
func (r *Recorder) flush(ctx context.Context) error {
	for {
		exports, lost := r.next()
		if len(exports)+len(lost) == 0 {
			return nil
		}
		err := r.store.write(ctx, func(t *transaction) {
			for _, e := range exports {
				t.addToInbox(e.batch, e.received)
			}
			t.markLost(lost)
		})
		if r.finish(exports, lost, err); err != nil {
			return err
		}
	}
}

// next returns the oldest exports, and leaves them waiting.
func (r *Recorder) next() (exports []export, lost []key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var n, size int
	for ; n < len(r.waiting) && size < chunkSize; n++ {
		size += r.waiting[n].size()
	}
	return r.waiting[:n], slices.Collect(maps.Keys(r.lost))
}

func (r *Recorder) finish(exports []export, lost []key, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stalled = err != nil; r.stalled {
		for _, e := range r.waiting {
			notify(e.tried)
		}
		return
	}
	for _, e := range exports {
		r.size, r.written = r.size-e.size(), r.written+e.size()
		notify(e.tried)
	}
	if r.written >= upkeepBytes {
		r.written = 0
		notify(r.due)
	}
	r.waiting = slices.Delete(r.waiting, 0, len(exports))
	for _, k := range lost {
		delete(r.lost, k)
	}
}

func (r *Recorder) upkeepLoop(ctx context.Context) {
	for failing := false; ; {
		err := r.upkeep(ctx, unhurried)
		if err != nil && !failing && ctx.Err() == nil {
			r.logger.Warn("The history cannot be indexed for now.", zap.Error(err))
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-r.due:
		case <-time.After(upkeepInterval):
		}
	}
}

func (r *Recorder) upkeep(ctx context.Context, p pace) error {
	return r.store.use(ctx, func(d *database) error {
		if err := d.catchUp(ctx); err != nil {
			return err
		}
		if err := d.write(ctx, func(t *transaction) {
			t.noteAlive()
			t.exec(`UPDATE state SET max_size = ?1 WHERE ?1 > 0 AND max_size != ?1`, r.maxSize)
		}); err != nil {
			return err
		}
		if err := d.refresh(ctx, p); err != nil {
			return err
		}
		return d.prune(ctx)
	})
}

// Close writes what waits. Nothing may be added from then on.
func (r *Recorder) Close(ctx context.Context) error {
	r.stop()
	r.workers.Wait()
	ctx = context.WithoutCancel(ctx)
	if err := r.flush(ctx); err != nil {
		r.stopKeeping()
		return errors.Join(fmt.Errorf("%d exports are not in the history: %w", len(r.waiting), err), r.store.Close())
	}
	ctx, cancel := context.WithTimeout(ctx, lastUpkeepLimit)
	defer cancel()
	_ = r.upkeep(ctx, atOnce) // The records are safe in the inbox.
	r.stopKeeping()
	return r.store.Close()
}

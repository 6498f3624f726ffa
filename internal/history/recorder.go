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
	// maxWaiting is how many bytes of exports may wait for the disk. Later ones are lost.
	maxWaiting = 64 << 20
	// maxLostKeys is how many keys of lost exports are remembered until they can be written.
	maxLostKeys = 100_000
	// maxAnswerDelay is how long an export's sender waits for the disk.
	maxAnswerDelay = 900 * time.Millisecond
	retryInterval  = time.Second
	// Upkeep is due after so much time or so many bytes. That is seldom, since no query
	// waits for it, and each upkeep indexes the short live sessions anew.
	upkeepInterval = 30 * time.Second
	upkeepBytes    = 8 << 20
	// lastUpkeepLimit bounds the work at Close, which the next query would do anyway.
	lastUpkeepLimit = 3 * time.Second
)

// Recorder adds telemetry to a history, and keeps that indexed and within its size.
//
// Invariants: an export stays in waiting until its write has committed, and only one flush runs at a time.
// An export for which there is no room leaves its keys in lost, so that its sessions are shown as partial.
type Recorder struct {
	store    *Store
	logger   *zap.Logger
	maxSize  int64
	projects project.Locator

	flushDue    chan struct{}
	upkeepDue   chan struct{}
	stopWorkers context.CancelFunc
	workers     sync.WaitGroup
	// stopKeeping gives up the long sessions that the store keeps up with.
	stopKeeping func()

	// mu guards the fields below.
	mu sync.Mutex
	// waiting has the oldest export first.
	waiting []export
	// waitingBytes is the size of the waiting exports, which may grow to room.
	waitingBytes int
	room         int
	// bytesSinceUpkeep counts what was written since upkeep was last made due.
	bytesSinceUpkeep int
	lost             map[key]bool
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
		store:     New(path, func(message string) { logger.Error(message) }),
		logger:    logger,
		maxSize:   maxSize,
		flushDue:  make(chan struct{}, 1),
		upkeepDue: make(chan struct{}, 1),
		room:      maxWaiting,
		lost:      map[key]bool{},
	}
	openErr := r.store.use(ctx, func(*database) error { return nil })
	if errors.Is(openErr, ErrNewer) {
		return nil, openErr
	}
	ctx, r.stopWorkers = context.WithCancel(context.WithoutCancel(ctx))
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
	if own.count() == 0 {
		return func() {}
	}
	isWorthWaiting := r.enqueue(e, own)
	if !isWorthWaiting {
		return func() {}
	}
	notify(r.flushDue)
	return func() {
		select {
		case <-e.tried:
		case <-time.After(maxAnswerDelay - time.Since(e.received)):
			r.noteSlowDisk()
		}
	}
}

func (r *Recorder) noteSlowDisk() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.stalled && len(r.waiting) > 0 {
		r.stalled = true
		r.logger.Warn("The disk is slow, so exports are answered before they are in the history. A crash now would lose them.")
	}
}

// notify never blocks. The channel must have room for one value.
func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// enqueue lets an export wait for the disk, or notes it as lost. It reports whether the sender should wait too.
func (r *Recorder) enqueue(e export, own records) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	// An export that is alone may be of any size.
	fits := r.waitingBytes == 0 || r.waitingBytes+e.size() <= r.room
	if !fits {
		r.noteLost(own)
		return false
	}
	r.waiting = append(r.waiting, e)
	r.waitingBytes += e.size()
	return !r.stalled
}

// noteLost needs the caller to hold mu.
func (r *Recorder) noteLost(own records) {
	if len(r.lost) == 0 {
		r.logger.Error("Records are being left out of the history, as too many wait to be written. " +
			"Their sessions will be shown as partly known.")
	}
	for k := range own.keys() {
		if len(r.lost) < maxLostKeys {
			r.lost[k] = true
		}
	}
}

// writeLoop flushes whenever an export comes. After a failure it goes by the clock instead, until a flush succeeds.
func (r *Recorder) writeLoop(ctx context.Context) {
	wasFailing := false
	for {
		due := r.flushDue
		var retry <-chan time.Time
		if wasFailing {
			due = nil
			retry = time.After(retryInterval)
		}
		select {
		case <-ctx.Done():
			return
		case <-due:
		case <-retry:
		}
		err := r.flush(context.WithoutCancel(ctx))
		isFailing := err != nil
		switch {
		case isFailing && !wasFailing:
			r.logger.Error("The history cannot be written. Records wait in memory until it can.", zap.Error(err))
		case wasFailing && !isFailing:
			r.logger.Warn("The history is being written again.")
		}
		wasFailing = isFailing
	}
}

// flush writes until nothing waits, a little at a time so that a little room on the disk is enough.
func (r *Recorder) flush(ctx context.Context) error {
	for {
		exports, lost := r.peek()
		if len(exports) == 0 && len(lost) == 0 {
			return nil
		}
		err := r.store.write(ctx, func(t *transaction) {
			for _, e := range exports {
				t.addToInbox(e.batch, e.received)
			}
			t.markLost(lost)
		})
		if err != nil {
			r.noteFailedWrite()
			return err
		}
		r.noteWritten(exports, lost)
	}
}

// peek returns about a chunk's worth of the oldest exports, and all lost keys. It removes neither.
func (r *Recorder) peek() (exports []export, lost []key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var count, size int
	for count < len(r.waiting) && size < chunkSize {
		size += r.waiting[count].size()
		count++
	}
	return r.waiting[:count], slices.Collect(maps.Keys(r.lost))
}

// noteFailedWrite lets every sender go. Their exports wait for the next attempt.
func (r *Recorder) noteFailedWrite() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stalled = true
	for _, e := range r.waiting {
		notify(e.tried)
	}
}

// noteWritten removes what peek has returned, and lets its senders go.
func (r *Recorder) noteWritten(exports []export, lost []key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stalled = false
	for _, e := range exports {
		r.waitingBytes -= e.size()
		r.bytesSinceUpkeep += e.size()
		notify(e.tried)
	}
	if r.bytesSinceUpkeep >= upkeepBytes {
		r.bytesSinceUpkeep = 0
		notify(r.upkeepDue)
	}
	r.waiting = slices.Delete(r.waiting, 0, len(exports))
	for _, k := range lost {
		delete(r.lost, k)
	}
}

func (r *Recorder) upkeepLoop(ctx context.Context) {
	wasFailing := false
	for {
		err := r.upkeep(ctx, unhurried)
		beginsToFail := err != nil && !wasFailing
		if beginsToFail && ctx.Err() == nil {
			r.logger.Warn("The history cannot be indexed for now.", zap.Error(err))
		}
		wasFailing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-r.upkeepDue:
		case <-time.After(upkeepInterval):
		}
	}
}

// upkeep files the inbox, indexes it, and prunes the history.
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
	r.stopWorkers()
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

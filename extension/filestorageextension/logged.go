package filestorageextension

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"
)

// warningPause is the time between two warnings of a slow disk.
const warningPause = time.Minute

// loggedClient puts a write-ahead log before a database. A batch is one write to the log, and outlives the
// process from then on, however long a sync takes. The database takes many batches at once, in the background.
//
// Invariants:
//   - The state is the database, then the changes of checkpoint, then those of log. A later one overrides an earlier.
//   - A log's file is removed only once the database has all of its changes.
//   - A value goes straight to the database only when no log is left, since a replay would undo it.
type loggedClient struct {
	database walkingClient
	// path is that of the database.
	path      string
	logger    *zap.Logger
	lateSyncs metric.Int64Counter
	// checkpointBytes is the size beyond which a log is rotated.
	checkpointBytes int64
	// syncer is nil if nothing is to be synced.
	syncer *syncer

	mu sync.Mutex
	// log is the current log. While it is nil, a batch goes straight to the database. It is nil if it could not be made,
	// and for the first batch. That batch has any upgrade, so a release that knows no log sees the new version and refuses the state.
	log *logWriter
	// checkpoint has the log before the current one, until the database has its changes. It is nil otherwise.
	checkpoint *checkpoint
	// ageTimer rotates the log within maxLogAge of an entry. It is nil while it is not running.
	ageTimer *time.Timer
	// warnedAt is the time of the latest warning of a slow disk.
	warnedAt time.Time
	closed   bool
}

// recover takes what a crash left in the logs. If the disk is too full for a checkpoint, the state can still be read.
func (c *loggedClient) recover(ctx context.Context) error {
	replayed, err := replay(c.path, c.logger)
	if err != nil {
		return err
	}
	// The changes are held as those of a checkpoint that has ended without storing them.
	c.checkpoint = newCheckpoint(&logWriter{changes: replayed})
	close(c.checkpoint.done)
	_ = c.checkpointAll(ctx) // If that fails, the first write reports why.
	return nil
}

func (c *loggedClient) Batch(ctx context.Context, ops ...*storage.Operation) error {
	writes := ops
	if slices.ContainsFunc(ops, isRead) {
		if err := c.read(ctx, ops); err != nil {
			return err
		}
		writes = slices.DeleteFunc(slices.Clone(ops), isRead)
	}
	if len(writes) == 0 {
		return nil
	}
	awaitSync, err := c.write(ctx, writes)
	if err != nil || awaitSync == nil {
		return err
	}
	err = awaitSync()
	if errors.Is(err, errLate) {
		c.noteLateSync(ctx)
		return nil
	}
	return err
}

// write stores a batch that has no reads. If the batch is to wait for a sync, write returns the function that waits.
func (c *loggedClient) write(ctx context.Context, ops []*storage.Operation) (awaitSync func() error, err error) {
	entry := marshalEntry(ops)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, os.ErrClosed
	}
	if c.canRotate() && c.log.size > c.checkpointBytes {
		c.rotate(ctx)
	}
	if !c.canAppend() {
		return nil, c.writeThrough(ctx, ops)
	}
	if err := c.log.append(entry); err != nil {
		return nil, c.writeThrough(ctx, ops)
	}
	c.startAgeTimer(ctx)

	if c.syncer == nil {
		_ = c.log.writeReceipt(c.log.size) // If that fails, the earlier receipt stays true.
		return nil, nil
	}
	// Deletions alone are worth no sync: if they are lost, some work is only done again.
	if !slices.ContainsFunc(ops, isSet) {
		return nil, nil
	}
	return c.syncer.request(c.log), nil
}

// canAppend reports whether the current log may take an entry. The caller holds mu.
func (c *loggedClient) canAppend() bool {
	hasRoom := c.log != nil && c.log.size <= maxLogGrowth*c.checkpointBytes
	return hasRoom && !isGone(c.path) && !isGone(c.path+logSuffix)
}

// writeThrough gives the logs and then a batch to the database, and begins a new log. On a full disk the database thus
// gets the room before the new log does. A database that was deleted is written again on the way. The caller holds mu.
func (c *loggedClient) writeThrough(ctx context.Context, ops []*storage.Operation) error {
	if err := c.checkpointAll(ctx); err != nil {
		return c.makeRoom(ctx, ops, err)
	}
	err := c.database.Batch(ctx, ops...)
	c.startLog()
	return err
}

// makeRoom is for a database that has refused the logs. It gives the database their deletions alone, which free room and do no
// harm if they are replayed. A batch of nothing but deletions joins them. Any other batch gets the refusal. The caller holds mu.
func (c *loggedClient) makeRoom(ctx context.Context, ops []*storage.Operation, refusal error) error {
	layers := c.layers()
	onlyDeletes := !slices.ContainsFunc(ops, isSet)
	if onlyDeletes && len(layers) > 0 {
		newest := layers[len(layers)-1]
		newest.applyOperations(ops...)
		refusal = nil
	}
	err := c.database.Batch(ctx, c.loggedChanges().deletions()...)
	return errors.Join(refusal, err)
}

// startLog begins a new current log, if the disk allows. The caller holds mu.
func (c *loggedClient) startLog() {
	c.log = createLog(c.path + logSuffix)
	if c.log != nil && c.syncer != nil {
		c.syncer.request(c.log) // A header that a power cut left as zeros would pass for damage.
	}
}

func (c *loggedClient) noteLateSync(ctx context.Context) {
	c.lateSyncs.Add(ctx, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.warnedAt) < warningPause {
		return
	}
	c.warnedAt = time.Now()
	c.logger.Warn("The disk is slow, so writes go on before they are synced. "+
		"They outlive this process, and a power cut would lose them.", zap.Error(errLate))
}

// Close leaves only the database, which the stock extension can then open.
func (c *loggedClient) Close(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil
	}
	c.closed = true
	if c.ageTimer != nil {
		c.ageTimer.Stop()
	}
	if err := c.checkpointAll(ctx); err != nil {
		c.logger.Warn("A log cannot be put into its database, and stays for the next start.", zap.Error(err))
		c.closeLogs()
	}
	if c.syncer != nil {
		c.syncer.goroutines.Wait()
	}
	return c.database.Close(ctx)
}

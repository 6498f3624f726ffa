package filestorageextension

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"
)

const (
	logSuffix, oldLogSuffix = ".wal", ".wal.old"
	maxFoldBytes            = 16 << 20
	// While one log is folded, the next may grow to so many times its size. Then writes wait.
	maxGrowth = 4
	// maxLogAge keeps what was deleted, which may be content, from lingering in a log.
	maxLogAge = time.Minute
	// warningPause is the time between two warnings of a slow disk.
	warningPause = time.Minute
)

// loggedClient puts a write-ahead log before a database. A batch is one write to that, and outlives the
// process from then on, however long a sync takes. The database takes many batches at once, in the background.
type loggedClient struct {
	database walkingClient
	path     string
	logger   *zap.Logger
	late     metric.Int64Counter
	// foldBytes is the size at which a log is folded into the database.
	foldBytes int64
	// syncer is nil if nothing is to be synced.
	syncer *syncer

	mu sync.Mutex
	// log is nil if it could not be made, and a batch then goes straight to the database. So does
	// the first, which has any upgrade, so that a release that knows no log refuses the state.
	log *segment
	// folding is the log before it, until that is in the database.
	folding *fold
	// aging runs from the first entry that no fold has begun on.
	aging  *time.Timer
	warned time.Time
	closed bool
}

type fold struct {
	*segment
	done chan struct{}
	err  error
}

// recover takes what a crash left in the logs. If the disk is too full to fold that, it can still be read.
func (c *loggedClient) recover(ctx context.Context) error {
	left, err := replay(c.path, c.logger)
	if err != nil {
		return err
	}
	c.folding = &fold{segment: &segment{changes: left}, done: make(chan struct{})}
	close(c.folding.done)
	_ = c.empty(ctx) // If that fails, the first write reports why.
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
	synced, err := c.write(ctx, writes)
	if synced == nil {
		return err
	}
	err = synced()
	if errors.Is(err, errLate) {
		c.noteLate(ctx)
		return nil
	}
	return err
}

func isRead(op *storage.Operation) bool   { return op.Type == storage.Get }
func isSet(op *storage.Operation) bool    { return op.Type == storage.Set }
func isDelete(op *storage.Operation) bool { return op.Type == storage.Delete }

// read answers each read as the writes before it in the batch will leave its key.
func (c *loggedClient) read(ctx context.Context, ops []*storage.Operation) error {
	var unlogged []*storage.Operation
	own := changes{}
	c.mu.Lock()
	layers := append(c.logged(), own)
	for _, op := range ops {
		if !isRead(op) {
			own.apply(marshalEntry([]*storage.Operation{op})[frameBytes:])
			continue
		}
		found := false
		for _, layer := range layers {
			if value, has := layer[op.Key]; has {
				op.Value, found = bytes.Clone(value), true
			}
		}
		if !found {
			unlogged = append(unlogged, op)
		}
	}
	c.mu.Unlock()
	if len(unlogged) == 0 {
		return nil
	}
	return c.database.Batch(ctx, unlogged...)
}

// logged returns the changes that the database may lack, the older first. It needs the lock.
func (c *loggedClient) logged() (layers []changes) {
	if c.folding != nil {
		layers = append(layers, c.folding.changes)
	}
	if c.log != nil {
		layers = append(layers, c.log.changes)
	}
	return layers
}

func (c *loggedClient) write(ctx context.Context, ops []*storage.Operation) (synced func() error, err error) {
	entry := marshalEntry(ops)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, os.ErrClosed
	}
	if c.log != nil && c.log.size > c.foldBytes && c.folding == nil {
		c.rotate(ctx)
	}
	if !c.canLog() || c.log.append(entry) != nil {
		return nil, c.writeThrough(ctx, ops)
	}
	if c.aging == nil {
		c.aging = time.AfterFunc(maxLogAge, func() { c.foldAged(context.WithoutCancel(ctx)) })
	}
	if c.syncer == nil {
		_ = c.log.vouch(c.log.size) // The earlier receipt stays true.
		return nil, nil
	}
	// If a deletion is lost, something is only done again.
	if !slices.ContainsFunc(ops, isSet) {
		return nil, nil
	}
	return c.syncer.request(c.log), nil
}

// canLog needs the lock.
func (c *loggedClient) canLog() bool {
	hasRoom := c.log != nil && c.log.size <= maxGrowth*c.foldBytes
	return hasRoom && !isGone(c.path) && !isGone(c.path+logSuffix)
}

// writeThrough gives a batch to the database, which so comes first to the room on a full disk,
// and writes a deleted file again. It needs the lock.
func (c *loggedClient) writeThrough(ctx context.Context, ops []*storage.Operation) error {
	if err := c.empty(ctx); err != nil {
		return c.makeRoom(ctx, ops, err)
	}
	err := c.database.Batch(ctx, ops...)
	c.startLog()
	return err
}

// startLog needs the lock.
func (c *loggedClient) startLog() {
	c.log = createSegment(c.path + logSuffix)
	if c.log != nil && c.syncer != nil {
		c.syncer.request(c.log) // A header that a power cut left as zeros would pass for damage.
	}
}

func (c *loggedClient) foldAged(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.aging = nil
	if c.log != nil && c.folding == nil {
		c.rotate(ctx)
	}
}

// makeRoom gives a database that is too full for the logs their deletions alone, which do no harm if they are replayed.
// It takes a batch of nothing else, and returns the error for any other. It needs the lock.
func (c *loggedClient) makeRoom(ctx context.Context, ops []*storage.Operation, full error) error {
	if layers := c.logged(); len(layers) > 0 && !slices.ContainsFunc(ops, isSet) {
		layers[len(layers)-1].apply(marshalEntry(ops)[frameBytes:])
		full = nil
	}
	return errors.Join(full, c.database.Batch(ctx, slices.DeleteFunc(c.merged().operations(), isSet)...))
}

// merged needs the lock.
func (c *loggedClient) merged() changes {
	all := changes{}
	for _, layer := range c.logged() {
		maps.Copy(all, layer)
	}
	return all
}

// isGone looks up the name alone. Once a file's times have been read, Linux
// updates them at its next write, and the sync of that write must store them too.
func isGone(path string) bool {
	_, err := os.Readlink(path)
	return errors.Is(err, fs.ErrNotExist)
}

// rotate starts a new log, and folds this one in the background. It needs the lock.
func (c *loggedClient) rotate(ctx context.Context) {
	if os.Rename(c.path+logSuffix, c.path+oldLogSuffix) != nil {
		return
	}
	f := &fold{segment: c.log, done: make(chan struct{})}
	c.folding = f
	c.log = nil
	if c.syncer != nil {
		c.syncer.request(f.segment) // before any later entry
	}
	if os.Rename(c.path+logSuffix+receiptSuffix, c.path+oldLogSuffix+receiptSuffix) != nil {
		close(f.done)
		_ = c.empty(ctx) // If that fails, the next write reports why.
		return
	}
	c.startLog()
	go func() {
		f.err = c.database.Batch(context.WithoutCancel(ctx), f.changes.operations()...)
		if f.err == nil {
			f.close()
			f.err = removeLog(c.path + oldLogSuffix)
		}
		close(f.done)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.folding == f && f.err == nil {
			c.folding = nil
		}
	}()
}

// empty puts all that is logged into the database, and removes the logs. It needs the lock.
func (c *loggedClient) empty(ctx context.Context) error {
	if c.folding != nil {
		<-c.folding.done
	}
	if all := c.merged(); len(all) > 0 {
		if err := c.database.Batch(ctx, all.operations()...); err != nil {
			return err
		}
	}
	c.closeLogs()
	if err := removeReceipts(c.path); err != nil {
		return err
	}
	err := errors.Join(remove(c.path+oldLogSuffix), remove(c.path+logSuffix))
	if c.syncer != nil {
		syncFolder(filepath.Dir(c.path)) // A log that came back would undo later writes.
	}
	return err
}

func (c *loggedClient) closeLogs() {
	if c.folding != nil {
		c.folding.close()
	}
	if c.log != nil {
		c.log.close()
	}
	c.folding = nil
	c.log = nil
}

func (c *loggedClient) noteLate(ctx context.Context) {
	c.late.Add(ctx, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.warned) >= warningPause {
		c.warned = time.Now()
		c.logger.Warn("The disk is slow, so writes go on before they are synced. "+
			"They outlive this process, and a power cut would lose them.", zap.Error(errLate))
	}
}

// Walk passes on the entries as they stand after the logs.
func (c *loggedClient) Walk(ctx context.Context, visit storage.WalkFunc) error {
	c.mu.Lock()
	all := c.merged()
	c.mu.Unlock()
	var later []*storage.Operation
	var stopped error
	collect := func(key string, value []byte) error {
		var ops []*storage.Operation
		ops, stopped = visit(key, value)
		later = append(later, ops...)
		return stopped
	}
	err := c.database.Walk(ctx, func(key string, value []byte) ([]*storage.Operation, error) {
		if _, changed := all[key]; changed {
			return nil, nil
		}
		return nil, collect(key, value)
	})
	for key, value := range all {
		if err == nil && stopped == nil && value != nil {
			err = collect(key, value)
		}
	}
	if err != nil && !errors.Is(err, storage.SkipAll) {
		return err
	}
	return c.Batch(ctx, later...)
}

// Close leaves only the database, which the original file_storage can then open.
func (c *loggedClient) Close(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil
	}
	c.closed = true
	if c.aging != nil {
		c.aging.Stop()
	}
	if err := c.empty(ctx); err != nil {
		c.logger.Warn("A log cannot be put into its database, and stays for the next start.", zap.Error(err))
		c.closeLogs()
	}
	if c.syncer != nil {
		c.syncer.done.Wait()
	}
	return c.database.Close(ctx)
}

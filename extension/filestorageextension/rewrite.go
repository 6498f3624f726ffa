package filestorageextension

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
)

// rewritePause is the time between attempts to write a deleted file again.
const rewritePause = 5 * time.Second

// opener opens a database, and makes it if it is missing.
type opener func(context.Context) (walkingClient, error)

// rewritingClient notices that the file of its database has been deleted. An open file can still be read,
// so the client copies all of it to a new file. Until a copy is complete, the deleted file stays in use.
type rewritingClient struct {
	path   string
	logger *zap.Logger
	open   opener

	// mu is held throughout each operation, of which bbolt runs one at a time anyway.
	mu       sync.Mutex
	database walkingClient
	closed   bool
	// retryAt is the time before which a batch does not try again to rewrite the file.
	retryAt time.Time
}

func newRewritingClient(ctx context.Context, path string, logger *zap.Logger, open opener) (walkingClient, error) {
	database, err := open(ctx)
	if err != nil {
		return nil, err
	}
	return &rewritingClient{path: path, logger: logger, open: open, database: database}, nil
}

func (c *rewritingClient) Batch(ctx context.Context, ops ...*storage.Operation) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !time.Now().Before(c.retryAt) {
		c.rewriteIfDeleted(ctx)
	}
	return c.database.Batch(ctx, ops...)
}

func (c *rewritingClient) Walk(ctx context.Context, visit storage.WalkFunc) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.database.Walk(ctx, visit)
}

func (c *rewritingClient) Close(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rewriteIfDeleted(ctx)
	c.closed = true
	return c.database.Close(ctx)
}

// rewriteIfDeleted only logs a failure, since the deleted file still works. The caller holds mu.
func (c *rewritingClient) rewriteIfDeleted(ctx context.Context) {
	_, err := os.Stat(c.path)
	isDeleted := errors.Is(err, fs.ErrNotExist)
	if c.closed || !isDeleted {
		return
	}
	if err := c.rewrite(context.WithoutCancel(ctx)); err != nil {
		_ = os.Remove(c.path) // An incomplete copy must not pass for the state.
		c.retryAt = time.Now().Add(rewritePause)
		c.logger.Error("A file of state was deleted, and cannot be written again. A restart would lose what it held.", zap.Error(err))
		return
	}
	c.logger.Warn("A file of state was deleted while in use, and has been written again.")
}

func (c *rewritingClient) rewrite(ctx context.Context) error {
	fresh, err := c.open(ctx)
	if err != nil {
		return err
	}
	if err := copyDatabase(ctx, fresh, c.database); err != nil {
		return errors.Join(err, fresh.Close(ctx))
	}
	_ = c.database.Close(ctx) // Nothing more is needed of the deleted file.
	c.database = fresh
	return nil
}

// copyDatabase copies every key in one transaction.
func copyDatabase(ctx context.Context, to, from walkingClient) error {
	var sets []*storage.Operation
	err := from.Walk(ctx, func(key string, value []byte) ([]*storage.Operation, error) {
		sets = append(sets, storage.SetOperation(key, slices.Clone(value)))
		return nil, nil
	})
	if err != nil {
		return err
	}
	return to.Batch(ctx, sets...)
}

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

// walkingClient is as much of a storage.Client as a database needs to be.
type walkingClient interface {
	storage.Walker
	Batch(context.Context, ...*storage.Operation) error
	Close(context.Context) error
}

// plainClient adds the rest of a storage.Client.
type plainClient struct{ walkingClient }

func (c plainClient) Get(ctx context.Context, key string) ([]byte, error) {
	op := storage.GetOperation(key)
	err := c.Batch(ctx, op)
	return op.Value, err
}

func (c plainClient) Set(ctx context.Context, key string, value []byte) error {
	return c.Batch(ctx, storage.SetOperation(key, value))
}

func (c plainClient) Delete(ctx context.Context, key string) error {
	return c.Batch(ctx, storage.DeleteOperation(key))
}

// opener opens a database, and makes it if it is missing.
type opener func(context.Context) (walkingClient, error)

// client notices that its file has been deleted. An open file can still be
// read, so it copies all that it has to a new one.
type client struct {
	path   string
	logger *zap.Logger
	open   opener

	// mu is held throughout each operation, of which bbolt runs one at a time anyway.
	mu      sync.Mutex
	file    walkingClient
	closed  bool
	retryAt time.Time
}

func newClient(ctx context.Context, path string, logger *zap.Logger, open opener) (walkingClient, error) {
	file, err := open(ctx)
	if err != nil {
		return nil, err
	}
	return &client{path: path, logger: logger, open: open, file: file}, nil
}

func (c *client) Batch(ctx context.Context, ops ...*storage.Operation) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !time.Now().Before(c.retryAt) {
		c.rewriteIfDeleted(ctx)
	}
	return c.file.Batch(ctx, ops...)
}

func (c *client) Walk(ctx context.Context, visit storage.WalkFunc) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.file.Walk(ctx, visit)
}

func (c *client) Close(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rewriteIfDeleted(ctx)
	c.closed = true
	return c.file.Close(ctx)
}

// rewriteIfDeleted leaves the deleted file in use until it succeeds.
func (c *client) rewriteIfDeleted(ctx context.Context) {
	if _, err := os.Stat(c.path); c.closed || !errors.Is(err, fs.ErrNotExist) {
		return
	}
	if err := c.rewrite(context.WithoutCancel(ctx)); err != nil {
		_ = os.Remove(c.path) // What there is of it must not pass for the state.
		c.retryAt = time.Now().Add(rewritePause)
		c.logger.Error("A file of state was deleted, and cannot be written again. A restart would lose what it held.", zap.Error(err))
		return
	}
	c.logger.Warn("A file of state was deleted while in use, and has been written again.")
}

func (c *client) rewrite(ctx context.Context) error {
	fresh, err := c.open(ctx)
	if err != nil {
		return err
	}
	var entries []*storage.Operation
	err = c.file.Walk(ctx, func(key string, value []byte) ([]*storage.Operation, error) {
		entries = append(entries, storage.SetOperation(key, slices.Clone(value)))
		return nil, nil
	})
	if err == nil {
		err = fresh.Batch(ctx, entries...)
	}
	if err != nil {
		return errors.Join(err, fresh.Close(ctx))
	}
	_ = c.file.Close(ctx) // Nothing more is needed of it.
	c.file = fresh
	return nil
}

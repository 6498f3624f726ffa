package filestorageextension

import (
	"bytes"
	"context"
	"errors"
	"maps"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// layers returns the changes that the database may lack, the older first. The caller holds mu.
func (c *loggedClient) layers() (layers []changes) {
	if c.checkpoint != nil {
		layers = append(layers, c.checkpoint.log.changes)
	}
	if c.log != nil {
		layers = append(layers, c.log.changes)
	}
	return layers
}

// loggedChanges returns what the layers come to, in a new map. The caller holds mu.
func (c *loggedClient) loggedChanges() changes {
	all := changes{}
	for _, layer := range c.layers() {
		maps.Copy(all, layer)
	}
	return all
}

// read answers the reads of a batch. Each sees the writes that come before it in the batch.
func (c *loggedClient) read(ctx context.Context, ops []*storage.Operation) error {
	unanswered := c.readFromLogs(ops)
	if len(unanswered) == 0 {
		return nil
	}
	return c.database.Batch(ctx, unanswered...)
}

// readFromLogs answers the reads of keys that a log or the batch itself has written, and returns the other reads.
func (c *loggedClient) readFromLogs(ops []*storage.Operation) (unanswered []*storage.Operation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	earlierInBatch := changes{}
	layers := append(c.layers(), earlierInBatch)
	for _, op := range ops {
		if !isRead(op) {
			earlierInBatch.applyOperations(op)
			continue
		}
		if value, found := newestValue(layers, op.Key); found {
			op.Value = bytes.Clone(value)
		} else {
			unanswered = append(unanswered, op)
		}
	}
	return unanswered
}

// newestValue returns a key's value in the last layer that has the key.
func newestValue(layers []changes, key string) (value []byte, found bool) {
	for i := len(layers) - 1; i >= 0; i-- {
		if value, found := layers[i][key]; found {
			return value, true
		}
	}
	return nil, false
}

// Walk visits each key of the state. The operations that visit returns are applied afterwards, as one batch.
func (c *loggedClient) Walk(ctx context.Context, visit storage.WalkFunc) error {
	var requested []*storage.Operation
	err := c.forEach(ctx, func(key string, value []byte) error {
		ops, err := visit(key, value)
		requested = append(requested, ops...)
		return err
	})
	if err != nil && !errors.Is(err, storage.SkipAll) {
		return err
	}
	return c.Batch(ctx, requested...)
}

// forEach visits the keys that only the database has, and then those of the logs. It stops at the first error.
func (c *loggedClient) forEach(ctx context.Context, visit func(key string, value []byte) error) error {
	c.mu.Lock()
	logged := c.loggedChanges()
	c.mu.Unlock()

	var visitErr error
	err := c.database.Walk(ctx, func(key string, value []byte) ([]*storage.Operation, error) {
		if _, isLogged := logged[key]; isLogged {
			return nil, nil
		}
		visitErr = visit(key, value)
		return nil, visitErr
	})
	if err != nil {
		return err
	}
	if visitErr != nil {
		return storage.SkipAll // That is the one error that the database's walk does not pass on.
	}

	for key, value := range logged {
		if value == nil {
			continue
		}
		if err := visit(key, value); err != nil {
			return err
		}
	}
	return nil
}

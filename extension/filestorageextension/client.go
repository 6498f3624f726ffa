package filestorageextension

import (
	"context"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// walkingClient is what each client in a stack offers to the one above it.
type walkingClient interface {
	storage.Walker
	Batch(context.Context, ...*storage.Operation) error
	Close(context.Context) error
}

// plainClient makes a storage.Client of a walkingClient.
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

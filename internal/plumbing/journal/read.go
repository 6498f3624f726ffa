package journal

import (
	"context"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// Get returns the values of keys, pending or stored, with nil for one that is
// missing or damaged. It reports whether storage could be read.
func (j *Journal) Get(ctx context.Context, keys []string) (values [][]byte, ok bool) {
	reads := make([]*storage.Operation, len(keys))
	var fromStorage []*storage.Operation
	j.mu.Lock()
	for i, key := range keys {
		reads[i] = storage.GetOperation(key)
		if c, isPending := j.pending.changes[key]; isPending {
			reads[i].Value = c.stored
		} else {
			fromStorage = append(fromStorage, reads[i])
		}
	}
	isFailing := j.isFailing
	j.mu.Unlock()

	if len(fromStorage) > 0 {
		if isFailing || ctx.Err() != nil {
			return nil, false
		}
		if err := j.readStorage(ctx, fromStorage); err != nil {
			return nil, false
		}
	}

	values = make([][]byte, len(keys))
	for i, read := range reads {
		if value, isIntact := unseal(read.Value); isIntact {
			values[i] = value
		}
	}
	return values, true
}

// readStorage fills in the values of reads. After an error, storage counts as failing.
func (j *Journal) readStorage(ctx context.Context, reads []*storage.Operation) error {
	err := unlessHung(func() error { return j.client.Batch(ctx, reads...) })
	if err != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.noteFailure(err)
	}
	return err
}

package journal

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
)

// While storage fails, it keeps a stale state, and the next start does that state's work again.
// This file has what an owner needs to export no work twice.

// Repeatable reports whether storage fails, but has every edit that a request was answered for.
// The pending edits then follow from the stored state alone, and the next start would make them again.
// So the owner should keep back the results of those edits.
func (j *Journal) Repeatable() bool {
	if j == nil {
		return false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	hasAllCommitted := !j.hasDroppedEdit && j.committedSerial <= j.storedSerial
	return j.isFailing && hasAllCommitted
}

// DiscardIfStale is for an owner that has exported all of its work, and is about to close. If storage cannot be brought
// up to date, it deletes every entry, which even a full disk allows.
func (j *Journal) DiscardIfStale(ctx context.Context) {
	if j == nil {
		return
	}
	j.flushAtOnce(ctx)
	if j.Durable() || j.isWriting() {
		return
	}
	if err := j.discard(ctx); err != nil {
		j.options.Logger.Warn("Storage keeps an earlier state, so the next start may export some work again.", zap.Error(err))
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending = newPending()
	j.options.Logger.Warn("Storage had an earlier state, all of whose work has been exported. It is deleted.")
}

// discard notes the loss of the state, and deletes every entry. It keeps trying for a while,
// because storage refuses deletions until later components have stored or sent what they were given.
func (j *Journal) discard(ctx context.Context) error {
	const (
		patience = 5 * time.Second
		pause    = 100 * time.Millisecond
	)
	if client, keepsLosses := j.client.(lossKeeper); keepsLosses {
		if err := client.NoteLoss(); err != nil {
			return err
		}
	}
	deadline := time.Now().Add(patience)
	for {
		err := unlessHung(func() error { return j.deleteAll(ctx) })
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

// deleteAll deletes every entry but the version.
func (j *Journal) deleteAll(ctx context.Context) error {
	var deletions []*storage.Operation
	err := j.client.(storage.Walker).Walk(ctx, func(key string, _ []byte) ([]*storage.Operation, error) {
		if key != versionKey {
			deletions = append(deletions, storage.DeleteOperation(key))
		}
		return nil, nil
	})
	if err != nil {
		return err
	}
	return j.client.Batch(ctx, deletions...)
}

// lossKeeper is storage that remembers the loss of a state, as our file_storage does.
type lossKeeper interface {
	NoteLoss() error
	FollowsLoss() bool
}

// FollowsLoss reports whether storage has lost an earlier state, so that work may have been done of which it has no record.
func (j *Journal) FollowsLoss() bool {
	if j == nil {
		return false
	}
	client, keepsLosses := j.client.(lossKeeper)
	return keepsLosses && client.FollowsLoss()
}

package filestorageextension

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
)

// queueClient stands between the Collector's sending queue and its file. Left to itself, the queue loses items in
// two ways. At its start, it deletes the items that were dispatched, and only then adds them again.
// And it drops an item if it cannot write down that it has read the item.
//
// So the client resumes the dispatched items: it shows them to the queue as unread, under the numbers just before
// the first unread one. And reading an item writes nothing.
//
//	stored    1       3   4   5        dispatched: 1, 3    next: 4
//	          └───┐   │   │   │
//	shown         2   3   4   5        dispatched: none    next: 2
//
// Invariants:
//   - An item is never moved, and leaves the file only after the queue has been given it.
//   - The stored index lists every stored item, in a form that the queue can also use without this client.
type queueClient struct {
	file *queueFile
	// firstUnread is the first item that had not been read when the client was opened.
	firstUnread itemNumber
	// resumed has the stored numbers of the items that were dispatched at that time, in order.
	resumed []itemNumber

	mu sync.Mutex
	// shownIndex is the index as the queue knows it.
	shownIndex []byte
	// dispatched has the stored number of each item that the queue has asked for, in this run or before, and not deleted.
	dispatched map[itemNumber]dispatch
}

// dispatch is what this run has done with a dispatched item.
type dispatch struct {
	// wasRead is set once the queue has been given the item. Only then may the item be deleted.
	wasRead bool
}

func openQueue(ctx context.Context, database walkingClient, h *handover, logger *zap.Logger) (walkingClient, error) {
	storedIndex, err := plainClient{database}.Get(ctx, indexKey)
	if err != nil {
		return nil, err
	}
	index, err := parseQueueIndex(storedIndex)
	if err != nil {
		return nil, damageError{fmt.Errorf("the queue's index is malformed: %w", err)}
	}
	c := &queueClient{firstUnread: index.next, dispatched: map[itemNumber]dispatch{}}
	for _, n := range index.dispatched {
		// The queue's own recovery can leave a number listed twice.
		if n < index.next {
			c.dispatched[n] = dispatch{}
		}
	}
	c.resumed = slices.Sorted(maps.Keys(c.dispatched))
	if len(storedIndex) > 0 {
		c.shownIndex = queueIndex{next: c.firstResumed(), others: index.others}.marshal()
	}
	c.file = newQueueFile(database, h, logger)
	return c, nil
}

// firstResumed returns the number under which the first resumed item is shown.
func (c *queueClient) firstResumed() itemNumber {
	return c.firstUnread - itemNumber(len(c.resumed))
}

// storedNumber returns the number under which an item is stored.
func (c *queueClient) storedNumber(shown itemNumber) itemNumber {
	isResumed := c.firstResumed() <= shown && shown < c.firstUnread
	if isResumed {
		return c.resumed[shown-c.firstResumed()]
	}
	return shown
}

func (c *queueClient) Batch(ctx context.Context, ops ...*storage.Operation) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	writes := changes{}
	for _, op := range ops {
		if err := c.translate(ctx, op, writes); err != nil {
			return err
		}
	}
	// A change of the index alone waits for the next write. Until then, an item that was read is stored as unread.
	if len(writes) == 0 {
		return nil
	}
	index, err := parseQueueIndex(c.shownIndex)
	if err != nil {
		return err
	}
	// In the file, a resumed item stays dispatched even while the queue takes it for unread.
	index.next = max(index.next, c.firstUnread)
	index.dispatched = slices.Sorted(maps.Keys(c.dispatched))
	return c.file.write(ctx, index, writes)
}

// translate answers a read, or adds to writes what the operation means for the file. The caller holds mu.
func (c *queueClient) translate(ctx context.Context, op *storage.Operation, writes changes) (err error) {
	shown, isItem := parseItemKey(op.Key)
	switch {
	case op.Key == indexKey && isRead(op):
		op.Value = c.shownIndex
	case op.Key == indexKey:
		c.shownIndex = op.Value
	case isItem && isRead(op):
		op.Value, err = c.readItem(ctx, c.storedNumber(shown))
	case isItem && isDelete(op):
		c.deleteItem(c.storedNumber(shown), writes)
	case isRead(op):
		op.Value, err = c.file.read(ctx, op.Key)
	default:
		writes[op.Key] = op.Value
	}
	return err
}

// readItem counts the item as dispatched even if it cannot be read, since the queue moves on to the next either way.
func (c *queueClient) readItem(ctx context.Context, stored itemNumber) ([]byte, error) {
	item, err := c.file.read(ctx, stored.key())
	c.dispatched[stored] = dispatch{wasRead: err == nil}
	return item, err
}

// deleteItem adds the item's deletion to writes. An item that could not be read stays for the next start.
func (c *queueClient) deleteItem(stored itemNumber, writes changes) {
	if !c.dispatched[stored].wasRead {
		return
	}
	delete(c.dispatched, stored)
	writes[stored.key()] = nil
}

func (*queueClient) Walk(context.Context, storage.WalkFunc) error {
	return fmt.Errorf("listing the entries of a sending queue: %w", errors.ErrUnsupported)
}

func (c *queueClient) Close(ctx context.Context) error { return c.file.close(ctx) }

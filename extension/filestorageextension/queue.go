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

// queueClient stands between the Collector's sending queue and its file. Left to itself, that queue loses items in
// two ways. At its start, it deletes the items whose export had not ended, and only then adds them again.
// And it drops an item if it cannot write down that it has read it.
//
// So the queue is shown those items as unread, under the numbers just before its first unread one,
// and reading writes nothing:
//
//	stored    1       3   4   5        sent: 1, 3    next: 4
//	shown         2   3   4   5        sent: none    next: 2
//
// An item is never moved, and leaves the file only after the queue has been given it.
// The stored index lists every stored item, in a form that the queue can also use without this client.
type queueClient struct {
	file *queueFile

	mu sync.Mutex
	// shown is the index as the queue knows it.
	shown []byte
	// resumed has the stored numbers of the items that are shown as unread again. They end at firstUnread.
	resumed     []itemNumber
	firstUnread itemNumber
	// sent has the stored number of each item that the queue has asked for, in this run or before, and not deleted.
	// Its value is whether this run was given the item.
	sent map[itemNumber]bool
}

func openQueue(ctx context.Context, database walkingClient, h *handover, logger *zap.Logger) (walkingClient, error) {
	stored, err := plainClient{database}.Get(ctx, indexKey)
	if err != nil {
		return nil, err
	}
	index, err := parseQueueIndex(stored)
	if err != nil {
		return nil, damageError{fmt.Errorf("the queue's index is malformed: %w", err)}
	}
	c := &queueClient{firstUnread: index.next, sent: map[itemNumber]bool{}}
	for _, n := range index.sent {
		// The queue's own recovery can leave a number listed twice.
		if n < index.next {
			c.sent[n] = false
		}
	}
	c.resumed = slices.Sorted(maps.Keys(c.sent))
	if len(stored) > 0 {
		c.shown = queueIndex{next: c.firstResumed(), others: index.others}.marshal()
	}
	c.file = newQueueFile(database, h, logger)
	return c, nil
}

func (c *queueClient) firstResumed() itemNumber {
	return c.firstUnread - itemNumber(len(c.resumed))
}

// storedNumber returns the number under which an item is stored.
func (c *queueClient) storedNumber(shown itemNumber) itemNumber {
	if c.firstResumed() <= shown && shown < c.firstUnread {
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
	index, err := parseQueueIndex(c.shown)
	if err != nil {
		return err
	}
	index.next = max(index.next, c.firstUnread)
	index.sent = slices.Sorted(maps.Keys(c.sent))
	return c.file.write(ctx, index, writes)
}

// translate answers a read, or adds to writes what the operation means for the file.
func (c *queueClient) translate(ctx context.Context, op *storage.Operation, writes changes) (err error) {
	shown, isItem := parseItemKey(op.Key)
	n := c.storedNumber(shown)
	switch {
	case op.Key == indexKey && isRead(op):
		op.Value = c.shown
	case op.Key == indexKey:
		c.shown = op.Value
	case isItem && isRead(op):
		op.Value, err = c.file.read(ctx, n.key())
		c.sent[n] = err == nil
	case isItem && isDelete(op):
		// An item that could not be read stays for the next start.
		if c.sent[n] {
			delete(c.sent, n)
			writes[n.key()] = nil
		}
	case isRead(op):
		op.Value, err = c.file.read(ctx, op.Key)
	default:
		writes[op.Key] = op.Value
	}
	return err
}

func (*queueClient) Walk(context.Context, storage.WalkFunc) error {
	return fmt.Errorf("listing the entries of a sending queue: %w", errors.ErrUnsupported)
}

func (c *queueClient) Close(ctx context.Context) error { return c.file.close(ctx) }

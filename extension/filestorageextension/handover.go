package filestorageextension

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// stage is a client's place on the way that data takes through a collector.
type stage int

const (
	processorStage stage = iota
	connectorStage
	queueStage
)

// handover keeps stored data from ending up in memory alone. A component deletes its copy of data once the next
// component has taken the data. On a full disk the next one takes it into memory, which a stop would lose.
//
// Invariant: no member deletes anything while a member of a later stage has data that it could not store.
type handover struct {
	mu sync.Mutex
	// members is replaced, and never changed in place.
	members []member
}

// member is an open client.
type member interface {
	stage() stage
	// catchUp stores what it can, and returns nil if the client's owner then has nothing in memory alone.
	// It is cheap while the disk works.
	catchUp(context.Context) error
}

func (h *handover) join(m member) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.members = append(slices.Clip(h.members), m)
}

func (h *handover) leave(m member) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.members = slices.DeleteFunc(slices.Clone(h.members), func(other member) bool { return other == m })
}

func (h *handover) all() []member {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.members
}

func (h *handover) hasStageBefore(at stage) bool {
	return slices.ContainsFunc(h.all(), func(m member) bool { return m.stage() < at })
}

// catchUpStagesAfter returns nil if a member of this stage may delete.
func (h *handover) catchUpStagesAfter(ctx context.Context, at stage) error {
	for _, m := range h.all() {
		if m.stage() <= at {
			continue
		}
		if err := m.catchUp(ctx); err != nil {
			return fmt.Errorf("a later component cannot store what it was given: %w", err)
		}
	}
	return nil
}

// sourceClient is the client of a processor or a connector, as a member of a handover.
type sourceClient struct {
	walkingClient
	handover *handover
	at       stage
	// refusal points to the error of the latest batch that set a value, which is nil if that batch was stored.
	// The owner keeps a refused batch in memory and tries again.
	refusal atomic.Pointer[error]
}

func newSourceClient(client walkingClient, h *handover, at stage) *sourceClient {
	c := &sourceClient{walkingClient: client, handover: h, at: at}
	c.refusal.Store(new(error))
	h.join(c)
	return c
}

func (c *sourceClient) stage() stage { return c.at }

func (c *sourceClient) catchUp(context.Context) error { return *c.refusal.Load() }

func (c *sourceClient) Batch(ctx context.Context, ops ...*storage.Operation) error {
	err := c.tryBatch(ctx, ops)
	if slices.ContainsFunc(ops, isSet) {
		c.refusal.Store(&err)
	}
	return err
}

// tryBatch refuses the whole of a batch that deletes anything while a later stage is behind.
func (c *sourceClient) tryBatch(ctx context.Context, ops []*storage.Operation) error {
	if slices.ContainsFunc(ops, isDelete) {
		if err := c.handover.catchUpStagesAfter(ctx, c.at); err != nil {
			return err
		}
	}
	return c.walkingClient.Batch(ctx, ops...)
}

func (c *sourceClient) Close(ctx context.Context) error {
	c.handover.leave(c)
	return c.walkingClient.Close(ctx)
}

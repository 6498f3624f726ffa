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
// has taken it, and on a full disk the next takes it into memory, which a stop would lose.
// So no client deletes anything while one of a later stage has data that it could not store.
type handover struct {
	mu sync.Mutex
	// members is replaced, and never changed in place.
	members []member
}

// member is an open client.
type member interface {
	stage() stage
	// catchUp returns nil if the client's owner has nothing in memory alone. It is cheap while the disk works.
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
	// refusal is the result of the latest batch that set a value. The owner keeps a refused batch and tries again.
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
	var err error
	if slices.ContainsFunc(ops, isDelete) {
		err = c.handover.catchUpStagesAfter(ctx, c.at)
	}
	if err == nil {
		err = c.walkingClient.Batch(ctx, ops...)
	}
	if slices.ContainsFunc(ops, isSet) {
		c.refusal.Store(&err)
	}
	return err
}

func (c *sourceClient) Close(ctx context.Context) error {
	c.handover.leave(c)
	return c.walkingClient.Close(ctx)
}

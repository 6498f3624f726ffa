package spawnlinkprocessor

import (
	"context"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/tenant"
)

// maxDeliveryBytes keeps a batch of released records within gRPC's default 4 MiB.
const maxDeliveryBytes = 3 << 20

// route is where released records go, and as whose.
type route struct {
	lane   *lane
	tenant lineage.Tenant
}

// delivery is stamped records in an outbox.
type delivery struct {
	route
	items []*item
	size  int64
}

// dispatch puts stamped items in their lanes' outboxes.
func (g *gate) dispatch(items []*item) {
	if len(items) == 0 {
		return
	}
	g.room.tidy()
	open := map[route]*delivery{}
	for _, it := range items {
		d := open[it.cohort.route]
		if d != nil && d.size+it.size > maxDeliveryBytes {
			d.lane.outbox.Add(d)
			d = nil
		}
		if d == nil {
			d = &delivery{route: it.cohort.route}
			open[d.route] = d
		}
		d.items = append(d.items, it)
		d.size += it.size
		g.leavingBytes += it.size
	}
	for _, d := range open {
		d.lane.outbox.Add(d)
	}
}

// Send gives the next consumer a copy, which it is free to change before it refuses.
func (d *delivery) Send(ctx context.Context) error {
	b := d.lane.signal.newBatch()
	b.add(d.items)
	return b.send(tenant.Context(ctx, d.tenant))
}

// Finish frees the records' room, and their stored copies.
func (d *delivery) Finish(refusal error) {
	g := d.lane.gate
	if refusal != nil {
		g.countLoss(len(d.items), refusal)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.account(d.items, -1)
	g.leavingBytes -= d.size
	for _, it := range d.items {
		if it.cohort.undelivered--; it.cohort.undelivered == 0 {
			g.journal.Delete(it.cohort.key)
		}
	}
}

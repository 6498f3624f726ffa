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
	queue  *signalQueue
	tenant lineage.Tenant
}

// delivery is stamped records in an outbox.
type delivery struct {
	route
	items []*item
	size  int64
}

// dispatch puts stamped items in their signals' outboxes.
func (p *linkProcessor) dispatch(items []*item) {
	if len(items) == 0 {
		return
	}
	p.pending.compact()
	open := map[route]*delivery{}
	for _, it := range items {
		d := open[it.held.route]
		if d != nil && d.size+it.size > maxDeliveryBytes {
			d.queue.outbox.Add(d)
			d = nil
		}
		if d == nil {
			d = &delivery{route: it.held.route}
			open[d.route] = d
		}
		d.items = append(d.items, it)
		d.size += it.size
		p.releasedBytes += it.size
	}
	for _, d := range open {
		d.queue.outbox.Add(d)
	}
}

// Send gives the next consumer a copy, which it is free to change before it refuses.
func (d *delivery) Send(ctx context.Context) error {
	b := d.queue.signal.newBatch()
	b.add(d.items)
	return b.send(tenant.Context(ctx, d.tenant))
}

// Finish frees the records' room, and their stored copies.
func (d *delivery) Finish(ctx context.Context, refusal error) {
	p := d.queue.processor
	if refusal != nil {
		p.countLoss(len(d.items), refusal)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.account(d.items, -1)
	p.releasedBytes -= d.size
	var delivered []string
	for _, it := range d.items {
		it.held.undelivered--
		if it.held.undelivered == 0 {
			delivered = append(delivered, it.held.key)
		}
	}
	p.journal.Delete(ctx, delivered...)
}

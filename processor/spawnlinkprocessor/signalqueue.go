package spawnlinkprocessor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/outbox"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/shared"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/tenant"
)

var factBuffers = sync.Pool{New: func() any { return new(codex.Facts) }}

// signalQueue takes the records of one pipeline, and delivers those that were held.
type signalQueue struct {
	share     *shared.Share[*linkProcessor]
	processor *linkProcessor
	signal    signal
	outbox    *outbox.Outbox[*delivery]
}

func newSignalQueue(share *shared.Share[*linkProcessor], s signal) *signalQueue {
	p := share.State
	q := &signalQueue{share: share, processor: p, signal: s, outbox: outbox.New[*delivery](p.logger, p.health)}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queues[s.name().String()] = q
	return q
}

func (*signalQueue) Capabilities() consumer.Capabilities {
	return consumer.Capabilities{MutatesData: true}
}

func (q *signalQueue) Start(ctx context.Context, host component.Host) error {
	if err := q.share.Start(ctx, host); err != nil {
		return err
	}
	q.outbox.Start()
	return nil
}

// Shutdown flushes both queues. This signal's exporters may stop next, and some,
// such as the file exporter, then stop for the other signal too.
func (q *signalQueue) Shutdown(ctx context.Context) error {
	q.share.Stopping()
	stored := q.processor.journal.Durable()
	var draining sync.WaitGroup
	for _, open := range q.processor.flush(q) {
		draining.Go(func() { open.outbox.Drain(ctx, stored) })
	}
	draining.Wait()
	var undelivered []*item
	for _, d := range q.outbox.Close() {
		undelivered = append(undelivered, d.items...)
	}
	q.processor.storeRest(undelivered)
	var err error
	if len(undelivered) > 0 && !stored {
		err = fmt.Errorf("%d records were still undelivered at shutdown, and no storage keeps them", len(undelivered))
		q.processor.countLoss(len(undelivered), err)
	}
	return errors.Join(err, q.share.Shutdown(ctx))
}

func (q *signalQueue) consume(ctx context.Context, b batch) error {
	p := q.processor
	who, err := tenant.Keys(p.config.MetadataKeys).Of(ctx)
	if err != nil {
		return consumererror.NewPermanent(err)
	}
	facts := factBuffers.Get().(*codex.Facts)
	defer func() {
		facts.Reset()
		factBuffers.Put(facts)
	}()
	var waiting []*item
	if items := b.read(facts, toStamp); len(items) > 0 || len(facts.List) > 0 {
		waiting = p.classify(ctx, q, who, facts.List, items)
		q.separate(b, items, waiting)
	}

	// Nothing is held until the batch is sure to be acknowledged.
	refused, err := q.forward(ctx, b)
	if err != nil && (len(waiting) == 0 || !consumererror.IsPermanent(err)) {
		p.cancel(waiting)
		if b.mutable() {
			b.add(waiting) // for a sender that offers the same batch again
		}
		return err
	}
	q.keep(who, append(refused, waiting...))
	if facts.Records > 0 || len(refused) > 0 {
		p.journal.Commit(ctx)
	}
	return nil
}

// separate takes the waiting items out of the batch, and moves those that are
// stamped on their resource under one of their own.
func (q *signalQueue) separate(b batch, items, waiting []*item) {
	if q.processor.config.WriteTo == TargetRecord {
		b.take(waiting)
		return
	}
	b.take(items)
	b.add(slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return it.resourceStamp == nil }))
}

// forward sends on what need not wait. Codex never sends an export again, so
// if the next consumer refuses for now, forward returns the records, with room
// reserved, in place of the error.
func (q *signalQueue) forward(ctx context.Context, b batch) (refused []*item, err error) {
	count := b.count()
	if count == 0 {
		return nil, nil
	}
	err = b.send(ctx)
	switch {
	case err == nil:
		q.outbox.Hurry()
		return nil, nil
	case consumererror.IsPermanent(err):
		q.processor.countLoss(count, err)
		return nil, err
	case b.count() == 0:
		return nil, err // the consumer has moved the records away, so there is nothing to keep
	}
	refused = b.read(new(codex.Facts), everyRecord)
	for _, it := range refused {
		it.subject = codex.Subject{}
	}
	if !q.processor.reserve(refused) {
		return nil, fmt.Errorf("max_held_mib is reached and the next consumer refuses: %w", err)
	}
	b.copyOut(refused)
	return refused, nil
}

// keep stores and holds items that have room reserved.
func (q *signalQueue) keep(who lineage.Tenant, items []*item) {
	if len(items) == 0 {
		return
	}
	h := &heldBatch{route: route{q, who}}
	q.processor.storeHeld(h, items)
	q.processor.admit(h, items)
}

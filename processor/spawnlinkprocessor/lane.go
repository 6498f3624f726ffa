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

// lane is the processor in one pipeline.
type lane struct {
	share  *shared.Share[*gate]
	gate   *gate
	signal signal
	outbox *outbox.Outbox[*delivery]
}

func newLane(share *shared.Share[*gate], s signal) *lane {
	g := share.State
	l := &lane{share: share, gate: g, signal: s, outbox: outbox.New[*delivery](g.logger, g.health)}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lanes[s.name().String()] = l
	return l
}

func (*lane) Capabilities() consumer.Capabilities { return consumer.Capabilities{MutatesData: true} }

func (l *lane) Start(ctx context.Context, host component.Host) error {
	if err := l.share.Start(ctx, host); err != nil {
		return err
	}
	l.outbox.Start()
	return nil
}

// Shutdown flushes both lanes. This lane's exporters may stop next, and some,
// such as the file exporter, then stop for the other signal too.
func (l *lane) Shutdown(ctx context.Context) error {
	l.share.Stopping()
	stored := l.gate.journal.Durable()
	var draining sync.WaitGroup
	for _, open := range l.gate.flush(l) {
		draining.Go(func() { open.outbox.Drain(ctx, stored) })
	}
	draining.Wait()
	var left []*item
	for _, d := range l.outbox.Close() {
		left = append(left, d.items...)
	}
	l.gate.storeRest(left)
	var err error
	if len(left) > 0 && !stored {
		err = fmt.Errorf("%d records were still undelivered at shutdown, and no storage keeps them", len(left))
		l.gate.countLoss(len(left), err)
	}
	return errors.Join(err, l.share.Shutdown(ctx))
}

func (l *lane) consume(ctx context.Context, b batch) error {
	g := l.gate
	who, err := tenant.Keys(g.config.MetadataKeys).Of(ctx)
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
		waiting = g.sort(ctx, l, who, facts.List, items)
		l.separate(b, items, waiting)
	}

	// Nothing is held until the batch is sure to be acknowledged.
	refused, err := l.forward(ctx, b)
	if err != nil && (len(waiting) == 0 || !consumererror.IsPermanent(err)) {
		g.cancel(waiting)
		if b.mutable() {
			b.add(waiting) // for a sender that offers the same batch again
		}
		return err
	}
	l.keep(who, append(refused, waiting...))
	if facts.Records > 0 || len(refused) > 0 {
		g.journal.Commit(ctx)
	}
	return nil
}

// separate takes the waiting items out of the batch, and moves those that are
// stamped on their resource under one of their own.
func (l *lane) separate(b batch, items, waiting []*item) {
	if l.gate.config.WriteTo == TargetRecord {
		b.take(waiting)
		return
	}
	b.take(items)
	b.add(slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return it.resourceStamp == nil }))
}

// forward sends on what need not wait. Codex never sends an export again, so
// if the next consumer refuses for now, forward returns the records, with room
// reserved, in place of the error.
func (l *lane) forward(ctx context.Context, b batch) (refused []*item, err error) {
	count := b.count()
	if count == 0 {
		return nil, nil
	}
	switch err = b.send(ctx); {
	case err == nil:
		l.outbox.Hurry()
		return nil, nil
	case consumererror.IsPermanent(err):
		l.gate.countLoss(count, err)
		return nil, err
	case b.count() == 0:
		return nil, err // the consumer has moved the records away, so there is nothing to keep
	}
	refused = b.read(new(codex.Facts), everyRecord)
	for _, it := range refused {
		it.subject = codex.Subject{}
	}
	if !l.gate.reserve(refused) {
		return nil, fmt.Errorf("max_held_mib is reached and the next consumer refuses: %w", err)
	}
	b.copyOut(refused)
	return refused, nil
}

// keep stores and holds items that have room reserved.
func (l *lane) keep(who lineage.Tenant, items []*item) {
	if len(items) == 0 {
		return
	}
	c := &cohort{route: route{l, who}}
	l.gate.storeHeld(c, items)
	l.gate.admit(c, items)
}

package agenttraceconnector

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/connector/agenttraceconnector/internal/metadata"
	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/journal"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/outbox"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/tenant"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// tick is how often the assemblers are asked for the spans whose wait is over.
const tick = 500 * time.Millisecond

// traceConnector is the state that the instances share, one for each pair of input and output signal.
type traceConnector struct {
	id             component.ID
	config         *Config
	options        agentspan.Options
	traceStateKeys codex.TraceStateKeys
	prices         *price.Follower
	maxBytes       int64
	logger         *zap.Logger
	health         *health.Status
	metrics        *metadata.TelemetryBuilder
	// next is nil with no traces pipeline, and meter with no metrics pipeline.
	next   consumer.Traces
	meter  *meter
	outbox *outbox.Outbox[*delivery]
	// journal is nil with no storage.
	journal       *journal.Journal
	stop          context.CancelFunc
	tickers       sync.WaitGroup
	warnUnstamped sync.Once

	mu                          sync.Mutex
	assemblers                  map[lineage.Tenant]*agentspan.Assembler
	heldBytes, undeliveredBytes int64
	lastDelivery                uint64
	overflow                    overflow
}

func newConnector(set connector.Settings, config *Config, status *health.Status) (*traceConnector, error) {
	metrics, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	prices, err := config.PriceFiles.Follow(config.Prices, func(err error) { set.Logger.Warn("Cannot read new prices", zap.Error(err)) })
	if err != nil {
		return nil, err
	}
	c := &traceConnector{
		id: set.ID, config: config, prices: prices, maxBytes: config.MaxHeldMiB << 20, traceStateKeys: config.TraceStateAttributes.keys(),
		logger: set.Logger, health: status, metrics: metrics, outbox: outbox.New[*delivery](set.Logger, status), stop: func() {},
		assemblers: map[lineage.Tenant]*agentspan.Assembler{}, overflow: overflow{condition: status.NewCondition()},
	}
	c.options = agentspan.Options{
		// A wait that ends between two ticks must still end within settle.
		Settle:  max(config.Settle-tick, config.Settle/2),
		Timeout: config.TurnTimeout, InteractiveTimeout: config.InteractiveTimeout, MaxBytes: c.maxBytes, Content: config.CaptureContent,
		OmitOnInvalid: config.FailOnError, Stored: config.Storage != nil, Notice: c.notice, Unlogged: unloggedRules[config.UnloggedWork],
		ExitWait: config.TurnTimeout,
	}
	if parent, valid := agentspan.ParseParent(config.Traceparent); valid {
		c.options.Parent = parent
	} else if config.Traceparent != "" {
		c.notice(agentspan.InvalidParent, config.Traceparent)
	}
	return c, c.observeGauges()
}

// Start restores what is stored, and starts the clock.
func (c *traceConnector) Start(ctx context.Context, host component.Host) error {
	lastSender, err := c.restore(ctx, host)
	if err != nil {
		return err
	}
	c.outbox.Start()
	if c.isNewSender(lastSender) {
		c.editAll(ctx, (*agentspan.Assembler).Finish)
	}
	if lastSender != c.config.SenderInstance {
		c.journal.Put(senderKey, []byte(c.config.SenderInstance))
		c.journal.Flush(ctx)
	}
	var running context.Context
	running, c.stop = context.WithCancel(context.Background())
	c.tickers.Go(func() { everyTick(running, func() { c.editAll(running, (*agentspan.Assembler).Emit) }) })
	if c.meter != nil {
		// On a goroutine of its own, a slow metrics pipeline delays no span.
		c.tickers.Go(func() { everyTick(running, func() { c.meter.export(running, c.journal.Flush) }) })
	}
	return nil
}

// isNewSender reports whether the Codex of the stored turns has ended, so that they are over.
func (c *traceConnector) isNewSender(last string) bool {
	return c.config.SenderInstance != "" && c.config.SenderInstance != last
}

func everyTick(ctx context.Context, do func()) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			do()
		case <-ctx.Done():
			return
		}
	}
}

// Shutdown closes every open turn, unless storage keeps them for the next start.
func (c *traceConnector) Shutdown(ctx context.Context) error {
	c.stop()
	c.tickers.Wait()
	c.editAll(ctx, (*agentspan.Assembler).Emit)
	if !c.isKeptForNextStart() {
		c.editAll(ctx, (*agentspan.Assembler).Finish)
	}
	stored := c.isKeptForNextStart()
	left := 0
	c.outbox.Drain(ctx, stored)
	for _, d := range c.outbox.Close() {
		left += d.spans
	}
	var err error
	if left > 0 && !stored {
		err = fmt.Errorf("%d agent spans were still undelivered at shutdown, and no storage keeps them", left)
		c.countLoss(left, err)
	}
	exportedAll := !stored && left == 0 && c.next != nil
	if exportedAll {
		c.journal.DiscardIfStale(ctx)
	}
	c.metrics.Shutdown()
	err = errors.Join(err, c.journal.Close(ctx))
	if c.meter != nil {
		err = errors.Join(err, c.meter.shutdown(ctx))
	}
	return err
}

// isKeptForNextStart reports whether storage has all of the state, or all that the state follows from.
func (c *traceConnector) isKeptForNextStart() bool {
	return c.journal.Durable() || c.journal.Repeatable()
}

func (c *traceConnector) newEvents() *codex.Events {
	events := &codex.Events{User: c.config.UserID.fromEmail(), KeepResource: marshalResource, TraceStateKeys: c.traceStateKeys}
	if c.config.CaptureContent {
		events.MaxContentChars = c.config.MaxContentChars
	}
	return events
}

func (c *traceConnector) consume(ctx context.Context, events *codex.Events) error {
	if len(events.List) == 0 {
		return nil
	}
	who, err := tenant.Keys(c.config.MetadataKeys).Of(ctx)
	if err != nil {
		return consumererror.NewPermanent(err)
	}
	if events.Unstamped {
		c.warnUnstamped.Do(func() {
			c.logger.Warn("Codex's records arrive with no lineage, so children may not appear under their spawn calls. " +
				"Put the spawn_link processor before agent_trace, in both the logs and the traces pipeline.")
		})
	}
	if err := c.makeRoom(ctx); err != nil {
		return err
	}
	c.mu.Lock()
	// What a batch completes is emitted in the same edit, which saves a write.
	deliveries := c.edit(who, func(as *agentspan.Assembler, now time.Time) []agentspan.Span {
		as.Add(now, events.List...)
		return as.Emit(now)
	})
	c.mu.Unlock()
	c.journal.Commit(ctx)
	c.send(deliveries)
	return nil
}

// change is done to an assembler at a time, and returns the spans to export.
type change func(*agentspan.Assembler, time.Time) []agentspan.Span

// edit changes a tenant's assembler, under the lock, and stages the whole effect
// as one edit of the journal. It returns deliveries, which must be committed before they are sent.
func (c *traceConnector) edit(who lineage.Tenant, do change) []*delivery {
	as := c.assemblers[who]
	if as == nil {
		as = agentspan.New(c.options)
		c.assemblers[who] = as
	}
	var edit journal.Edit
	c.heldBytes -= as.Bytes()
	spans := priceSpans(do(as, time.Now()), c.prices.Table())
	deliveries := c.pack(&edit, who, spans)
	c.save(&edit, who, as)
	c.journal.Apply(edit)
	if c.meter != nil {
		c.meter.count(who, spans)
	}
	if c.heldBytes += as.Bytes(); as.Bytes() == 0 {
		delete(c.assemblers, who)
	}
	return deliveries
}

func (c *traceConnector) editAll(ctx context.Context, do change) {
	var deliveries []*delivery
	c.mu.Lock()
	for who := range c.assemblers {
		deliveries = append(deliveries, c.edit(who, do)...)
	}
	c.reportOverflow()
	c.mu.Unlock()
	c.journal.Flush(ctx)
	c.send(deliveries)
}

func (c *traceConnector) send(deliveries []*delivery) {
	for _, d := range deliveries {
		c.outbox.Add(d)
	}
}

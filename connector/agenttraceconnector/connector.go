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

// traceConnector is the state behind the inlets, of which there is one for each pair of input and output signal.
//
// Invariants:
//   - An assembler changes only in edit, so its records and the spans that it emitted are stored together.
//   - A delivery enters the outbox only after the journal has been asked to store it.
//   - heldBytes is the sum of the assemblers' Bytes, and undeliveredBytes that of the unfinished deliveries' payloads.
type traceConnector struct {
	id             component.ID
	config         *Config
	options        agentspan.Options
	traceStateKeys codex.TraceStateKeys
	prices         *price.Follower
	maxBytes       int64
	logger         *zap.Logger
	health         *health.Status
	// metrics are the connector's own. Those of Codex's work go through meter.
	metrics *metadata.TelemetryBuilder
	// next is nil with no traces pipeline.
	next consumer.Traces
	// meter is nil with no metrics pipeline.
	meter  *meter
	outbox *outbox.Outbox[*delivery]
	// journal is nil with no storage. Its methods then do nothing.
	journal       *journal.Journal
	stop          context.CancelFunc
	tickers       sync.WaitGroup
	warnUnstamped sync.Once

	// mu guards the fields below, and the assemblers themselves.
	mu               sync.Mutex
	assemblers       map[lineage.Tenant]*agentspan.Assembler
	heldBytes        int64
	undeliveredBytes int64
	// lastDelivery is the serial number in the latest delivery's key.
	lastDelivery uint64
	overflow     overflow
}

func newConnector(set connector.Settings, config *Config, status *health.Status) (*traceConnector, error) {
	metrics, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	prices, err := config.PriceFiles.Follow(config.Prices, func(err error) {
		set.Logger.Warn("Cannot read new prices", zap.Error(err))
	})
	if err != nil {
		return nil, err
	}
	c := &traceConnector{
		id:             set.ID,
		config:         config,
		traceStateKeys: config.TraceStateAttributes.keys(),
		prices:         prices,
		maxBytes:       config.MaxHeldMiB << 20,
		logger:         set.Logger,
		health:         status,
		metrics:        metrics,
		outbox:         outbox.New[*delivery](set.Logger, status),
		stop:           func() {},
		assemblers:     map[lineage.Tenant]*agentspan.Assembler{},
		overflow:       overflow{condition: status.NewCondition()},
	}
	c.options = agentspan.Options{
		// A wait that ends between two ticks must still end within settle.
		Settle:             max(config.Settle-tick, config.Settle/2),
		Timeout:            config.TurnTimeout,
		InteractiveTimeout: config.InteractiveTimeout,
		ExitWait:           config.TurnTimeout,
		MaxBytes:           c.maxBytes,
		Unlogged:           unloggedRules[config.UnloggedWork],
		Content:            config.CaptureContent,
		OmitOnInvalid:      config.FailOnError,
		Stored:             config.Storage != nil,
		Notice:             c.notice,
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
	c.startTickers()
	return nil
}

func (c *traceConnector) startTickers() {
	ctx, stop := context.WithCancel(context.Background())
	c.stop = stop
	emitSpans := func() { c.editAll(ctx, (*agentspan.Assembler).Emit) }
	c.tickers.Go(func() { everyTick(ctx, emitSpans) })
	if c.meter != nil {
		// On a goroutine of its own, a slow metrics pipeline delays no span.
		exportMetrics := func() { c.meter.export(ctx, c.journal.Flush) }
		c.tickers.Go(func() { everyTick(ctx, exportMetrics) })
	}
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
	err := c.closeOutbox(ctx)
	c.metrics.Shutdown()
	err = errors.Join(err, c.journal.Close(ctx))
	if c.meter != nil {
		err = errors.Join(err, c.meter.shutdown(ctx))
	}
	return err
}

// closeOutbox delivers what it can, and returns an error if any spans are lost.
func (c *traceConnector) closeOutbox(ctx context.Context) error {
	isKept := c.isKeptForNextStart() // Shutdown's last edit may have changed the answer.
	c.outbox.Drain(ctx, isKept)
	undelivered := 0
	for _, d := range c.outbox.Close() {
		undelivered += d.spans
	}
	if isKept {
		return nil
	}
	if undelivered > 0 {
		err := fmt.Errorf("%d agent spans were still undelivered at shutdown, and no storage keeps them", undelivered)
		c.countLoss(undelivered, err)
		return err
	}
	if c.next != nil {
		c.journal.DiscardIfStale(ctx) // All has been exported, so an older state would only repeat it.
	}
	return nil
}

// isKeptForNextStart reports whether storage has all of the state, or all that the state follows from.
func (c *traceConnector) isKeptForNextStart() bool {
	return c.journal.Durable() || c.journal.Repeatable()
}

func (c *traceConnector) newEvents() *codex.Events {
	events := &codex.Events{
		User:           c.config.UserID.fromEmail(),
		KeepResource:   marshalResource,
		TraceStateKeys: c.traceStateKeys,
	}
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

// edit changes a tenant's assembler, and stages the whole effect as one edit of the journal. The caller holds the lock,
// and must commit the journal before it sends the deliveries.
func (c *traceConnector) edit(who lineage.Tenant, do change) []*delivery {
	as := c.assemblers[who]
	if as == nil {
		as = agentspan.New(c.options)
		c.assemblers[who] = as
	}
	bytesBefore := as.Bytes()
	emitted := do(as, time.Now())
	spans := priceSpans(emitted, c.prices.Table())

	var edit journal.Edit
	deliveries := c.pack(&edit, who, spans)
	c.save(&edit, who, as)
	c.journal.Apply(edit)
	if c.meter != nil {
		c.meter.count(who, spans)
	}

	c.heldBytes += as.Bytes() - bytesBefore
	if as.Bytes() == 0 {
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

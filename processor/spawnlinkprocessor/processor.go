package spawnlinkprocessor

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/processor"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/journal"
	"github.com/spawnlink/otelcol-codex/processor/spawnlinkprocessor/internal/metadata"
)

// upkeepInterval is how often old state is forgotten and a failed write is retried.
const upkeepInterval = time.Second

// linkProcessor is the state that the logs pipeline and the traces pipeline share.
type linkProcessor struct {
	id       component.ID
	config   *Config
	evidence lineage.Evidence
	maxBytes int64
	logger   *zap.Logger
	health   *health.Status
	metrics  *metadata.TelemetryBuilder
	// journal is nil with no storage.
	journal *journal.Journal
	stop    context.CancelFunc
	workers sync.WaitGroup
	// admitted wakes the goroutine that ends waits.
	admitted chan struct{}

	mu sync.Mutex
	// queues is by the name of the signal.
	queues  map[string]*signalQueue
	linker  *lineage.Linker
	pending *pendingRecords
	// A record counts as held from before it is acknowledged until it is
	// delivered, and as released once it is in an outbox.
	heldRecords, heldBytes, releasedBytes int64
	store                                 storeIndex
	versions                              versionLabels
	versioned                             bool
	warned                                map[codex.Shortfall]bool
}

func newLinkProcessor(set processor.Settings, config *Config, status *health.Status) (*linkProcessor, error) {
	evidence, err := lineage.TelemetryEvidence.Parse(config.Evidence...)
	if err != nil {
		return nil, err
	}
	metrics, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	p := &linkProcessor{
		id:       set.ID,
		config:   config,
		evidence: evidence,
		maxBytes: config.MaxHeldMiB << 20,
		logger:   set.Logger,
		health:   status,
		metrics:  metrics,
		stop:     func() {},
		admitted: make(chan struct{}, 1),
		queues:   map[string]*signalQueue{},
		linker:   lineage.New(lineage.Options{Evidence: evidence, MaxAgents: config.MaxAgents, Retention: config.Retention}),
		pending:  newPendingRecords(),
		versions: versionLabels{},
		warned:   map[codex.Shortfall]bool{},
	}
	return p, p.observeGauges()
}

// Start restores what is stored, and starts the clocks.
func (p *linkProcessor) Start(ctx context.Context, host component.Host) error {
	if err := p.restore(ctx, host); err != nil {
		return err
	}
	var running context.Context
	running, p.stop = context.WithCancel(context.Background())
	p.workers.Go(func() { p.endWaits(running) })
	p.workers.Go(func() { p.runUpkeep(running) })
	return nil
}

// Shutdown follows that of both signal queues, so nothing waits any more.
func (p *linkProcessor) Shutdown(ctx context.Context) error {
	p.stop()
	p.workers.Wait()
	p.metrics.Shutdown()
	return p.journal.Close(ctx)
}

func (p *linkProcessor) endWaits(ctx context.Context) {
	for {
		// Every wait is as long as any other, so only the oldest needs a timer.
		var due <-chan time.Time
		admitted := p.admitted
		if next, waiting := p.expire(time.Now()); waiting {
			due = time.After(time.Until(next))
			admitted = nil
		}
		select {
		case <-due:
		case <-admitted:
		case <-ctx.Done():
			return
		}
	}
}

func (p *linkProcessor) runUpkeep(ctx context.Context) {
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			p.mu.Lock()
			p.forget(now)
			p.mu.Unlock()
			p.sweep(ctx, now)
			p.journal.Flush(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (p *linkProcessor) forget(now time.Time) { p.store.forgotten += p.linker.Forget(now) }

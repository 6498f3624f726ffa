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

// upkeepInterval is how often old state is forgotten and deletions are written.
const upkeepInterval = time.Second

// gate is the state that the logs lane and the traces lane share.
type gate struct {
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
	// seated wakes the goroutine that ends waits.
	seated chan struct{}

	mu sync.Mutex
	// lanes is by the name of the signal.
	lanes  map[string]*lane
	linker *lineage.Linker
	room   *waitRoom
	// A record counts as held from before it is acknowledged until it is
	// delivered, and as leaving once it is in an outbox.
	heldRecords, heldBytes, leavingBytes int64
	store                                storeIndex
	versions                             versionLabels
	versioned                            bool
	warned                               map[codex.Shortfall]bool
}

func newGate(set processor.Settings, config *Config, status *health.Status) (*gate, error) {
	evidence, err := lineage.ParseEvidence(config.Evidence...)
	if err != nil {
		return nil, err
	}
	metrics, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	g := &gate{
		id: set.ID, config: config, evidence: evidence, maxBytes: config.MaxHeldMiB << 20,
		logger: set.Logger, health: status, metrics: metrics, stop: func() {}, seated: make(chan struct{}, 1),
		lanes:    map[string]*lane{},
		linker:   lineage.New(lineage.Options{Evidence: evidence, MaxAgents: config.MaxAgents, Retention: config.Retention}),
		room:     newWaitRoom(),
		versions: versionLabels{},
		warned:   map[codex.Shortfall]bool{},
	}
	return g, g.observeGauges()
}

// Start restores what is stored, and starts the clocks.
func (g *gate) Start(ctx context.Context, host component.Host) error {
	if err := g.restore(ctx, host); err != nil {
		return err
	}
	var running context.Context
	running, g.stop = context.WithCancel(context.Background())
	g.workers.Go(func() { g.endWaits(running) })
	g.workers.Go(func() { g.keepUp(running) })
	return nil
}

// Shutdown follows that of both lanes, so nothing waits any more.
func (g *gate) Shutdown(ctx context.Context) error {
	g.stop()
	g.workers.Wait()
	g.metrics.Shutdown()
	return g.journal.Close(ctx)
}

func (g *gate) endWaits(ctx context.Context) {
	for {
		// Every wait is as long as any other, so only the oldest needs a timer.
		var due <-chan time.Time
		seated := g.seated
		if next, waiting := g.expire(time.Now()); waiting {
			due, seated = time.After(time.Until(next)), nil
		}
		select {
		case <-due:
		case <-seated:
		case <-ctx.Done():
			return
		}
	}
}

func (g *gate) keepUp(ctx context.Context) {
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			g.mu.Lock()
			g.forget(now)
			g.mu.Unlock()
			g.sweep(ctx, now)
			g.journal.Flush(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (g *gate) forget(now time.Time) { g.store.forgotten += g.linker.Forget(now) }

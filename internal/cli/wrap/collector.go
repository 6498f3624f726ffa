package wrap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"go.opentelemetry.io/collector/otelcol"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/otelenv"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// runOverlay keeps all of the run however long it is.
const runOverlay = `
processors:
  history: {max_size_mib: 1000000}
`

// recordOverlay adds the user's history to the run's own.
const recordOverlay = `
processors:
  history/user: {path: %q}
service:
  pipelines:
    logs: {processors: &all [history, history/user, codex_redact, spawn_link]}
    traces: {processors: *all}
`

// backendOverlay also keeps the agent spans in a file, in case the backend does not take them.
const backendOverlay = `
exporters:
  backend: {}
  file: {path: %q, create_directory: true}
service: {pipelines: {traces/agents: {exporters: [file, backend]}}}
`

// literal keeps a config from expanding what looks like a variable in a path.
func literal(path string) string { return strings.ReplaceAll(path, "$", "$$") }

// collector is the private pipeline of one run, with what stands before and behind it.
type collector struct {
	home local.Home
	// run is the history in home, which has this run's records and no others.
	run *history.Store
	// recordIn is the folder of the user's history, or empty if the run is kept out of it.
	recordIn local.Home
	receiver launch.Receiver
	relay    *relay
	pipeline *local.Pipeline
	// backend is nil if agent spans are not forwarded.
	backend *backend
	log     heldLog
}

// startCollector leaves nothing behind if it fails. Unless recordIn is empty, the run also goes into that folder's history.
func startCollector(ctx context.Context, distribution local.Distribution, recordIn local.Home) (*collector, error) {
	dir, err := os.MkdirTemp("", "otelcol-codex-")
	if err != nil {
		return nil, fmt.Errorf("making a temporary folder for the run: %w", err)
	}
	c := &collector{home: local.Home(dir), relay: newRelay(), recordIn: recordIn}
	c.run = c.home.NewStore(&c.log)
	if err := c.start(ctx, distribution); err != nil {
		if errors.Is(err, history.ErrNewer) {
			err = fmt.Errorf("%w\n--no-history runs without it", err)
		}
		return nil, errors.Join(err, c.discard(ctx))
	}
	return c, nil
}

func (c *collector) start(ctx context.Context, distribution local.Distribution) error {
	var err error
	overlays := []string{runOverlay}
	if c.recordIn != "" {
		overlays = append(overlays, fmt.Sprintf(recordOverlay, literal(c.recordIn.History())))
	}

	settings := &distribution.Settings
	settings.LoggingOptions = []zap.Option{zap.WrapCore(func(zapcore.Core) zapcore.Core { return c.log.core(zap.ErrorLevel) })}
	if otelenv.Traces.HasEndpoint() {
		if c.backend, err = startBackend(ctx, &c.log); err != nil {
			return err
		}
		stock := settings.Factories
		settings.Factories = func() (otelcol.Factories, error) {
			factories, err := stock()
			if err == nil {
				factories.Exporters[backendType] = c.backend.factory()
			}
			return factories, err
		}
		overlays = append(overlays, fmt.Sprintf(backendOverlay, literal(filepath.Join(string(c.home), "agent-traces", "otlp.jsonl"))))
	}

	if c.pipeline, err = distribution.Start(ctx, c.home, overlays...); err != nil {
		return err
	}
	if c.receiver.HTTP, err = c.relay.front(c.pipeline.Receiver.HTTP); err != nil {
		return err
	}
	c.receiver.GRPC, err = c.relay.front(c.pipeline.Receiver.GRPC)
	return err
}

// stop flushes the pipeline to the histories and to the backend's queue.
func (c *collector) stop() error {
	c.relay.close()
	if c.pipeline == nil {
		return nil
	}
	return c.pipeline.Stop()
}

// deliver waits for the backend, if there is one, until ctx ends.
func (c *collector) deliver(ctx context.Context) error {
	if c.backend == nil {
		return nil
	}
	return c.backend.finish(ctx)
}

// discard ends a collector that has received nothing.
func (c *collector) discard(ctx context.Context) error {
	return errors.Join(c.stop(), c.deliver(ctx), c.run.Close(), os.RemoveAll(string(c.home)))
}

const maxHeldLines = 5

// heldLog keeps the collector's first complaints off the terminal while it is Codex's.
type heldLog struct {
	mu    sync.Mutex
	lines []error
}

func (l *heldLog) core(level zapcore.LevelEnabler) zapcore.Core {
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message", ConsoleSeparator: " "})
	return zapcore.NewCore(encoder, zapcore.AddSync(l), level)
}

func (l *heldLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.lines) < maxHeldLines {
		l.lines = append(l.lines, errors.New(strings.TrimSpace(string(line))))
	}
	return len(line), nil
}

func (l *heldLog) complaints() []error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines
}

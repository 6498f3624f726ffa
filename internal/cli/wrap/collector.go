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

// runOverlay gives the records to the run's own history first, and then to the processors that it is formatted with.
// The user's history, at the path, keeps the limit of its size.
const runOverlay = `
processors:
  run: {}
  history: {path: %q, max_size_mib: 0}
service:
  pipelines:
    logs: {processors: &all [run, %s]}
    traces: {processors: *all}
`

const backendOverlay = `
exporters:
  backend: {}
service: {pipelines: {traces/agents: {exporters: [backend]}}}
`

// literal keeps a config from expanding what looks like a variable in a path.
func literal(path string) string { return strings.ReplaceAll(path, "$", "$$") }

// collector is the private pipeline of one run, with what stands before and behind it.
// Only the user's history is on a disk, and nothing else waits for that.
type collector struct {
	// run has this run's records and no others.
	run *history.Memory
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
	c := &collector{relay: newRelay(), recordIn: recordIn}
	run, err := history.NewMemory(ctx, func(message string) { fmt.Fprintln(&c.log, "Warning:", message) })
	if err != nil {
		return nil, err
	}
	c.run = run
	if err := c.start(ctx, distribution); err != nil {
		if errors.Is(err, history.ErrNewer) {
			err = fmt.Errorf("%w\n--no-history runs without it", err)
		}
		return nil, errors.Join(err, c.discard(ctx))
	}
	return c, nil
}

func (c *collector) start(ctx context.Context, distribution local.Distribution) error {
	processors := "codex_redact, spawn_link"
	if c.recordIn != "" {
		processors = "history, " + processors
	}
	overlays := []string{fmt.Sprintf(runOverlay, literal(c.recordIn.History()), processors)}
	var err error
	if otelenv.Traces.HasEndpoint() {
		c.backend, err = startBackend(ctx, &c.log)
		if err != nil {
			return err
		}
		overlays = append(overlays, backendOverlay)
	}

	settings := &distribution.Settings
	settings.LoggingOptions = []zap.Option{zap.WrapCore(func(zapcore.Core) zapcore.Core { return c.log.core(zap.ErrorLevel) })}
	stock := settings.Factories
	settings.Factories = func() (otelcol.Factories, error) {
		factories, err := stock()
		if err != nil {
			return factories, err
		}
		factories.Processors[runType] = runFactory(c.run)
		if c.backend != nil {
			factories.Exporters[backendType] = c.backend.factory()
		}
		return factories, nil
	}

	const noFolder = ""
	c.pipeline, err = distribution.Start(ctx, noFolder, overlays...)
	if err != nil {
		return err
	}
	c.receiver.HTTP, err = c.relay.front(c.pipeline.Receiver.HTTP)
	if err != nil {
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
	return errors.Join(c.stop(), c.deliver(ctx), c.run.Close())
}

// save writes the run's history, and any agent spans, to a new temporary folder. It leaves nothing behind if it fails.
func (c *collector) save(ctx context.Context) (folder string, err error) {
	folder, err = os.MkdirTemp("", "otelcol-codex-")
	if err != nil {
		return "", err
	}
	err = c.run.SaveAs(ctx, local.Home(folder).History())
	if err == nil && c.backend != nil {
		err = c.backend.copies.save(filepath.Join(folder, "agent-traces", "otlp.jsonl"))
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(folder))
	}
	return folder, nil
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

package wrap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"go.opentelemetry.io/collector/otelcol"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/otelenv"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

// runOverlay adds gRPC, and keeps all of the run however long it is.
const runOverlay = `
receivers:
  otlp/private: {protocols: {grpc: {endpoint: %q, max_recv_msg_size_mib: 256}}}
exporters:
  file/linked: {rotation: {max_backups: 0}}
  file/agent_traces: {rotation: {max_backups: 0}}
`

const backendOverlay = `
exporters: {backend: {}}
service: {pipelines: {traces/agents: {exporters: [file/agent_traces, backend]}}}
`

// collector is the private pipeline of one run, with what stands before and behind it.
type collector struct {
	home     local.Home
	receiver launch.Receiver
	relay    *relay
	pipeline *local.Pipeline
	// backend is nil if agent spans are not forwarded.
	backend *backend
	log     heldLog
}

// startCollector leaves nothing behind if it fails.
func startCollector(ctx context.Context, distribution local.Distribution) (*collector, error) {
	dir, err := os.MkdirTemp("", "otelcol-codex-")
	if err != nil {
		return nil, fmt.Errorf("making a temporary folder for the run: %w", err)
	}
	c := &collector{home: local.Home(dir), relay: newRelay()}
	if err := c.start(ctx, distribution); err != nil {
		return nil, errors.Join(err, c.discard(ctx))
	}
	return c, nil
}

func (c *collector) start(ctx context.Context, distribution local.Distribution) error {
	grpcAddress, err := local.FreeAddress(ctx)
	if err != nil {
		return err
	}
	overlays := []string{fmt.Sprintf(runOverlay, grpcAddress)}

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
		overlays = append(overlays, backendOverlay)
	}

	if c.pipeline, err = distribution.Start(ctx, c.home, overlays...); err != nil {
		return err
	}
	if c.receiver.HTTP, err = c.relay.front(strings.TrimPrefix(c.pipeline.URL, "http://")); err != nil {
		return err
	}
	c.receiver.GRPC, err = c.relay.front(grpcAddress)
	return err
}

// stop flushes the pipeline to its files and to the backend's queue.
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
	return errors.Join(c.stop(), c.deliver(ctx), os.RemoveAll(string(c.home)))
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

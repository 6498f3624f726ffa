// Package historyprocessor records what passes through it in the local history.
//
// It is a processor, and not an exporter, so that it can stand before
// spawn_link: a record that waits there for evidence is in the history at once.
// It belongs to the otelcol-codex distribution alone.
package historyprocessor

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/collector/processor"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/shared"
)

// NewFactory returns the factory of the processor `history`.
func NewFactory() processor.Factory {
	f := new(factory)
	return processor.NewFactory(component.MustNewType("history"), func() component.Config { return &Config{} },
		processor.WithLogs(f.createLogs, component.StabilityLevelAlpha),
		processor.WithTraces(f.createTraces, component.StabilityLevelAlpha))
}

type factory struct{ recordings shared.Registry[*recording] }

// The sender is answered once the records are written. They go to the next component
// before that, so that its wait for the same disk runs at the same time as this one.

type logsProcessor struct {
	*shared.Share[*recording]
	consumer.Logs
}

func (f *factory) createLogs(
	_ context.Context, settings processor.Settings, config component.Config, next consumer.Logs,
) (processor.Logs, error) {
	share, err := f.join(settings, config, pipeline.SignalLogs)
	if err != nil {
		return nil, err
	}
	record, err := consumer.NewLogs(func(ctx context.Context, logs plog.Logs) error {
		wait := share.State.recorder.AddLogs(logs)
		defer wait()
		return next.ConsumeLogs(ctx, logs)
	})
	return logsProcessor{share, record}, err
}

type tracesProcessor struct {
	*shared.Share[*recording]
	consumer.Traces
}

func (f *factory) createTraces(
	_ context.Context, settings processor.Settings, config component.Config, next consumer.Traces,
) (processor.Traces, error) {
	share, err := f.join(settings, config, pipeline.SignalTraces)
	if err != nil {
		return nil, err
	}
	record, err := consumer.NewTraces(func(ctx context.Context, traces ptrace.Traces) error {
		wait := share.State.recorder.AddTraces(traces)
		defer wait()
		return next.ConsumeTraces(ctx, traces)
	})
	return tracesProcessor{share, record}, err
}

func (f *factory) join(settings processor.Settings, config component.Config, signal pipeline.Signal) (*shared.Share[*recording], error) {
	return f.recordings.Join(settings.ID, config, signal, func(*health.Status) (*recording, error) {
		return &recording{config: config.(*Config), logger: settings.Logger}, nil
	})
}

// recording is what the two signals share.
type recording struct {
	config   *Config
	logger   *zap.Logger
	recorder *history.Recorder
}

func (r *recording) Start(ctx context.Context, _ component.Host) (err error) {
	r.recorder, err = history.StartRecorder(ctx, r.config.Path, int64(r.config.MaxSizeMiB)<<20, r.logger)
	return err
}

func (r *recording) Shutdown(ctx context.Context) error {
	if r.recorder == nil {
		return nil
	}
	return r.recorder.Close(ctx)
}

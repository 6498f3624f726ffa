package spawnlinkprocessor

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/shared"
	"github.com/spawnlink/otelcol-codex/processor/spawnlinkprocessor/internal/metadata"
)

// NewFactory returns the factory of the spawn_link processor.
func NewFactory() processor.Factory {
	f := &factory{}
	return processor.NewFactory(metadata.Type, createDefaultConfig,
		processor.WithLogs(f.createLogs, metadata.LogsStability),
		processor.WithTraces(f.createTraces, metadata.TracesStability))
}

type factory struct {
	processors shared.Registry[*linkProcessor]
}

func (f *factory) createLogs(
	_ context.Context, set processor.Settings, config component.Config, next consumer.Logs,
) (processor.Logs, error) {
	q, err := f.createQueue(set, config, logsSignal{next})
	if err != nil {
		return nil, err
	}
	return logsProcessor{q, logsSignal{next}}, nil
}

func (f *factory) createTraces(
	_ context.Context, set processor.Settings, config component.Config, next consumer.Traces,
) (processor.Traces, error) {
	q, err := f.createQueue(set, config, tracesSignal{next})
	if err != nil {
		return nil, err
	}
	return tracesProcessor{q, tracesSignal{next}}, nil
}

func (f *factory) createQueue(set processor.Settings, config component.Config, s signal) (*signalQueue, error) {
	share, err := f.processors.Join(set.ID, config, s.name(), func(status *health.Status) (*linkProcessor, error) {
		return newLinkProcessor(set, config.(*Config), status)
	})
	if err != nil {
		return nil, err
	}
	return newSignalQueue(share, s), nil
}

type logsProcessor struct {
	*signalQueue
	logs logsSignal
}

func (p logsProcessor) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	return p.consume(ctx, p.logs.wrap(logs))
}

type tracesProcessor struct {
	*signalQueue
	traces tracesSignal
}

func (p tracesProcessor) ConsumeTraces(ctx context.Context, traces ptrace.Traces) error {
	return p.consume(ctx, p.traces.wrap(traces))
}

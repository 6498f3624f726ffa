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
	gates shared.Registry[*gate]
}

func (f *factory) createLogs(_ context.Context, set processor.Settings, config component.Config, next consumer.Logs) (processor.Logs, error) {
	l, err := f.createLane(set, config, logsSignal{next})
	if err != nil {
		return nil, err
	}
	return logsProcessor{l, logsSignal{next}}, nil
}

func (f *factory) createTraces(_ context.Context, set processor.Settings, config component.Config, next consumer.Traces) (processor.Traces, error) {
	l, err := f.createLane(set, config, tracesSignal{next})
	if err != nil {
		return nil, err
	}
	return tracesProcessor{l, tracesSignal{next}}, nil
}

func (f *factory) createLane(set processor.Settings, config component.Config, s signal) (*lane, error) {
	share, err := f.gates.Join(set.ID, config, s.name(), func(status *health.Status) (*gate, error) {
		return newGate(set, config.(*Config), status)
	})
	if err != nil {
		return nil, err
	}
	return newLane(share, s), nil
}

type logsProcessor struct {
	*lane
	logs logsSignal
}

func (p logsProcessor) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	return p.consume(ctx, p.logs.wrap(logs))
}

type tracesProcessor struct {
	*lane
	traces tracesSignal
}

func (p tracesProcessor) ConsumeTraces(ctx context.Context, traces ptrace.Traces) error {
	return p.consume(ctx, p.traces.wrap(traces))
}

package isolateprocessor

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/processor"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/queue"
	"github.com/spawnlink/otelcol-codex/processor/isolateprocessor/internal/metadata"
)

// NewFactory returns the factory of the isolate processor.
func NewFactory() processor.Factory {
	return processor.NewFactory(metadata.Type, createDefaultConfig,
		processor.WithLogs(createLogs, metadata.LogsStability),
		processor.WithMetrics(createMetrics, metadata.MetricsStability),
		processor.WithTraces(createTraces, metadata.TracesStability))
}

func createLogs(ctx context.Context, set processor.Settings, config component.Config, next consumer.Logs) (processor.Logs, error) {
	settings := queue.Settings(set.ID, set.TelemetrySettings)
	held, err := exporterhelper.NewLogs(ctx, settings, config, next.ConsumeLogs, queueOptions(config)...)
	if err != nil {
		return nil, err
	}
	isolated, err := consumer.NewLogs(isolate(next.ConsumeLogs, held.ConsumeLogs))
	return struct {
		component.Component
		consumer.Logs
	}{held, isolated}, err
}

func createMetrics(ctx context.Context, set processor.Settings, config component.Config, next consumer.Metrics) (processor.Metrics, error) {
	settings := queue.Settings(set.ID, set.TelemetrySettings)
	held, err := exporterhelper.NewMetrics(ctx, settings, config, next.ConsumeMetrics, queueOptions(config)...)
	if err != nil {
		return nil, err
	}
	isolated, err := consumer.NewMetrics(isolate(next.ConsumeMetrics, held.ConsumeMetrics))
	return struct {
		component.Component
		consumer.Metrics
	}{held, isolated}, err
}

func createTraces(ctx context.Context, set processor.Settings, config component.Config, next consumer.Traces) (processor.Traces, error) {
	settings := queue.Settings(set.ID, set.TelemetrySettings)
	held, err := exporterhelper.NewTraces(ctx, settings, config, next.ConsumeTraces, queueOptions(config)...)
	if err != nil {
		return nil, err
	}
	isolated, err := consumer.NewTraces(isolate(next.ConsumeTraces, held.ConsumeTraces))
	return struct {
		component.Component
		consumer.Traces
	}{held, isolated}, err
}

func queueOptions(config component.Config) []exporterhelper.Option {
	return queue.Options(config.(*Config).MaxHeldMiB, nil)
}

// isolate returns a consumer that never fails: it gives hold whatever next refuses.
func isolate[Data any](next, hold func(context.Context, Data) error) func(context.Context, Data) error {
	return func(ctx context.Context, data Data) error {
		if next(ctx, data) != nil {
			_ = hold(ctx, data) // a full queue logs and counts what it drops
		}
		return nil
	}
}

package codexredactprocessor

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"

	"github.com/spawnlink/otelcol-codex/processor/codexredactprocessor/internal/metadata"
)

var mutatesData = processorhelper.WithCapabilities(consumer.Capabilities{MutatesData: true})

// NewFactory returns the factory of the codex_redact processor.
func NewFactory() processor.Factory {
	return processor.NewFactory(metadata.Type, createDefaultConfig,
		processor.WithLogs(createLogs, metadata.LogsStability),
		processor.WithTraces(createTraces, metadata.TracesStability))
}

func createLogs(ctx context.Context, set processor.Settings, config component.Config, next consumer.Logs) (processor.Logs, error) {
	redactor := config.(*Config).redactor()
	return processorhelper.NewLogs(ctx, set, config, next, func(_ context.Context, logs plog.Logs) (plog.Logs, error) {
		redactor.Logs(logs)
		if logs.ResourceLogs().Len() == 0 {
			return logs, processorhelper.ErrSkipProcessingData
		}
		return logs, nil
	}, mutatesData)
}

func createTraces(ctx context.Context, set processor.Settings, config component.Config, next consumer.Traces) (processor.Traces, error) {
	redactor := config.(*Config).redactor()
	return processorhelper.NewTraces(ctx, set, config, next, func(_ context.Context, traces ptrace.Traces) (ptrace.Traces, error) {
		redactor.Traces(traces)
		if traces.ResourceSpans().Len() == 0 {
			return traces, processorhelper.ErrSkipProcessingData
		}
		return traces, nil
	}, mutatesData)
}

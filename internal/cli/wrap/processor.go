package wrap

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"

	"github.com/spawnlink/otelcol-codex/internal/history"
)

var runType = component.MustNewType("run")

// runFactory makes a processor that adds all that passes through it to the run's history.
//
//nolint:unparam // processorhelper sets the signatures.
func runFactory(run *history.Memory) processor.Factory {
	onlyReads := processorhelper.WithCapabilities(consumer.Capabilities{MutatesData: false})
	addLogs := func(ctx context.Context, logs plog.Logs) (plog.Logs, error) {
		run.AddLogs(ctx, logs)
		return logs, nil
	}
	addTraces := func(ctx context.Context, traces ptrace.Traces) (ptrace.Traces, error) {
		run.AddTraces(ctx, traces)
		return traces, nil
	}
	forLogs := func(ctx context.Context, set processor.Settings, config component.Config, next consumer.Logs) (processor.Logs, error) {
		return processorhelper.NewLogs(ctx, set, config, next, addLogs, onlyReads)
	}
	forTraces := func(
		ctx context.Context, set processor.Settings, config component.Config, next consumer.Traces,
	) (processor.Traces, error) {
		return processorhelper.NewTraces(ctx, set, config, next, addTraces, onlyReads)
	}
	return processor.NewFactory(runType, func() component.Config { return &struct{}{} },
		processor.WithLogs(forLogs, component.StabilityLevelBeta), processor.WithTraces(forTraces, component.StabilityLevelBeta))
}

package agentlogsconnector

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/spawnlink/otelcol-codex/connector/agentlogsconnector/internal/metadata"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/shared"
)

// NewFactory returns the factory of the agent_logs connector.
func NewFactory() connector.Factory {
	f := &factory{}
	return connector.NewFactory(metadata.Type, createDefaultConfig,
		connector.WithLogsToLogs(f.createLogs, metadata.LogsToLogsStability),
		connector.WithTracesToLogs(f.createTraces, metadata.TracesToLogsStability))
}

type factory struct {
	correlators shared.Registry[*correlator]
}

func (f *factory) createLogs(
	ctx context.Context, set connector.Settings, config component.Config, next consumer.Logs,
) (connector.Logs, error) {
	return f.create(ctx, set, config, pipeline.SignalLogs, next)
}

func (f *factory) createTraces(
	ctx context.Context, set connector.Settings, config component.Config, next consumer.Logs,
) (connector.Traces, error) {
	return f.create(ctx, set, config, pipeline.SignalTraces, next)
}

// create keeps the first next consumer: both lead to the same pipelines.
func (f *factory) create(
	ctx context.Context, set connector.Settings, config component.Config, signal pipeline.Signal, next consumer.Logs,
) (inlet, error) {
	share, err := f.correlators.Join(set.ID, config, signal, func(*health.Status) (*correlator, error) {
		return newCorrelator(ctx, set, config.(*Config), next)
	})
	return inlet{share}, err
}

// inlet is the connector for one input signal.
type inlet struct {
	*shared.Share[*correlator]
}

func (inlet) Capabilities() consumer.Capabilities { return consumer.Capabilities{MutatesData: false} }

func (in inlet) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	return in.State.hold(ctx, logs)
}

func (in inlet) ConsumeTraces(ctx context.Context, traces ptrace.Traces) error {
	return in.State.learn(ctx, traces)
}

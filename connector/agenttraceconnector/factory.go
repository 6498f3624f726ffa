package agenttraceconnector

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/spawnlink/otelcol-codex/connector/agenttraceconnector/internal/metadata"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/shared"
)

// NewFactory returns the factory of the agent_trace connector.
func NewFactory() connector.Factory {
	f := &factory{}
	return connector.NewFactory(metadata.Type, createDefaultConfig,
		connector.WithLogsToTraces(f.createLogs, metadata.LogsToTracesStability),
		connector.WithTracesToTraces(f.createTraces, metadata.TracesToTracesStability))
}

type factory struct {
	connectors shared.Registry[*traceConnector]
}

func (f *factory) createLogs(_ context.Context, set connector.Settings, config component.Config, next consumer.Traces) (connector.Logs, error) {
	return f.create(set, config, pipeline.SignalLogs, next)
}

func (f *factory) createTraces(_ context.Context, set connector.Settings, config component.Config, next consumer.Traces) (connector.Traces, error) {
	return f.create(set, config, pipeline.SignalTraces, next)
}

// create keeps the first next consumer: both lead to the same pipelines.
func (f *factory) create(set connector.Settings, config component.Config, signal pipeline.Signal, next consumer.Traces) (inlet, error) {
	share, err := f.connectors.Join(set.ID, config, signal, func(status *health.Status) (*traceConnector, error) {
		return newConnector(set, config.(*Config), status, next)
	})
	return inlet{share}, err
}

// inlet is the connector for one input signal.
type inlet struct {
	*shared.Share[*traceConnector]
}

func (inlet) Capabilities() consumer.Capabilities { return consumer.Capabilities{MutatesData: false} }

func (in inlet) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	events := in.State.newEvents()
	events.ReadLogs(logs)
	return in.State.consume(ctx, events)
}

func (in inlet) ConsumeTraces(ctx context.Context, traces ptrace.Traces) error {
	events := in.State.newEvents()
	events.ReadTraces(traces)
	return in.State.consume(ctx, events)
}

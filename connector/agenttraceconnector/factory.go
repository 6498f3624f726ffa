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
		connector.WithLogsToTraces(f.createLogsToTraces, metadata.LogsToTracesStability),
		connector.WithTracesToTraces(f.createTracesToTraces, metadata.TracesToTracesStability),
		connector.WithLogsToMetrics(f.createLogsToMetrics, metadata.LogsToMetricsStability),
		connector.WithTracesToMetrics(f.createTracesToMetrics, metadata.TracesToMetricsStability))
}

type factory struct {
	connectors shared.Registry[*traceConnector]
}

func (f *factory) createLogsToTraces(
	_ context.Context, set connector.Settings, config component.Config, next consumer.Traces,
) (connector.Logs, error) {
	return f.joinTraces(set, config, pipeline.SignalLogs, next)
}

func (f *factory) createTracesToTraces(
	_ context.Context, set connector.Settings, config component.Config, next consumer.Traces,
) (connector.Traces, error) {
	return f.joinTraces(set, config, pipeline.SignalTraces, next)
}

func (f *factory) createLogsToMetrics(
	_ context.Context, set connector.Settings, config component.Config, next consumer.Metrics,
) (connector.Logs, error) {
	return f.joinMetrics(set, config, pipeline.SignalLogs, next)
}

func (f *factory) createTracesToMetrics(
	_ context.Context, set connector.Settings, config component.Config, next consumer.Metrics,
) (connector.Traces, error) {
	return f.joinMetrics(set, config, pipeline.SignalTraces, next)
}

// joinTraces keeps the first next consumer that it is given, since the consumers of both inputs lead to the same pipelines.
// joinMetrics does the same.
func (f *factory) joinTraces(
	set connector.Settings, config component.Config, input pipeline.Signal, next consumer.Traces,
) (inlet, error) {
	in, err := f.join(set, config, shared.Route{Input: input, Output: pipeline.SignalTraces})
	if err == nil && in.State.next == nil {
		in.State.next = next
	}
	return in, err
}

func (f *factory) joinMetrics(
	set connector.Settings, config component.Config, input pipeline.Signal, next consumer.Metrics,
) (inlet, error) {
	in, err := f.join(set, config, shared.Route{Input: input, Output: pipeline.SignalMetrics})
	if err == nil && in.State.meter == nil {
		in.State.meter = newMeter(set.TelemetrySettings, in.State.health, next, in.State.config, in.State.countSeriesOverflow)
	}
	return in, err
}

func (f *factory) join(set connector.Settings, config component.Config, route shared.Route) (inlet, error) {
	share, err := f.connectors.JoinRoute(set.ID, config, route, func(status *health.Status) (*traceConnector, error) {
		return newConnector(set, config.(*Config), status)
	})
	return inlet{share}, err
}

// inlet is the connector for one pair of signals. Every inlet of an input is
// handed each batch, and only the primary one takes it.
type inlet struct {
	*shared.Share[*traceConnector]
}

func (inlet) Capabilities() consumer.Capabilities { return consumer.Capabilities{MutatesData: false} }

func (in inlet) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	if !in.Primary {
		return nil
	}
	events := in.State.newEvents()
	events.ReadLogs(logs)
	return in.State.consume(ctx, events)
}

func (in inlet) ConsumeTraces(ctx context.Context, traces ptrace.Traces) error {
	if !in.Primary {
		return nil
	}
	events := in.State.newEvents()
	events.ReadTraces(traces)
	return in.State.consume(ctx, events)
}

package agentmetricsconnector

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/connector/agentmetricsconnector/internal/metadata"
)

// NewFactory returns the factory of the agent_metrics connector.
func NewFactory() connector.Factory {
	return connector.NewFactory(metadata.Type, createDefaultConfig,
		connector.WithLogsToMetrics(createLogsToMetrics, metadata.LogsToMetricsStability),
		connector.WithTracesToMetrics(createTracesToMetrics, metadata.TracesToMetricsStability))
}

func createDefaultConfig() component.Config { return &Config{Temporality: Delta} }

func createLogsToMetrics(_ context.Context, set connector.Settings, cfg component.Config, next consumer.Metrics) (connector.Logs, error) {
	config := cfg.(*Config)
	prices, err := config.PriceFiles.Follow(config.Prices, func(err error) { set.Logger.Warn("Cannot read new prices", zap.Error(err)) })
	if err != nil {
		return nil, err
	}
	return &usageConnector{newAggregator[usage](set, config.Temporality, next), prices}, nil
}

func createTracesToMetrics(_ context.Context, set connector.Settings, cfg component.Config, next consumer.Metrics) (connector.Traces, error) {
	return &turnsConnector{newAggregator[turns](set, cfg.(*Config).Temporality, next)}, nil
}

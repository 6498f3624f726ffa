package requestlimitextension

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/spawnlink/otelcol-codex/extension/requestlimitextension/internal/metadata"
)

// NewFactory returns the factory of the request_limit extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, createDefaultConfig, create, metadata.ExtensionStability)
}

func create(_ context.Context, set extension.Settings, config component.Config) (extension.Extension, error) {
	metrics, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	c := config.(*Config)
	half := int64(c.MaxInFlightMiB) << 20 / 2
	return &middleware{config: c, arriving: newBudget(half), decoding: newBudget(half), logger: set.Logger, metrics: metrics}, nil
}

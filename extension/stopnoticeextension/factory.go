package stopnoticeextension

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/spawnlink/otelcol-codex/extension/stopnoticeextension/internal/metadata"
)

// NewFactory returns the factory of the stop_notice extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, createDefaultConfig, create, metadata.ExtensionStability)
}

func create(_ context.Context, _ extension.Settings, config component.Config) (extension.Extension, error) {
	return &notice{config: config.(*Config)}, nil
}

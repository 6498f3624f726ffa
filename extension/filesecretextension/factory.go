package filesecretextension

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/spawnlink/otelcol-codex/extension/filesecretextension/internal/metadata"
)

// NewFactory returns the factory of the file_secret extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, createDefaultConfig, create, metadata.ExtensionStability)
}

func create(_ context.Context, set extension.Settings, config component.Config) (extension.Extension, error) {
	return &provider{config: config.(*Config), logger: set.Logger, stopping: make(chan struct{})}, nil
}

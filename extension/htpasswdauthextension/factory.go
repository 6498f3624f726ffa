package htpasswdauthextension

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/spawnlink/otelcol-codex/extension/htpasswdauthextension/internal/metadata"
)

// NewFactory returns the factory of the htpasswd_auth extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, createDefaultConfig, create, metadata.ExtensionStability)
}

func create(_ context.Context, set extension.Settings, config component.Config) (extension.Extension, error) {
	metrics, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	a := &authenticator{config: config.(*Config), logger: set.Logger, metrics: metrics}
	a.accounts.Store(&accounts{})
	return a, nil
}

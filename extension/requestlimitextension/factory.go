package requestlimitextension

import (
	"context"
	"fmt"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/spawnlink/otelcol-codex/extension/requestlimitextension/internal/metadata"
)

// Config is the configuration of the request_limit extension.
type Config struct {
	// MaxItems is the most records, attributes and other list items in one request.
	MaxItems int64 `mapstructure:"max_items"`

	// prevent unkeyed literal initialization
	_ struct{}
}

// Validate names the key whose value is wrong.
func (c *Config) Validate() error {
	if c.MaxItems < 1 {
		return fmt.Errorf("max_items must be positive, not %d", c.MaxItems)
	}
	return nil
}

// NewFactory returns the factory of the request_limit extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type,
		func() component.Config { return &Config{MaxItems: 1_000_000} },
		func(_ context.Context, set extension.Settings, config component.Config) (extension.Extension, error) {
			return &middleware{maxItems: config.(*Config).MaxItems, logger: set.Logger}, nil
		},
		metadata.ExtensionStability)
}

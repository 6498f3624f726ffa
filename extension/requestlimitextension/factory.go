package requestlimitextension

import (
	"context"
	"fmt"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/spawnlink/otelcol-codex/extension/requestlimitextension/internal/metadata"
)

// Signal is a kind of telemetry.
type Signal string

// The signals that Codex's agents are in.
const (
	Logs   Signal = "logs"
	Traces Signal = "traces"
)

// Config is the configuration of the request_limit extension.
type Config struct {
	// MaxItems is the most records, attributes and other list items in one request.
	MaxItems int64 `mapstructure:"max_items"`

	// MaxInFlightMiB is the estimated memory that the requests in flight share.
	MaxInFlightMiB int32 `mapstructure:"max_in_flight_mib"`
	// SkipUnused names the signals of which only what codex_redact keeps with drop_unused is decoded.
	SkipUnused []Signal `mapstructure:"skip_unused"`

	// prevent unkeyed literal initialization
	_ struct{}
}

// Validate names the key whose value is wrong.
func (c *Config) Validate() error {
	if c.MaxItems < 1 {
		return fmt.Errorf("max_items must be positive, not %d", c.MaxItems)
	}
	if c.MaxInFlightMiB < 1 {
		return fmt.Errorf("max_in_flight_mib must be positive, not %d", c.MaxInFlightMiB)
	}
	for _, signal := range c.SkipUnused {
		if signal != Logs && signal != Traces {
			return fmt.Errorf("skip_unused may list %q and %q, not %q", Logs, Traces, signal)
		}
	}
	return nil
}

// NewFactory returns the factory of the request_limit extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, createDefaultConfig, create, metadata.ExtensionStability)
}

func createDefaultConfig() component.Config { return &Config{MaxItems: 1_000_000, MaxInFlightMiB: 256} }

func create(_ context.Context, set extension.Settings, config component.Config) (extension.Extension, error) {
	metrics, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	c := config.(*Config)
	half := int64(c.MaxInFlightMiB) << 20 / 2
	return &middleware{config: c, arriving: newBudget(half), decoding: newBudget(half), logger: set.Logger, metrics: metrics}, nil
}

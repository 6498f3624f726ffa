package isolateprocessor

import (
	"go.opentelemetry.io/collector/component"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/outbox"
)

// Config is the configuration of the isolate processor.
type Config struct {
	// MaxHeldMiB bounds the refused data that waits in memory. Past it, new data is dropped.
	MaxHeldMiB int64 `mapstructure:"max_held_mib"`

	// prevent unkeyed literal initialization
	_ struct{}
}

func createDefaultConfig() component.Config { return &Config{MaxHeldMiB: 16} }

// Validate names the key whose value is wrong.
func (c *Config) Validate() error { return outbox.ValidateMaxHeld(c.MaxHeldMiB) }

package agentlogsconnector

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/outbox"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/tenant"
)

// Config is the configuration of the agent_logs connector.
type Config struct {
	// Delay is how long a log waits for its span.
	Delay time.Duration `mapstructure:"delay"`
	// MaxHeldMiB bounds the logs that wait. Past it, new logs are refused.
	MaxHeldMiB int64 `mapstructure:"max_held_mib"`
	// Storage names an extension in which waiting logs survive a restart.
	Storage *component.ID `mapstructure:"storage"`
	// MetadataKeys lists the request metadata that separates tenants, as in agent_trace.
	MetadataKeys []string `mapstructure:"metadata_keys"`

	// prevent unkeyed literal initialization
	_ struct{}
}

func createDefaultConfig() component.Config {
	return &Config{Delay: 30 * time.Second, MaxHeldMiB: 64}
}

// Validate names every key whose value is wrong.
func (c *Config) Validate() error {
	var delay error
	if c.Delay < 0 {
		delay = fmt.Errorf("delay must not be negative, and is %s", c.Delay)
	}
	return errors.Join(delay, outbox.ValidateMaxHeld(c.MaxHeldMiB), tenant.Keys(c.MetadataKeys).Validate())
}

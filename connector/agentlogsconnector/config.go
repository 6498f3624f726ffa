package agentlogsconnector

import (
	"errors"
	"fmt"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/outbox"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/tenant"
)

// validateConfig names every key whose value is wrong.
func validateConfig(c *Config) error {
	var delay error
	if c.Delay < 0 {
		delay = fmt.Errorf("delay must not be negative, and is %s", c.Delay)
	}
	return errors.Join(delay, outbox.ValidateMaxHeld(c.MaxHeldMiB), tenant.Keys(c.MetadataKeys).Validate())
}

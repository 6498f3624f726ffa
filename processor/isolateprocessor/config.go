package isolateprocessor

import "github.com/spawnlink/otelcol-codex/internal/plumbing/outbox"

// validateConfig names the key whose value is wrong.
func validateConfig(c *Config) error { return outbox.ValidateMaxHeld(c.MaxHeldMiB) }

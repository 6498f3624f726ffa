package requestlimitextension

import "fmt"

// Signal is a kind of telemetry.
type Signal string

// The signals that Codex's agents are in.
const (
	Logs   Signal = "logs"
	Traces Signal = "traces"
)

// validateConfig names the key whose value is wrong.
func validateConfig(c *Config) error {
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

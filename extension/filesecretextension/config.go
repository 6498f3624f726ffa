package filesecretextension

import "fmt"

// validateConfig names the key whose value is wrong.
func validateConfig(c *Config) error {
	if c.ReloadInterval <= 0 {
		return fmt.Errorf("reload_interval must be positive, not %s", c.ReloadInterval)
	}
	return nil
}

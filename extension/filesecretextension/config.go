package filesecretextension

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"
)

// Config is the configuration of the file_secret extension.
type Config struct {
	// Path is the file that holds the secret.
	Path string `mapstructure:"path"`
	// ReloadInterval is how often the file is read again.
	ReloadInterval time.Duration `mapstructure:"reload_interval"`

	// prevent unkeyed literal initialization
	_ struct{}
}

func createDefaultConfig() component.Config { return &Config{ReloadInterval: 5 * time.Second} }

// Validate names the key whose value is wrong.
func (c *Config) Validate() error {
	if c.Path == "" {
		return errors.New("path must be set")
	}
	if c.ReloadInterval <= 0 {
		return fmt.Errorf("reload_interval must be positive, not %s", c.ReloadInterval)
	}
	return nil
}

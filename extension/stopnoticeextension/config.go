package stopnoticeextension

import (
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"
)

// maxNotice is well within the 30 s that Kubernetes gives a pod by default.
const maxNotice = 10 * time.Second

// Config is the configuration of the stop_notice extension.
type Config struct {
	// Notice is how long the receivers go on once the collector has been told to stop.
	Notice time.Duration `mapstructure:"notice"`
	// HealthCheck is the extension that fails from the start of the notice.
	HealthCheck component.ID `mapstructure:"health_check"`

	// prevent unkeyed literal initialization
	_ struct{}
}

func createDefaultConfig() component.Config {
	return &Config{Notice: 500 * time.Millisecond, HealthCheck: component.MustNewID("health_check")}
}

// Validate names the key whose value is wrong.
func (c *Config) Validate() error {
	if c.Notice <= 0 || c.Notice > maxNotice {
		return fmt.Errorf("notice must be positive and at most %s, not %s", maxNotice, c.Notice)
	}
	return nil
}

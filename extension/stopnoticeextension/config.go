package stopnoticeextension

import (
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"
)

// maxNotice is well within the 30 s that Kubernetes gives a pod by default.
const maxNotice = 10 * time.Second

func defaultHealthCheck() component.ID { return component.MustNewID("health_check") }

// validateConfig names the key whose value is wrong.
func validateConfig(c *Config) error {
	if c.Notice <= 0 || c.Notice > maxNotice {
		return fmt.Errorf("notice must be positive and at most %s, not %s", maxNotice, c.Notice)
	}
	return nil
}

package agentmetricsconnector

import (
	"fmt"

	"github.com/spawnlink/otelcol-codex/internal/price"
)

// Config is the connector's settings.
type Config struct {
	Temporality Temporality `mapstructure:"temporality"`
	// Prices overrides the built-in list, by model name.
	Prices price.Overrides `mapstructure:"prices"`
	// PriceFiles add to the built-in list too, and are read again when they change.
	PriceFiles price.Files `mapstructure:"price_files"`

	_ struct{} // prevents unkeyed literals
}

// Temporality is the period that a data point covers.
type Temporality string

// The temporalities.
const (
	// Delta points cover one batch.
	Delta Temporality = "delta"
	// Cumulative points cover the time since the collector started.
	Cumulative Temporality = "cumulative"
)

// Validate implements confmap.Validator.
func (t Temporality) Validate() error {
	if t != Delta && t != Cumulative {
		return fmt.Errorf("must be %s or %s, not %q", Delta, Cumulative, string(t))
	}
	return nil
}

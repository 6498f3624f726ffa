package spawnlinkprocessor

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/outbox"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/tenant"
)

// Target is where the emitter's attributes are written.
type Target string

// The targets.
const (
	TargetRecord   Target = "record"
	TargetResource Target = "resource"
)

// Config is the configuration of the spawn_link processor.
type Config struct {
	// TTL is how long a record waits for its evidence.
	TTL time.Duration `mapstructure:"ttl"`
	// Evidence lists the kinds of evidence that may prove an edge.
	Evidence []string `mapstructure:"evidence"`
	// WriteTo puts the emitter's attributes on each record, or on a resource per agent.
	WriteTo Target `mapstructure:"write_to"`
	// Retention is how long a silent session's lineage is remembered.
	Retention time.Duration `mapstructure:"retention"`
	// MaxHeldMiB bounds the memory of held records. Past it the oldest are released early.
	MaxHeldMiB int64 `mapstructure:"max_held_mib"`
	// MaxAgents bounds the agents remembered. Past it the longest silent sessions are forgotten.
	MaxAgents int `mapstructure:"max_agents"`
	// Storage names an extension in which held records and evidence survive a restart.
	Storage *component.ID `mapstructure:"storage"`
	// MetadataKeys lists the request metadata that separates tenants. A key of
	// the form auth.NAME selects an attribute of the authenticated client.
	MetadataKeys []string `mapstructure:"metadata_keys"`

	// prevent unkeyed literal initialization
	_ struct{}
}

func createDefaultConfig() component.Config {
	return &Config{
		TTL:        30 * time.Second,
		Evidence:   lineage.TelemetryEvidence.Names(),
		WriteTo:    TargetRecord,
		Retention:  720 * time.Hour,
		MaxHeldMiB: 64,
		MaxAgents:  200_000,
	}
}

// Validate names every key whose value is wrong.
func (c *Config) Validate() error {
	var errs []error
	if c.TTL <= 0 {
		errs = append(errs, fmt.Errorf("ttl must be positive, not %s", c.TTL))
	}
	if accepted, err := lineage.TelemetryEvidence.Parse(c.Evidence...); err != nil {
		errs = append(errs, fmt.Errorf("evidence: %w", err))
	} else if accepted == 0 {
		errs = append(errs, errors.New("evidence must list at least one kind"))
	}
	if c.WriteTo != TargetRecord && c.WriteTo != TargetResource {
		errs = append(errs, fmt.Errorf("write_to must be %q or %q, not %q", TargetRecord, TargetResource, c.WriteTo))
	}
	if c.Retention <= 0 {
		errs = append(errs, fmt.Errorf("retention must be positive, not %s", c.Retention))
	}
	errs = append(errs, outbox.ValidateMaxHeld(c.MaxHeldMiB))
	if c.MaxAgents < 1 {
		errs = append(errs, fmt.Errorf("max_agents must be positive, not %d", c.MaxAgents))
	}
	errs = append(errs, tenant.Keys(c.MetadataKeys).Validate())
	return errors.Join(errs...)
}

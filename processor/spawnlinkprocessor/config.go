package spawnlinkprocessor

import (
	"errors"
	"fmt"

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

// validateConfig names every key whose value is wrong.
func validateConfig(c *Config) error {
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

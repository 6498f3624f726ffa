package spawnlinkprocessor

import (
	"context"
	"errors"
	"regexp"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/journal"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// maxVersions bounds the values of the codex_version label.
const maxVersions = 32

var releasePattern = regexp.MustCompile(`^\d{1,4}\.\d{1,4}\.\d{1,4}`)

// versionLabels is the releases that have a label of their own.
type versionLabels map[string]struct{}

func (labels versionLabels) of(version string) attribute.KeyValue {
	label := releasePattern.FindString(version)
	switch _, known := labels[label]; {
	case label == "":
		label = "unknown"
	case !known && len(labels) >= maxVersions:
		label = "other"
	default:
		labels[label] = struct{}{}
	}
	return attribute.String("codex_version", label)
}

func (g *gate) observeGauges() error {
	observe := func(read func() int64) metric.Int64Callback {
		return func(_ context.Context, observer metric.Int64Observer) error {
			g.mu.Lock()
			defer g.mu.Unlock()
			observer.Observe(read())
			return nil
		}
	}
	return errors.Join(
		g.metrics.RegisterProcessorSpawnLinkAgentsCallback(observe(func() int64 { return int64(g.linker.Agents()) })),
		g.metrics.RegisterProcessorSpawnLinkHeldBytesCallback(observe(func() int64 { return g.heldBytes })),
		g.metrics.RegisterProcessorSpawnLinkHeldRecordsCallback(observe(func() int64 { return g.heldRecords })),
	)
}

// report counts a stamped record's agent, once, and warns of a weak setup, once.
func (g *gate) report(tenant lineage.Tenant, it *item, f *finding) {
	if spawn := it.subject.Spawn; spawn != nil && spawn.Shortfall != "" && f.spawn.Reason == stamp.TTL {
		g.warnOnce(spawn.Shortfall)
	}
	// A hook names no release. Where other records do, the count is left to them.
	if f.emitter.Scope == lineage.ScopeRoot || (it.origin.version == "" && g.versioned) {
		return
	}
	counter, mark, key, value := g.metrics.ProcessorSpawnLinkUnlinked, gapCounted, "reason", string(f.emitter.Reason)
	if f.emitter.Scope == lineage.ScopeSpawn {
		counter, mark, key, value = g.metrics.ProcessorSpawnLinkEdges, edgeCounted, "evidence", f.emitter.Evidence.String()
	}
	if g.linker.Mark(tenant, it.subject.Agent, mark) {
		counter.Add(context.Background(), 1, metric.WithAttributes(g.versions.of(it.origin.version), attribute.String(key, value)))
	}
}

// survey notes what a batch shows of Codex's setup.
func (g *gate) survey(items []*item) {
	for _, it := range items {
		g.versioned = g.versioned || it.origin.version != ""
		if spawn := it.subject.Spawn; spawn != nil && spawn.Shortfall.Certain() {
			g.warnOnce(spawn.Shortfall)
		}
	}
}

func (g *gate) warnOnce(shortfall codex.Shortfall) {
	// With declared evidence alone, no change to Codex's exporters would help.
	if !g.warned[shortfall] && g.evidence != lineage.Declared {
		g.warned[shortfall] = true
		g.logger.Warn(string(shortfall))
	}
}

func (g *gate) countFault(fault journal.Fault) {
	g.metrics.ProcessorSpawnLinkStorageErrors.Add(context.Background(), 1, metric.WithAttributes(attribute.String("fault", string(fault))))
}

func (g *gate) countLoss(records int, cause error) {
	g.metrics.ProcessorSpawnLinkRefusedRecords.Add(context.Background(), int64(records))
	g.logger.Error("Records are lost: the next consumer refused them.", zap.Int("records", records), zap.Error(cause))
}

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

func (p *linkProcessor) observeGauges() error {
	observe := func(read func() int64) metric.Int64Callback {
		return func(_ context.Context, observer metric.Int64Observer) error {
			p.mu.Lock()
			defer p.mu.Unlock()
			observer.Observe(read())
			return nil
		}
	}
	return errors.Join(
		p.metrics.RegisterProcessorSpawnLinkAgentsCallback(observe(func() int64 { return int64(p.linker.Agents()) })),
		p.metrics.RegisterProcessorSpawnLinkHeldBytesCallback(observe(func() int64 { return p.heldBytes })),
		p.metrics.RegisterProcessorSpawnLinkHeldRecordsCallback(observe(func() int64 { return p.heldRecords })),
	)
}

// report counts a stamped record's agent, once, and warns of a weak setup, once.
func (p *linkProcessor) report(tenant lineage.Tenant, it *item, f *finding) {
	if spawn := it.subject.Spawn; spawn != nil && spawn.Shortfall != "" && f.spawn.Reason == stamp.TTL {
		p.warnOnce(spawn.Shortfall)
	}
	// A hook names no release. Where other records do, the count is left to them.
	if f.emitter.Scope == lineage.ScopeRoot || (it.origin.version == "" && p.versioned) {
		return
	}
	counter := p.metrics.ProcessorSpawnLinkUnlinked
	mark := gapCounted
	key := "reason"
	value := string(f.emitter.Reason)
	if f.emitter.Scope == lineage.ScopeSpawn {
		counter = p.metrics.ProcessorSpawnLinkEdges
		mark = edgeCounted
		key = "evidence"
		value = f.emitter.Evidence.String()
	}
	if p.linker.Mark(tenant, it.subject.Agent, mark) {
		counter.Add(context.Background(), 1, metric.WithAttributes(p.versions.of(it.origin.version), attribute.String(key, value)))
	}
}

// survey notes what a batch shows of Codex's setup.
func (p *linkProcessor) survey(items []*item) {
	for _, it := range items {
		p.versioned = p.versioned || it.origin.version != ""
		if spawn := it.subject.Spawn; spawn != nil && spawn.Shortfall.Certain() {
			p.warnOnce(spawn.Shortfall)
		}
	}
}

func (p *linkProcessor) warnOnce(shortfall codex.Shortfall) {
	// With declared evidence alone, no change to Codex's exporters would help.
	if !p.warned[shortfall] && p.evidence != lineage.Declared {
		p.warned[shortfall] = true
		p.logger.Warn(string(shortfall))
	}
}

func (p *linkProcessor) countFault(fault journal.Fault) {
	p.metrics.ProcessorSpawnLinkStorageErrors.Add(context.Background(), 1, metric.WithAttributes(attribute.String("fault", string(fault))))
}

func (p *linkProcessor) countLoss(records int, cause error) {
	p.metrics.ProcessorSpawnLinkRefusedRecords.Add(context.Background(), int64(records))
	p.logger.Error("Records are lost: the next consumer refused them.", zap.Int("records", records), zap.Error(cause))
}

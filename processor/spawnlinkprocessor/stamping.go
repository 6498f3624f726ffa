package spawnlinkprocessor

import (
	"cmp"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// What the processor remembers of an agent, beside its lineage.
const (
	waitedOut lineage.Mark = 1 << iota
	edgeCounted
	gapCounted
)

// finding is what is proven about a record at one moment.
type finding struct {
	emitter stamp.Emitter
	spawn   stamp.Spawn
	// awaitsAgent and awaitsChild say what more the record would wait for.
	awaitsAgent, awaitsChild bool
}

func (f *finding) waits() bool { return f.awaitsAgent || f.awaitsChild }

func (p *linkProcessor) examine(tenant lineage.Tenant, it *item) (f finding) {
	if it.subject.Agent == "" {
		return f
	}
	verdict := p.linker.Verdict(tenant, it.subject.Agent)
	f.emitter.Verdict = verdict
	// A hook proves an edge with no span, and a turn's link needs that span.
	lacksLink := it.subject.Turn && verdict.Scope == lineage.ScopeSpawn && verdict.SpawnSpan.IsZero()
	switch {
	case verdict.Conflict:
		f.emitter.Reason = stamp.Conflict
	case verdict.Complete() && !lacksLink:
	case !p.linker.Marked(tenant, verdict.Agent, waitedOut):
		f.awaitsAgent = true
	case !verdict.Complete():
		f.emitter.Reason = stamp.TTL
	}

	spawn := it.subject.Spawn
	if spawn == nil {
		return f
	}
	switch child, conflict := p.linker.ChildOf(tenant, spawn.Result); {
	case spawn.Failed:
		f.spawn.Status = stamp.Failed
	case child != "":
		f.spawn = stamp.Spawn{Status: stamp.Linked, Child: child}
	case conflict:
		f.spawn = stamp.Spawn{Status: stamp.Unlinked, Reason: stamp.Conflict}
	default:
		f.spawn.Status = stamp.Unlinked
		f.awaitsChild = true
	}
	return f
}

// stampWith writes a finding. The reason is for whatever the record still awaits.
func (p *linkProcessor) stampWith(tenant lineage.Tenant, it *item, f finding, reason stamp.Reason) {
	if it.subject.Agent == "" {
		return
	}
	if !f.emitter.Complete() {
		f.emitter.Reason = cmp.Or(f.emitter.Reason, reason)
	}
	if f.awaitsChild {
		f.spawn.Reason = reason
	}
	if p.config.WriteTo == TargetResource {
		it.resourceStamp = new(f.emitter)
	} else {
		f.emitter.Write(it.record.Attributes())
	}
	f.spawn.Write(it.record.Attributes())
	if span, ok := it.record.(ptrace.Span); ok && it.subject.Turn && !f.emitter.SpawnSpan.IsZero() {
		stamp.Link(span, f.emitter.SpawnSpan)
	}
	p.report(tenant, it, &f)
}

package history

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// This file sorts records into groups that share no key. Each group then goes into one bundle.

// telemetryGroup is logs and spans that belong in one bundle.
type telemetryGroup struct {
	records
	keys  []key
	ended pcommon.Timestamp
	// results spans its logs of tools' results.
	results event.Interval
}

// groupTelemetry moves records into groups. A record with no key is left behind, as nothing could tie it to an agent.
func groupTelemetry(all records) []*telemetryGroup {
	g := grouper{sets: keySets{}, byLeader: map[key]*telemetryGroup{}}
	for keys := range all.eachKeys {
		g.sets.join(keys)
		var first key
		if len(keys) > 0 {
			first = keys[0]
		}
		g.firstKeys = append(g.firstKeys, first)
	}
	for _, resource := range all.logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			g.moveLogs(resource.Resource(), scope)
		}
	}
	for _, resource := range all.spans.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			g.moveSpans(resource.Resource(), scope)
		}
	}
	for k := range g.sets {
		group := g.byLeader[g.sets.leader(k)]
		group.keys = append(group.keys, k)
	}
	return g.groups
}

// grouper must be given the records in the order of records.eachKeys.
type grouper struct {
	sets keySets
	// firstKeys has one key for each record that has yet to move, or 0 for a record that has none.
	firstKeys []key
	groups    []*telemetryGroup
	byLeader  map[key]*telemetryGroup
}

// next returns the group of the next record, which ended at the given time. It returns nil if the record has no key.
func (g *grouper) next(ended pcommon.Timestamp) *telemetryGroup {
	first := g.firstKeys[0]
	g.firstKeys = g.firstKeys[1:]
	if first == 0 {
		return nil
	}
	leader := g.sets.leader(first)
	group := g.byLeader[leader]
	if group == nil {
		group = &telemetryGroup{records: newRecords()}
		g.byLeader[leader] = group
		g.groups = append(g.groups, group)
	}
	group.ended = max(group.ended, ended)
	return group
}

func (g *grouper) moveLogs(resource pcommon.Resource, scope plog.ScopeLogs) {
	lists := map[*telemetryGroup]plog.LogRecordSlice{}
	for _, record := range scope.LogRecords().All() {
		group := g.next(logTime(record))
		if group == nil {
			continue
		}
		if codex.IsToolResult(record) {
			group.results.Cover(event.Instant(event.Time(logTime(record))))
		}
		if _, begun := lists[group]; !begun {
			ownResource := group.logs.ResourceLogs().AppendEmpty()
			resource.CopyTo(ownResource.Resource())
			ownScope := ownResource.ScopeLogs().AppendEmpty()
			scope.Scope().CopyTo(ownScope.Scope())
			lists[group] = ownScope.LogRecords()
		}
		record.MoveTo(lists[group].AppendEmpty())
	}
}

func (g *grouper) moveSpans(resource pcommon.Resource, scope ptrace.ScopeSpans) {
	lists := map[*telemetryGroup]ptrace.SpanSlice{}
	for _, span := range scope.Spans().All() {
		group := g.next(span.EndTimestamp())
		if group == nil {
			continue
		}
		if _, begun := lists[group]; !begun {
			ownResource := group.spans.ResourceSpans().AppendEmpty()
			resource.CopyTo(ownResource.Resource())
			ownScope := ownResource.ScopeSpans().AppendEmpty()
			scope.Scope().CopyTo(ownScope.Scope())
			lists[group] = ownScope.Spans()
		}
		span.MoveTo(lists[group].AppendEmpty())
	}
}

// transcriptGroup is parts of transcripts that belong in one bundle.
type transcriptGroup struct {
	parts []*rollout.Part
	keys  []key
}

func groupTranscripts(parts []rollout.Part) (groups []*transcriptGroup) {
	sets := keySets{}
	for i := range parts {
		var keys []key
		for _, agent := range parts[i].Agents() {
			if agent != "" {
				keys = append(keys, idKey(string(agent)))
			}
		}
		sets.join(keys)
	}
	byLeader := map[key]*transcriptGroup{}
	for i := range parts {
		leader := sets.leader(idKey(string(parts[i].Thread.ID)))
		group := byLeader[leader]
		if group == nil {
			group = &transcriptGroup{}
			byLeader[leader] = group
			groups = append(groups, group)
		}
		group.parts = append(group.parts, &parts[i])
	}
	for k := range sets {
		group := byLeader[sets.leader(k)]
		group.keys = append(group.keys, k)
	}
	return groups
}

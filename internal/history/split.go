package history

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// part is records that belong in one bundle.
type part struct {
	records
	keys  []key
	ended pcommon.Timestamp
	// results spans its logs of tools' results.
	results event.Interval
}

// split moves records into parts that share no key. A record with no key is
// left behind, as nothing could tie it to an agent.
func split(all records) []*part {
	s := splitter{sets: keySets{}, byLeader: map[key]*part{}}
	for keys := range all.eachKeys {
		s.sets.join(keys)
		s.firstKeys = append(s.firstKeys, append(keys, 0)[0])
	}
	for _, resource := range all.logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			s.moveLogs(resource.Resource(), scope)
		}
	}
	for _, resource := range all.spans.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			s.moveSpans(resource.Resource(), scope)
		}
	}
	for k := range s.sets {
		p := s.byLeader[s.sets.leader(k)]
		p.keys = append(p.keys, k)
	}
	return s.parts
}

type splitter struct {
	sets keySets
	// firstKeys has one key for each record that has yet to move, or 0 if it has none.
	firstKeys []key
	parts     []*part
	byLeader  map[key]*part
}

// next returns the part of the next record, or nil.
func (s *splitter) next(at pcommon.Timestamp) *part {
	first := s.firstKeys[0]
	if s.firstKeys = s.firstKeys[1:]; first == 0 {
		return nil
	}
	leader := s.sets.leader(first)
	p := s.byLeader[leader]
	if p == nil {
		p = &part{records: newRecords()}
		s.byLeader[leader], s.parts = p, append(s.parts, p)
	}
	p.ended = max(p.ended, at)
	return p
}

func (s *splitter) moveLogs(resource pcommon.Resource, scope plog.ScopeLogs) {
	lists := map[*part]plog.LogRecordSlice{}
	for _, record := range scope.LogRecords().All() {
		p := s.next(logTime(record))
		if p == nil {
			continue
		}
		if codex.IsToolResult(record) {
			p.results.Cover(event.Instant(event.Time(logTime(record))))
		}
		if _, begun := lists[p]; !begun {
			group := p.logs.ResourceLogs().AppendEmpty()
			resource.CopyTo(group.Resource())
			own := group.ScopeLogs().AppendEmpty()
			scope.Scope().CopyTo(own.Scope())
			lists[p] = own.LogRecords()
		}
		record.MoveTo(lists[p].AppendEmpty())
	}
}

func (s *splitter) moveSpans(resource pcommon.Resource, scope ptrace.ScopeSpans) {
	lists := map[*part]ptrace.SpanSlice{}
	for _, span := range scope.Spans().All() {
		p := s.next(span.EndTimestamp())
		if p == nil {
			continue
		}
		if _, begun := lists[p]; !begun {
			group := p.spans.ResourceSpans().AppendEmpty()
			resource.CopyTo(group.Resource())
			own := group.ScopeSpans().AppendEmpty()
			scope.Scope().CopyTo(own.Scope())
			lists[p] = own.Spans()
		}
		span.MoveTo(lists[p].AppendEmpty())
	}
}

// partGroup is parts of transcripts that belong in one bundle.
type partGroup struct {
	parts []*rollout.Part
	keys  []key
}

// groupParts is split for transcripts.
func groupParts(parts []rollout.Part) (groups []*partGroup) {
	sets, byLeader := keySets{}, map[key]*partGroup{}
	for i := range parts {
		var keys []key
		for _, agent := range parts[i].Agents() {
			if agent != "" {
				keys = append(keys, idKey(string(agent)))
			}
		}
		sets.join(keys)
	}
	for i := range parts {
		leader := sets.leader(idKey(string(parts[i].Thread.ID)))
		if byLeader[leader] == nil {
			byLeader[leader] = &partGroup{}
			groups = append(groups, byLeader[leader])
		}
		byLeader[leader].parts = append(byLeader[leader].parts, &parts[i])
	}
	for k := range sets {
		group := byLeader[sets.leader(k)]
		group.keys = append(group.keys, k)
	}
	return groups
}

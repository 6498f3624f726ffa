package agentspan

import "github.com/spawnlink/otelcol-codex/internal/lineage"

// A tombstone is eight bytes that keep something from being emitted twice. Most are
// the IDs of spans that have been emitted. The functions here make the others.

// tombstoneBytes is a tombstone's share of the map and of its chunk.
const tombstoneBytes = 28

func newTombstones(t *tracker) table[lineage.SpanID, struct{}] {
	return table[lineage.SpanID, struct{}]{
		tracker: t,
		sizeOf:  func(struct{}) int { return tombstoneBytes },
		store:   storeTombstones,
	}
}

func (as *Assembler) addTombstone(id lineage.SpanID) { as.tombstones.add(as.now, id, struct{}{}) }

// hadResult marks a call ID for which an agent has reported a result. A hook or
// a tool's span with that ID is then not a call of its own.
func hadResult(agent lineage.AgentID, call lineage.CallID) lineage.SpanID {
	return hadResultOf(agent, spanID("call ID", string(call)))
}

func hadResultOf(agent lineage.AgentID, callDigest lineage.SpanID) lineage.SpanID {
	return spanID("result", string(agent), string(callDigest[:]))
}

// lacksResult marks a call ID under which a call was confirmed with no result.
// The first result that follows is that call's.
func lacksResult(agent lineage.AgentID, call lineage.CallID) lineage.SpanID {
	return spanID("no result", string(agent), string(call))
}

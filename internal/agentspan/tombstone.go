package agentspan

import (
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// A tombstone is eight bytes that keep something from being emitted twice. Most are
// the IDs of spans that have been emitted. The functions here make the others.

// tombstoneBytes is a tombstone's share of the map and of its chunk.
const tombstoneBytes = 28

func newTombstones(b *tracker) table[lineage.SpanID, struct{}] {
	return table[lineage.SpanID, struct{}]{tracker: b, sizeOf: func(struct{}) int { return tombstoneBytes }, store: storeTombstones}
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

// counted is what is left of a forgotten agent's ledger: until when its logs,
// and its spans, had shown model calls that the other signal had not.
type counted struct {
	Logs  event.Time `json:"logs,omitzero"`
	Spans event.Time `json:"spans,omitzero"`
}

func (c counted) and(other counted) counted {
	return counted{max(c.Logs, other.Logs), max(c.Spans, other.Spans)}
}

func newForgotten(b *tracker) table[lineage.SpanID, counted] {
	return table[lineage.SpanID, counted]{tracker: b, sizeOf: func(counted) int { return 60 }, store: storeForgotten}
}

func agentKey(id lineage.AgentID) lineage.SpanID { return spanID("ledger", string(id)) }

// watermark stands for the forgotten agents that there was no more room for. It
// applies to every new agent, which may lose tokens by it, and never doubles one.
type watermark struct {
	entry
	counted
}

// resumeLedger returns the ledger with which an agent starts.
func (as *Assembler) resumeLedger(id lineage.AgentID) ledger {
	own, _ := as.forgotten.get(agentKey(id))
	until := own.and(as.watermark.counted)
	return ledger{logs: unmatched{until: until.Logs}, spans: unmatched{until: until.Spans}}
}

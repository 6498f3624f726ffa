package agentspan

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// countedUntil is what is left of a forgotten agent's ledger: until when its logs, and its spans,
// had shown model calls that the other signal had not. It is stored as it is.
type countedUntil struct {
	Logs  event.Time `json:"logs,omitzero"`
	Spans event.Time `json:"spans,omitzero"`
}

// and returns the later of each time.
func (c countedUntil) and(other countedUntil) countedUntil {
	return countedUntil{Logs: max(c.Logs, other.Logs), Spans: max(c.Spans, other.Spans)}
}

// forgottenBytes is a forgotten agent's share of the map and of its chunk.
const forgottenBytes = 60

func newForgotten(t *tracker) table[lineage.SpanID, countedUntil] {
	return table[lineage.SpanID, countedUntil]{
		tracker: t,
		sizeOf:  func(countedUntil) int { return forgottenBytes },
		store:   storeForgotten,
	}
}

func agentKey(id lineage.AgentID) lineage.SpanID { return spanID("ledger", string(id)) }

// watermark stands for the forgotten agents that there was no more room for. It applies to every
// new agent. A late record of such an agent may go uncounted because of it, and never counts twice.
type watermark struct {
	tracking
	countedUntil
}

// resumeLedger returns the ledger with which an agent starts.
func (as *Assembler) resumeLedger(id lineage.AgentID) ledger {
	own, _ := as.forgotten.get(agentKey(id))
	until := own.and(as.watermark.countedUntil)
	return ledger{logs: unmatched{until: until.Logs}, spans: unmatched{until: until.Spans}}
}

// mergeIntoWatermark merges the oldest forgotten agents into the watermark for as long as a test holds.
func (as *Assembler) mergeIntoWatermark(needed func() bool) {
	as.forgotten.dropWhile(func(time.Time) bool {
		if !needed() {
			return false
		}
		for _, key := range as.forgotten.chunks[0].keys {
			as.watermark.countedUntil = as.watermark.and(as.forgotten.values[key])
		}
		as.tracker.update(as.watermark)
		return true
	})
}

package agentspan

import (
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// scriptOf returns the span ID and the call ID of the code-mode script that made a call. Both are zero if there is none to hang from.
func (as *Assembler) scriptOf(c *call) (lineage.SpanID, lineage.CallID, certainty) {
	if !c.tool.Scripted {
		return lineage.SpanID{}, "", known
	}
	for _, n := range as.climb(lineage.NewSpan(c.toolSpan.Trace, c.codexParent)) {
		if n.kind == event.CellNode {
			n, _ = as.nodes.get(cellKey(c.named, n.details().Cell))
		}
		if n.kind != event.ScriptNode || n.detail == nil {
			continue
		}
		id := callID(c.agent.id(), n.detail.Call, spanText(n.detail.result))
		script := as.calls[id]
		willBeEmitted := script != nil && script.turn == c.turn && !script.tool.Scripted && !as.awaitsLog(script)
		wasEmitted := as.tombstones.has(id)
		if n.detail.Turn == c.turn.name && (wasEmitted || willBeEmitted) {
			return id, n.detail.Call, known
		}
	}
	// A script's span comes when the script ends, and only from releases whose tool spans name their turn.
	mayYetCome := c.named != "" && c.queued != 0 && c.turn.state != emitted
	if mayYetCome {
		return lineage.SpanID{}, "", pending
	}
	return lineage.SpanID{}, "", fallback
}

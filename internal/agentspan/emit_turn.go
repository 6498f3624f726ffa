package agentspan

import (
	"cmp"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// emitTurn emits a running turn if it is routed, and has nothing more to wait for.
func (as *Assembler) emitTurn(t *turn) {
	if !t.isRouted() {
		return
	}
	e := t.ending()
	parent, by, confidence := as.parentOf(t)
	beganHere := as.beganHere(t)
	isCertain := e.patience == conclusive && confidence == known && beganHere
	if !isCertain || !as.hasAllDetails(t) {
		if !as.isOver(t, e) || as.turnAwaitsLogs(t, beganHere) {
			return
		}
	}
	span := t.toSpan(e)
	span.Parent = parent
	span.Partial = !beganHere
	span.Link = as.linkToSpawn(t.agent, parent)
	if as.options.Unlogged != CountUnlogged {
		span.Tokens = t.spent // The rest of the sum may be on another collector's part of the turn.
	}
	if c := by.call; c != nil && c.tool.Kind != event.SpawnTool {
		span.Sender = Sender{Agent: c.agent.id(), Call: c.tool.Call}
	}
	as.emit(span)

	t.Interval = span.Interval
	t.parent = parent
	t.outcome = e.outcome
	t.hangsFrom = cmp.Or(by.startingTurn(), t.hangsFrom)
	t.launch = t.launchOrAgents()
	as.setLoop(t, lineage.Span{})
	t.state = emitted
	t.turnFacts = nil
	as.tracker.update(t)
}

// hasAllDetails reports whether no later record can add to a turn's span. With content, one always can.
func (as *Assembler) hasAllDetails(t *turn) bool {
	addsUp := t.sum != nil && *t.sum == t.spent
	return addsUp && !as.options.Content && t.agent.isDescribed()
}

// linkToSpawn returns the exported span of an agent's spawn, for a turn with another parent. Otherwise it returns the zero span.
func (as *Assembler) linkToSpawn(a *agent, parent lineage.SpanID) lineage.Span {
	spawn := as.spawnOf(a)
	if spawn == nil || spawn.id == parent {
		return lineage.Span{}
	}
	isExported := spawn.turn != nil && spawn.turn.isRouted() && !spawn.turn.destination.dropped
	if !isExported {
		return lineage.Span{}
	}
	return lineage.Span{Trace: spawn.turn.destination.trace, ID: spawn.id}
}

func (t *turn) toSpan(e ending) Span {
	var during event.Interval // A turn that only hooks have shown may have no times.
	if t.Start != 0 {
		during = event.Interval{Start: t.Start, End: max(t.Start, cmp.Or(e.at, t.End))}
	}
	span := spanIn(t, InvokeAgent, t.spanID, during)
	span.Outcome = e.outcome
	span.Cause = e.cause
	span.Content = t.content
	span.Open = e.patience >= untilTimeout && e.outcome != event.Completed
	span.Tokens = t.spent
	if t.sum != nil {
		rest := t.uncounted() // Some of the turn's calls may be emitted after it.
		span.Tokens = t.spent.Plus(rest)
		span.Reconciled = !t.summed && !rest.Known()
	}
	return span
}

package agentspan

import (
	"cmp"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

func (as *Assembler) mergeToolResult(e *event.ToolResult) {
	a, id := as.agent(e.Agent), resultID(e)
	if e.Spawn.Child != "" {
		as.describeChild(a, e)
	}
	if as.sampling(a, event.Logged{Unsampled: e.Unsampled}).Unsampled {
		return
	}
	c := as.calls[id]
	if c == nil && as.tombstones.has(id) {
		as.dropToolSpan(e.ToolSpan)
		return
	}
	if c == nil {
		if c = as.addResult(a, id, e); c == nil {
			return
		}
	}
	// The span of a result has its exact times, and the log has all else.
	if e.Source == event.FromSpan || c.sources == 0 {
		c.Interval = e.Interval
	}
	if e.Source == event.FromLog {
		c.cause = e.Cause
		c.launch = a.launch
		c.tool.Process = e.Tool.Process
		c.tool.Polled = e.Tool.Polled
	}
	c.sources |= e.Source
	c.cause, c.child, c.content = cmp.Or(c.cause, e.Cause), cmp.Or(c.child, e.Child), cmp.Or(c.content, e.Content)
	c.timedOut, c.returned = c.timedOut || e.TimedOut, cmp.Or(c.returned, string(e.Result.Child), e.Result.Path)
	if c.spawn.Status != stamp.Linked {
		c.spawn = cmp.Or(e.Spawn, c.spawn)
	}
	if !e.ToolSpan.IsZero() {
		as.takeToolSpan(c, e.ToolSpan)
	}
	as.index(c)
}

// addResult returns a new call, or nil if the result is that of a call that was confirmed without it.
func (as *Assembler) addResult(a *agent, id lineage.SpanID, e *event.ToolResult) *call {
	state := provisional
	if e.Source != event.FromHook {
		state = confirmed
		late := as.isLateResult(a, e)
		if as.addTombstone(hadResult(e.Agent, e.Tool.Call)); late {
			as.addTombstone(id)
			return nil
		}
	}
	c := &call{work: as.newWork(a, e.Interval), id: id, state: state, tool: e.Tool, resultSpan: e.Span, callFacts: &callFacts{}}
	c.named, c.Trace = e.Turn, e.Span.Trace
	as.addCall(c)
	if own := as.callsIn[e.Span]; own != nil && own.toolSpan == e.Span {
		as.takeToolSpan(c, e.Span) // some releases log a result in the call's own span
	}
	return c
}

// describeChild takes a child's lineage from the stamp on its spawn's result.
func (as *Assembler) describeChild(parent *agent, e *event.ToolResult) {
	verdict := lineage.Verdict{
		Agent: e.Spawn.Child, Session: parent.lineage.Session, Parent: parent.id(), Call: e.Tool.Call,
		SpawnSpan: e.Span, Scope: lineage.ScopeSpawn, Depth: parent.lineage.Depth,
	}
	if verdict.Depth != lineage.UnknownDepth {
		verdict.Depth++
	}
	as.describe(stamp.Emitter{Verdict: verdict}, e.Child)
}

func (as *Assembler) mergeToolSpan(e event.ToolSpan) {
	if e.Turn != "" {
		as.noteTurn(e.Turn, e.Agent, event.FromSpan, func(t *turn) { t.extend(event.Instant(e.Start)) })
	}
	c, id := as.callsIn[e.Span], toolSpanID(e.Span)
	if c == nil && as.calls[id] == nil && !as.tombstones.has(id) {
		c = &call{work: as.newWork(as.agent(e.Agent), e.Interval), id: id, state: provisional, tool: e.Tool, callFacts: &callFacts{}}
		c.Trace = e.Span.Trace
		as.addCall(c)
	}
	if c == nil || c.state == emittedCall || c.tool.Call != e.Tool.Call {
		return
	}
	as.agent(c.agent.id())
	c.toolSpan, c.codexParent, c.queued, c.aborted = e.Span, e.Parent, max(e.Start, 1), e.Aborted
	c.named, c.tool.Scripted = cmp.Or(c.named, e.Turn), c.tool.Scripted || e.Tool.Scripted
	as.index(c)
}

// takeToolSpan gives a result its own span, and with it what a provisional call knew of that span.
func (as *Assembler) takeToolSpan(c *call, span lineage.Span) {
	if own := as.callsIn[span]; own != nil && own != c {
		if own.state != provisional || own.tool.Call != c.tool.Call {
			return
		}
		c.codexParent, c.queued, c.aborted = own.codexParent, own.queued, own.aborted
		c.named, c.tool.Scripted = cmp.Or(c.named, own.named), c.tool.Scripted || own.tool.Scripted
		as.dropToolSpan(span)
	}
	c.toolSpan = span
}

func (as *Assembler) dropToolSpan(span lineage.Span) {
	if own := as.callsIn[span]; own != nil && own.state == provisional {
		own.agent.calls = without(own.agent.calls, own)
		as.dropCall(own)
	}
}

func (as *Assembler) addCall(c *call) {
	as.calls[c.id], c.agent.calls = c, append(c.agent.calls, c)
}

// index lets a call be found by its spans and, once it is confirmed, by its child.
func (as *Assembler) index(c *call) {
	for _, span := range [...]lineage.Span{c.resultSpan, c.toolSpan} {
		if other, claimed := as.callsIn[span]; claimed && other != c {
			as.callsIn[span] = nil
		} else if !span.IsZero() {
			as.callsIn[span] = c
		}
	}
	for _, key := range c.spawnKeys() {
		if key.child != "" && c.state != provisional && as.spawns[key] == nil {
			as.spawns[key] = c
		}
	}
	as.tracker.update(c)
}

func (c *call) spawnKeys() [2]spawnKey {
	return [...]spawnKey{{c.agent.id(), string(c.spawn.Child)}, {c.agent.id(), c.returned}}
}

// dropCall removes a call from everything but its agent's lists.
func (as *Assembler) dropCall(c *call) {
	delete(as.calls, c.id)
	for _, span := range [...]lineage.Span{c.resultSpan, c.toolSpan} {
		if other := as.callsIn[span]; other == c || other == nil {
			delete(as.callsIn, span)
		}
	}
	for _, key := range c.spawnKeys() {
		if as.spawns[key] == c {
			delete(as.spawns, key)
		}
	}
	as.tracker.remove(c)
}

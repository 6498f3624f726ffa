package agentspan

import (
	"cmp"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

func (as *Assembler) mergeToolResult(e *event.ToolResult) {
	a := as.agent(e.Agent)
	if e.Spawn.Child != "" {
		as.describeChild(a, e)
	}
	if as.noteSampling(a, e.Unsampled) {
		return
	}
	id := resultID(e)
	c := as.calls[id]
	if c == nil && as.tombstones.has(id) {
		as.dropToolSpan(e.ToolSpan) // The call has been emitted, so its own span is no second call.
		return
	}
	if c == nil {
		c = as.addResult(a, id, e)
	}
	if c == nil {
		return
	}
	c.takeResult(e, a.launch)
	if !e.ToolSpan.IsZero() {
		as.takeToolSpan(c, e.ToolSpan)
	}
	as.index(c)
}

// takeResult fills a call in from one record of its result. The result's span has the exact times, and its log has all else.
func (c *call) takeResult(e *event.ToolResult, from *launch) {
	if e.Source == event.FromSpan || c.sources == 0 {
		c.Interval = e.Interval
	}
	if e.Source == event.FromLog {
		c.cause = e.Cause
		c.launch = from
		c.tool.Process = e.Tool.Process
		c.tool.Polled = e.Tool.Polled
	}
	c.sources |= e.Source
	c.cause = cmp.Or(c.cause, e.Cause)
	c.child = cmp.Or(c.child, e.Child)
	c.content = cmp.Or(c.content, e.Content)
	c.timedOut = c.timedOut || e.TimedOut
	c.returned = cmp.Or(c.returned, string(e.Result.Child), e.Result.Path)
	if c.spawn.Status != stamp.Linked {
		c.spawn = cmp.Or(e.Spawn, c.spawn)
	}
}

// addResult returns a new call, or nil if the result is that of a call that was confirmed without it.
func (as *Assembler) addResult(a *agent, id lineage.SpanID, e *event.ToolResult) *call {
	state := provisional
	if e.Source != event.FromHook {
		state = confirmed
		isLate := as.isLateResult(a, e) // This looks for the tombstone that the next line adds.
		as.addTombstone(hadResult(e.Agent, e.Tool.Call))
		if isLate {
			as.addTombstone(id)
			return nil
		}
	}
	c := &call{
		work:       as.newWork(a, e.Interval),
		id:         id,
		state:      state,
		tool:       e.Tool,
		resultSpan: e.Span,
		callFacts:  &callFacts{},
	}
	c.named = e.Turn
	c.Trace = e.Span.Trace
	as.addCall(c)
	// Some releases log a result in the call's own span.
	if other := as.callsIn[e.Span]; other != nil && other.toolSpan == e.Span {
		as.takeToolSpan(c, e.Span)
	}
	return c
}

// isLateResult reports whether a result is that of a call that was confirmed without it.
func (as *Assembler) isLateResult(a *agent, e *event.ToolResult) bool {
	if c := as.callsIn[e.ToolSpan]; c.lacksResultOf(e) && c.state != provisional {
		return true
	}
	if !e.ToolSpan.IsZero() && as.tombstones.has(toolSpanID(e.ToolSpan)) {
		return true
	}
	if e.Tool.Kind == event.SpawnTool {
		// Call IDs repeat, so for a spawn the child must be the same too.
		fromHook := as.spawns[spawnKey{caller: a.id(), child: string(e.Spawn.Child)}]
		return fromHook.lacksResultOf(e)
	}
	return as.tombstones.has(lacksResult(a.id(), e.Tool.Call)) && !as.tombstones.has(hadResult(a.id(), e.Tool.Call))
}

// lacksResultOf reports whether a call, which may be nil, has a result's call ID and no result's span.
func (c *call) lacksResultOf(e *event.ToolResult) bool {
	return c != nil && c.resultSpan.IsZero() && c.tool.Call == e.Tool.Call
}

// describeChild takes a child's lineage from the stamp on its spawn's result.
func (as *Assembler) describeChild(parent *agent, e *event.ToolResult) {
	verdict := lineage.Verdict{
		Agent:     e.Spawn.Child,
		Session:   parent.lineage.Session,
		Parent:    parent.id(),
		Call:      e.Tool.Call,
		SpawnSpan: e.Span,
		Scope:     lineage.ScopeSpawn,
		Depth:     parent.lineage.Depth,
	}
	if verdict.Depth != lineage.UnknownDepth {
		verdict.Depth++
	}
	as.describe(stamp.Emitter{Verdict: verdict}, e.Child)
}

// mergeToolSpan adds a call's own span to its result. If no result has come, the span makes a provisional call.
func (as *Assembler) mergeToolSpan(e event.ToolSpan) {
	if e.Turn != "" {
		as.noteTurn(e.Turn, e.Agent, event.FromSpan, func(t *turn) { t.extend(event.Instant(e.Start)) })
	}
	c := as.callsIn[e.Span]
	id := toolSpanID(e.Span)
	isNew := c == nil && as.calls[id] == nil && !as.tombstones.has(id)
	if isNew {
		c = &call{
			work:      as.newWork(as.agent(e.Agent), e.Interval),
			id:        id,
			state:     provisional,
			tool:      e.Tool,
			callFacts: &callFacts{},
		}
		c.Trace = e.Span.Trace
		as.addCall(c)
	}
	if c == nil || c.state == emittedCall || c.tool.Call != e.Tool.Call {
		return
	}
	as.markSeen(c.agent)
	c.toolSpan = e.Span
	c.codexParent = e.Parent
	c.queued = max(e.Start, unknownTime)
	c.aborted = e.Aborted
	c.named = cmp.Or(c.named, e.Turn)
	c.tool.Scripted = c.tool.Scripted || e.Tool.Scripted
	as.index(c)
}

// takeToolSpan gives a result its call's own span. A provisional call that was made of that span is merged in, and dropped.
func (as *Assembler) takeToolSpan(c *call, span lineage.Span) {
	if other := as.callsIn[span]; other != nil && other != c {
		isSameCall := other.state == provisional && other.tool.Call == c.tool.Call
		if !isSameCall {
			return
		}
		c.codexParent = other.codexParent
		c.queued = other.queued
		c.aborted = other.aborted
		c.named = cmp.Or(c.named, other.named)
		c.tool.Scripted = c.tool.Scripted || other.tool.Scripted
		as.dropToolSpan(span)
	}
	c.toolSpan = span
}

// dropToolSpan drops the provisional call that was made of a span, if there is one.
func (as *Assembler) dropToolSpan(span lineage.Span) {
	if c := as.callsIn[span]; c != nil && c.state == provisional {
		c.agent.calls = without(c.agent.calls, c)
		as.dropCall(c)
	}
}

func (as *Assembler) addCall(c *call) {
	as.calls[c.id] = c
	c.agent.calls = append(c.agent.calls, c)
}

// index lets a call be found by its spans and, once it is confirmed, by its child.
func (as *Assembler) index(c *call) {
	for _, span := range [...]lineage.Span{c.resultSpan, c.toolSpan} {
		other, claimed := as.callsIn[span]
		if claimed && other != c {
			as.callsIn[span] = nil // A span that two calls claim proves nothing of either.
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
	return [...]spawnKey{
		{caller: c.agent.id(), child: string(c.spawn.Child)},
		{caller: c.agent.id(), child: c.returned},
	}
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

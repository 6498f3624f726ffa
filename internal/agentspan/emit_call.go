package agentspan

import (
	"cmp"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// readyCall is a call whose span has all that it waits for, but perhaps the end of its command.
type readyCall struct {
	*call
	script     lineage.SpanID
	scriptCall lineage.CallID
}

func (as *Assembler) emitCalls(a *agent) {
	ready := as.readyCalls(a)
	moveLateFailures(ready)
	retired := map[*call]bool{}
	for _, c := range ready {
		if as.awaitsExit(c.call) {
			continue
		}
		approval := a.timeline.takeDecision(c.tool.Call, c.spanInterval())
		span := c.toSpan(c.turn, approval)
		span.Parent = cmp.Or(c.script, span.Parent)
		span.Script = c.scriptCall
		as.emit(span)
		as.retire(c.call)
		retired[c.call] = true
	}
	a.calls = slices.DeleteFunc(a.calls, func(c *call) bool { return retired[c] })
}

// readyCalls returns an agent's calls that are ready, and drops those whose log will not come.
func (as *Assembler) readyCalls(a *agent) (ready []readyCall) {
	a.calls = slices.DeleteFunc(a.calls, func(c *call) bool {
		if c.state != confirmed || !as.isReady(&c.work, c.isDetailed()) {
			return false
		}
		if as.awaitsLog(c) {
			return as.giveUpOnLog(c)
		}
		script, scriptCall, confidence := as.scriptOf(c)
		if as.accepts(confidence, a.session, c.arrived) {
			ready = append(ready, readyCall{call: c, script: script, scriptCall: scriptCall})
		}
		return false
	})
	return ready
}

// isDetailed reports whether a call has its log, and its own span if the session sends spans.
func (c *call) isDetailed() bool {
	awaitsSpan := c.queued == 0 && c.agent.session.sources.Has(event.FromSpan)
	return c.sources.Has(event.FromLog) && !awaitsSpan
}

// giveUpOnLog drops a call once its session waits for nothing more. It leaves no tombstone, so the log still counts if it comes.
func (as *Assembler) giveUpOnLog(c *call) (dropped bool) {
	if c.agent.session.state == listening {
		return false
	}
	as.options.Notice(NoLog, "")
	as.dropCall(c)
	return true
}

// spanInterval includes the time in which the call waited behind others.
func (c *call) spanInterval() event.Interval {
	during := c.Interval
	if c.queued > unknownTime {
		during.Start = min(c.queued, c.Start)
	}
	return during
}

func (c *call) toSpan(t *turn, d decision) Span {
	span := spanIn(t, ExecuteTool, c.id, c.spanInterval())
	span.Tool = c.tool
	span.Cause = c.cause
	span.Spawn = c.spawn
	span.Content = c.content
	span.Queued = time.Duration(c.Start - span.Start)
	if d.verdict != "" {
		askedAt := min(d.at, c.Start)
		span.Approval = Approval{Verdict: d.verdict, By: d.by, Wait: time.Duration(d.at - askedAt)}
	}
	if d.verdict == event.Deny {
		span.Cause = event.Cause{Type: event.Denied}
	}
	knowsIfTimedOut := c.timedOut || c.sources.Has(event.FromLog)
	if c.tool.Kind == event.WaitTool && knowsIfTimedOut {
		span.TimedOut = new(c.timedOut)
	}
	isStamped := c.agent.lineage.Scope != ""
	if c.tool.Kind == event.SpawnTool && isStamped {
		span.Spawn.Status = cmp.Or(span.Spawn.Status, stamp.Unlinked)
	}
	return span
}

// retire leaves a tombstone for a call that has been emitted. A call that can start a turn is also kept, for that turn to find.
func (as *Assembler) retire(c *call) {
	as.addTombstone(c.id)
	as.tracker.update(c.agent) // The call's decision has left the agent's timeline.
	canStartTurn := c.tool.Kind == event.SpawnTool || c.tool.Kind == event.TaskTool
	if !canStartTurn {
		as.dropCall(c)
		return
	}
	delete(as.calls, c.id)
	c.state = emittedCall
	c.callFacts = nil
	c.agent.delegations = append(c.agent.delegations, c)
	as.tracker.update(c)
}

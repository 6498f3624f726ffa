package agentspan

import (
	"cmp"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file answers where things belong, and changes nothing. Between agents it
// compares only IDs. Time appears only in turnAt, which looks at one agent's own turns.

// certainty tells the scheduler how long to wait before it takes an answer.
type certainty uint8

const (
	// pending answers are a last resort: the evidence for a better one can take as long as a turn.
	pending certainty = iota
	// fallback answers stand once Settle has passed.
	fallback
	known
)

// promptLead is how long before its turn's first record a prompt may be logged.
const promptLead = event.Time(2 * time.Second)

// turnNamed returns an agent's own turn with a name, or nil.
func (as *Assembler) turnNamed(name event.TurnID, a *agent) *turn {
	if name == "" {
		return nil
	}
	if t := as.turns[turnID(name)]; t == nil || t.agent == a {
		return t
	}
	return as.turns[rivalTurnID(name, a.id())]
}

// turnOf returns the turn of some work, or nil if it fits none.
func (as *Assembler) turnOf(w *work, at event.Time) (*turn, certainty) {
	if t := as.turnNamed(w.named, w.agent); t != nil {
		return t, known
	}
	t, confidence := w.agent.turnAt(at, w.Trace)
	if t != nil && confidence != known && t.launch != nil && t.launch.passed() != w.launch.passed() {
		return nil, w.agent.withoutTurn()
	}
	return t, confidence
}

// turnAt returns the turn that an agent was in at a time on its own clock. The trace is Codex's, if known.
func (a *agent) turnAt(at event.Time, trace lineage.TraceID) (*turn, certainty) {
	var last *turn
	for _, t := range slices.Backward(a.turnsUntil(at)) {
		if t.hasRun() {
			last = t
			break
		}
	}
	if last != nil {
		if last.name != "" && at <= last.End {
			return last, known
		}
		over := last.overAt()
		if task := a.taskAfter(cmp.Or(over, last.doneAt())); task != nil && task.Start <= at {
			return task, fallback
		}
		if (over == 0 || at <= over) && last.mayBeIn(trace) {
			return last, fallback
		}
	}
	if next := a.runAfter(at); next != nil && next.mayHaveBegun(at) && next.mayBeIn(trace) {
		return next, fallback
	}
	return nil, a.withoutTurn()
}

// runAfter returns the first turn that ran after a time, or nil.
func (a *agent) runAfter(at event.Time) *turn {
	for _, t := range a.turnsAfter(at) {
		if t.hasRun() {
			return t
		}
	}
	return nil
}

// mayHaveBegun is for a turn whose first spans are held back. It was under way at a time if no prompt came after that.
func (t *turn) mayHaveBegun(at event.Time) bool {
	if t.state != running || t.name == "" || t.request != nil || t.initial || t.progress.spanEnd != 0 {
		return false
	}
	return t.agent.timeline.lastAttempt(event.Interval{Start: at + 1, End: t.Start}, func(a attempt) bool { return a.kind == prompted }) == attempt{}
}

// withoutTurn tells how sure it is that work fits no turn. Spans may name one as late as it ends.
func (a *agent) withoutTurn() certainty {
	if a.session.sources.Has(event.FromSpan) {
		return pending
	}
	return fallback
}

// hasRun takes a hook's word only where there are no spans to say better.
func (t *turn) hasRun() bool {
	return t.Start != 0 && (t.state != mentioned || (t.claim == byHook && !t.agent.session.sources.Has(event.FromSpan)))
}

func (t *turn) mayBeIn(trace lineage.TraceID) bool {
	return trace == (lineage.TraceID{}) || cmp.Or(t.trace, trace) == trace
}

// taskAfter returns the turn that a message asked for after the agent fell idle at a time, unless another ran first.
func (a *agent) taskAfter(idle event.Time) *turn {
	for _, t := range a.turnsAfter(idle - 1) {
		if idle == 0 || t.hasRun() {
			break
		}
		if t.claim != byHook {
			return t
		}
	}
	return nil
}

// turnOfPrompt returns the turn that a prompt starts or steers, or nil.
func (as *Assembler) turnOfPrompt(p *prompt) (*turn, certainty) {
	t, confidence := p.agent.turnAt(p.Start, p.Trace)
	if confidence == known || (t != nil && t.name == "" && p.Start <= t.End) {
		return t, known
	}
	if next := p.agent.runAfter(p.Start); next != nil && next.Start <= p.Start+promptLead && next.mayBeIn(p.Trace) {
		return next, fallback
	}
	if t == nil || t.name == "" {
		return nil, p.agent.withoutTurn()
	}
	return t, confidence
}

// turnAbove returns the name of the turn that a call's own span is within.
func (as *Assembler) turnAbove(c *call) event.TurnID {
	for _, n := range as.climb(lineage.NewSpan(c.toolSpan.Trace, c.codexParent)) {
		if name := n.details().Turn; name != "" {
			return name
		}
	}
	return ""
}

// scriptOf returns the span ID and the call ID of the script that made a call.
func (as *Assembler) scriptOf(c *call) (lineage.SpanID, lineage.CallID, certainty) {
	if !c.tool.Scripted {
		return lineage.SpanID{}, "", known
	}
	for _, n := range as.climb(lineage.NewSpan(c.toolSpan.Trace, c.codexParent)) {
		if byCell, found := as.nodes.get(cellKey(c.named, n.details().Cell)); found && n.kind == event.CellNode {
			n = byCell
		}
		if n.kind != event.ScriptNode || n.detail == nil {
			continue
		}
		id := callID(c.agent.id(), n.detail.Call, spanText(n.detail.result))
		script := as.calls[id]
		willBeEmitted := script != nil && script.turn == c.turn && !script.tool.Scripted && !as.awaitsLog(script)
		if n.detail.Turn == c.turn.name && (as.tombstones.has(id) || willBeEmitted) {
			return id, n.detail.Call, known
		}
	}
	// A script's span comes when the script ends, and only from releases whose tool spans name their turn.
	if c.named != "" && c.queued != 0 && c.turn.state != emitted {
		return lineage.SpanID{}, "", pending
	}
	return lineage.SpanID{}, "", fallback
}

// isLateResult reports whether a result is that of a call that was confirmed
// without it. Call IDs repeat, so for a spawn it takes the child or the span to say so.
func (as *Assembler) isLateResult(a *agent, e *event.ToolResult) bool {
	if own := as.callsIn[e.ToolSpan]; own != nil && own.state != provisional && own.resultSpan.IsZero() && own.tool.Call == e.Tool.Call {
		return true
	}
	if !e.ToolSpan.IsZero() && as.tombstones.has(toolSpanID(e.ToolSpan)) {
		return true
	}
	if e.Tool.Kind == event.SpawnTool {
		hook := as.spawns[spawnKey{a.id(), string(e.Spawn.Child)}]
		return hook != nil && hook.resultSpan.IsZero() && hook.tool.Call == e.Tool.Call
	}
	return as.tombstones.has(lacksResult(a.id(), e.Tool.Call)) && !as.tombstones.has(hadResult(a.id(), e.Tool.Call))
}

// starter is what started a turn. At most one of call, turn and request is set.
type starter struct {
	call    *call
	turn    *turn
	request *event.Request
	// side and serves are set if Codex started the turn for another agent.
	side   event.Side
	serves *agent
}

// starterOf follows Codex's span of a turn upwards or, while that is held back, the message or the request that names the turn.
func (as *Assembler) starterOf(t *turn) starter {
	if by := as.starterAt(t, lineage.NewSpan(t.trace, t.codexParent)); by != (starter{}) || t.claim == contested {
		return by
	}
	if r := t.request; r != nil && r.Start <= t.Start && t.mayBeIn(r.Span.Trace) {
		return starter{request: r}
	}
	if by := as.starterAt(t, t.sentIn); by.call != nil {
		return by
	}
	return starter{}
}

func (as *Assembler) starterAt(t *turn, from lineage.Span) starter {
	for span, n := range as.climb(from) {
		if c := as.callsIn[span]; c != nil {
			if c.state == provisional || ((c.tool.Kind == event.SpawnTool || t.initial) && !hasSpawned(c, t.agent)) {
				return starter{}
			}
			return starter{call: c}
		}
		says := n.details()
		switch n.kind {
		case requestNode:
			return starter{request: n.detail.request}
		case event.GuardianNode:
			by := starter{side: event.Guardian, serves: as.agents[says.Agent]}
			if by.serves != nil {
				by.turn, _ = by.serves.turnAt(says.At, lineage.TraceID{})
			}
			return by
		case turnNode:
			other := as.turnNamed(says.Turn, cmp.Or(as.agents[says.Agent], as.unowned))
			if other == nil || other == t || other.agent == as.unowned {
				return starter{}
			}
			if other.agent != t.agent && other.kind == event.ReviewTurn {
				return starter{turn: other, side: event.Review, serves: other.agent}
			}
			return starter{turn: other}
		}
	}
	return starter{}
}

// hasSpawned reports whether a call has the IDs that lineage has proven of the child's spawn.
func hasSpawned(c *call, child *agent) bool {
	return child.lineage.Parent == c.agent.id() && child.lineage.Call == c.tool.Call && cmp.Or(c.spawn.Child, child.id()) == child.id()
}

// spawnOf returns the call that made an agent. The call ID in the agent's lineage
// may repeat, so the call must also bear the spawn's span, or have returned this child.
func (as *Assembler) spawnOf(a *agent) *call {
	if a.lineage.Scope != lineage.ScopeSpawn {
		return nil
	}
	parent := a.lineage.Parent
	for _, c := range [...]*call{
		as.spawns[spawnKey{parent, string(a.id())}], as.spawns[spawnKey{parent, a.traits.Name}],
		as.starterAt(&turn{agent: a, turnFacts: &turnFacts{initial: true}}, a.lineage.SpawnSpan).call,
	} {
		if c != nil && hasSpawned(c, a) {
			return c
		}
	}
	return nil
}

// lacksSpawnCall reports whether a child's first task was sent in a span that no known call claims.
func (as *Assembler) lacksSpawnCall(t *turn) bool {
	if !t.initial || t.sentIn.IsZero() {
		return false
	}
	for span := range as.climb(t.sentIn) {
		if _, claimed := as.callsIn[span]; claimed {
			return false
		}
	}
	return as.spawnOf(t.agent) == nil
}

// sourceOf tells what a turn hangs from, and so which trace it is in. The zero starter is the top of a trace.
func (as *Assembler) sourceOf(t *turn) (starter, certainty) {
	a := t.agent
	if by := as.starterOf(t); by.call != nil || by.turn != nil || by.request != nil {
		return by, known
	} else if by.side != "" {
		return by, fallback
	}
	// From here on, no ID says what started this very turn. With spans, one may come when it ends.
	unsure := a.withoutTurn()
	if spawn := as.spawnOf(a); spawn != nil {
		switch {
		case t.initial:
			return starter{call: spawn}, known
		case spawn.turn != nil && t.launchOrAgents().Launch != spawn.turn.launchOrAgents().Launch:
			return starter{}, unsure // the child was resumed by another launcher
		case t.sentIn.IsZero() && t.mayBeIn(spawn.resultSpan.Trace):
			return starter{call: spawn}, fallback
		}
		return starter{call: spawn}, unsure
	}
	if parent := as.agents[a.lineage.Parent]; parent != nil {
		return starter{turn: spawningTurn(parent, t)}, unsure
	}
	if a.lineage.Scope == lineage.ScopeRoot && t.sentIn.IsZero() && a.sources.Has(event.FromLog) {
		return starter{}, fallback // its request, which comes first if at all, is lost
	}
	return starter{}, unsure
}

// spawningTurn is for a child whose parent is proven, and whose call is not. It
// returns the turn in which the parent logged the child's first task, or nil.
func spawningTurn(parent *agent, t *turn) *turn {
	if t.initial && parent.sources.Has(event.FromLog) {
		above, _ := parent.turnAt(t.Start, t.trace)
		return above
	}
	if first := t.agent.turns[0]; first != t && first.hangsFrom != nil && first.hangsFrom.agent == parent && first.launchOrAgents().Launch == t.launchOrAgents().Launch {
		return first.hangsFrom
	}
	return nil
}

// startingTurn returns the turn whose trace a started turn shares. It is nil at the top, and for a call that has no turn yet.
func (by starter) startingTurn() *turn {
	if by.call != nil {
		return by.call.turn
	}
	return by.turn
}

// parentOf returns a routed turn's parent span, which may be none, and what that belongs to.
func (as *Assembler) parentOf(t *turn) (lineage.SpanID, starter, certainty) {
	by, confidence := as.sourceOf(t)
	for _, by := range [...]starter{by, {call: as.spawnOf(t.agent)}} {
		from := by.startingTurn()
		switch {
		case from == nil || from.destination == nil || *from.destination != *t.destination || from.isBelow(t):
			confidence = min(confidence, fallback)
			if by.request != nil {
				return as.launcherSpan(t, by.request), by, known
			}
		case by.call != nil && as.awaitsLog(by.call):
			return from.spanID, by, min(confidence, fallback) // The call may never be emitted.
		case by.call != nil:
			return by.call.id, by, confidence
		case from.agent != t.agent:
			return from.spanID, by, confidence
		case from.state == emitted:
			// A turn that continues its agent's last one goes beside it.
			return from.parent, starter{turn: from.hangsFrom}, confidence
		}
	}
	if t.hangsFrom != nil {
		return lineage.SpanID{}, starter{}, confidence
	}
	return as.launcherSpan(t, nil), starter{}, confidence
}

// isBelow also reports true for a chain too long to be real.
func (t *turn) isBelow(other *turn) bool {
	for range maxDepth {
		if t == nil || t == other {
			return t != nil
		}
		t = t.hangsFrom
	}
	return true
}

// isOwnModel reports whether a model is one that the turn is known to have used.
func (t *turn) isOwnModel(model string) bool {
	return model == "" || len(t.models) == 0 || slices.Contains(t.models, model)
}

// isBackground tells a call that summarises an old session, which Codex logs under the current root.
// Another model is not enough: its request must be in a trace that is no turn's and no prompt's.
func (t *turn) isBackground(c *chat) bool {
	if c.agent.lineage.Scope != lineage.ScopeRoot || t.isOwnModel(c.model.Name) || c.Trace == (lineage.TraceID{}) || c.Trace == t.trace {
		return false
	}
	return !slices.ContainsFunc(c.agent.timeline.attempts, func(a attempt) bool { return a.kind == prompted && a.Trace == c.Trace })
}

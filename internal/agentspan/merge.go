package agentspan

import (
	"cmp"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

func (as *Assembler) merge(e event.Event) {
	switch e := e.(type) {
	case *event.Heard:
		as.mergeEmitter(e)
	case event.Prompt:
		as.mergePrompt(e)
	case event.Attempt:
		as.mergeAttempt(e)
	case event.Decision:
		a := as.agent(e.Agent)
		a.timeline.addDecision(decision{e.Call, e.At, e.Verdict, e.By})
		as.tracker.update(a)
	case event.Idle:
		a := as.agent(e.Agent)
		a.timeline.addIdle(idle{e.At, e.Outcome})
		as.tracker.update(a)
	case event.Usage:
		as.mergeUsage(e)
	case event.ModelSpan:
		as.mergeModelSpan(e)
	case *event.ToolResult:
		as.mergeToolResult(e)
	case event.ToolSpan:
		as.mergeToolSpan(e)
	case event.Task:
		as.mergeTask(e)
	case event.TurnNote:
		as.mergeTurnNote(e)
	case event.Round:
		as.mergeRound(e)
	case event.LoopSign:
		as.mergeLoopSign(e)
	case event.TurnSpan:
		as.mergeTurnSpan(e)
	case event.Request:
		as.mergeRequest(e)
	case event.Node:
		as.mergeNode(e)
	case event.UnknownSpan:
		as.options.Notice(UnknownShape, e.Name)
	}
}

// agent returns an agent, which it creates if need be, and ends its session's
// silence. With no ID it returns the holder of unowned work.
func (as *Assembler) agent(id lineage.AgentID) *agent {
	if id == "" {
		as.wake(as.unowned.session)
		return as.unowned
	}
	a := as.agents[id]
	if a == nil {
		a = &agent{lineage: stamp.Unknown(id), launch: &launch{}, usage: as.resumeLedger(id)}
		as.agents[id] = a
		as.tracker.update(a)
	}
	as.joinSession(a)
	a.lastSeen = as.now
	as.wake(a.session)
	return a
}

// joinSession puts an agent in the session that its lineage names.
func (as *Assembler) joinSession(a *agent) {
	id, old := a.sessionID(), a.session
	if old != nil && old.id == id {
		return
	}
	if old != nil {
		if old.agents = without(old.agents, a); len(old.agents) == 0 {
			as.dropSession(old)
		}
	}
	if a.session = as.sessions[id]; a.session == nil {
		a.session = &session{id: id}
		as.sessions[id] = a.session
	}
	a.session.agents = append(a.session.agents, a)
	a.session.sources |= a.sources
}

func (as *Assembler) mergeEmitter(e *event.Heard) {
	a := as.describe(e.Emitter, e.Traits)
	if e.HookLaunch != (event.Launch{}) || e.Relaunched {
		root := as.agent(a.sessionID())
		root.hookLaunch = e.HookLaunch
		as.tracker.update(root)
	}
	// Logs have the fullest resource, and hooks the least.
	if e.Origin != nil && a.sources < e.Source<<1 {
		a.launch = as.launchOf(a, e.Origin)
	}
	if a.sources == 0 {
		a.firstSeen = as.now
	}
	a.sources |= e.Source
	a.session.sources |= e.Source
	a.sharedServer = a.sharedServer || e.SharedServer
	a.startedUnder = cmp.Or(a.startedUnder, e.StartedUnder)
	a.active.Cover(e.During)
	as.tracker.update(a)
}

// launchOf shares the launch of the agent, or of its root, if it is the same.
func (as *Assembler) launchOf(a *agent, origin *event.Origin) *launch {
	l := launch{Origin: *origin, hook: as.hookLaunch(a)}
	for _, other := range [...]*agent{a, a.session.agents[0]} {
		if *other.launch == l {
			return other.launch
		}
	}
	return &l
}

// describe keeps the fullest lineage that spawn_link has given an agent, since
// records that it stamped earlier may arrive later.
func (as *Assembler) describe(e stamp.Emitter, traits event.Traits) *agent {
	a := as.agent(e.Agent)
	spawnSpan := cmp.Or(a.lineage.SpawnSpan, e.SpawnSpan)
	if fullness(e) > fullness(a.lineage) {
		a.lineage = e
		as.agent(e.Agent) // its session may have changed
	}
	if a.lineage.Scope == lineage.ScopeSpawn {
		a.lineage.SpawnSpan = spawnSpan
	}
	a.learn(traits)
	as.tracker.update(a)
	return a
}

// learn keeps an agent's first name and roles, and its latest model, provider and user.
func (a *agent) learn(t event.Traits) {
	known := a.traits
	a.traits = event.Traits{
		Name: cmp.Or(known.Name, t.Name), Role: cmp.Or(known.Role, t.Role), Side: cmp.Or(known.Side, t.Side),
		Model: cmp.Or(t.Model, known.Model), Provider: cmp.Or(t.Provider, known.Provider), User: cmp.Or(t.User, known.User),
	}
}

var scopeOrder = []lineage.Scope{lineage.ScopeUnlinked, lineage.ScopeSession, lineage.ScopeParent, lineage.ScopeSpawn, lineage.ScopeRoot}

func fullness(e stamp.Emitter) int {
	rank := 1 + slices.Index(scopeOrder, e.Scope)
	if e.Conflict {
		rank = 1 + len(scopeOrder) // a conflict overrules every edge
	}
	for _, known := range [...]bool{e.Depth != lineage.UnknownDepth, e.Session != "", e.Evidence != 0} {
		rank *= 2
		if known {
			rank++
		}
	}
	return rank
}

// sampling notes whether one of an agent's logs counts as unsampled.
func (as *Assembler) sampling(a *agent, logged event.Logged) event.Logged {
	if logged.Unsampled = logged.Unsampled && !as.overrulesSampling(a); logged.Unsampled {
		a.unsampled = true
		as.tracker.update(a)
	}
	return logged
}

func (as *Assembler) mergeAttempt(e event.Attempt) {
	a, kind := as.agent(e.Agent), loggedRequest
	if e.Source == event.FromSpan {
		kind = spannedRequest
	}
	if kind == spannedRequest && e.Cause.Type == "" && a.sources.Has(event.FromLog) {
		return // its log says the same
	}
	a.timeline.addAttempt(attempt{e.Interval, as.sampling(a, e.Logged), e.Model, e.Cause, kind, e.Billed})
	as.tracker.update(a)
}

func (as *Assembler) mergePrompt(e event.Prompt) {
	a := as.agent(e.Agent)
	p := &prompt{work: as.newWork(a, event.Instant(e.At)), model: e.Model, text: e.Text}
	p.Logged = as.sampling(a, e.Logged)
	a.timeline.addAttempt(attempt{Interval: p.Interval, Logged: p.Logged, kind: prompted})
	as.tracker.update(a)
	if !p.Unsampled {
		a.prompts = append(a.prompts, p)
		as.tracker.update(p)
	}
}

func (as *Assembler) mergeUsage(e event.Usage) {
	id := usageID(e.Agent, e.At, e.Tokens)
	if e.Warmup || !as.isNewChat(id) {
		return
	}
	a := as.agent(e.Agent)
	if news := a.credit.spend(a.usage.countLog(e.At, e.Tokens)); news.Known() {
		as.addChat(&chat{work: as.newWork(a, event.Interval{End: e.At}), id: id, basis: byLog, model: e.Model, tokens: news})
	} else {
		as.addTombstone(id)
	}
	as.tracker.update(a)
}

func (as *Assembler) mergeModelSpan(e event.ModelSpan) {
	caller, _ := as.child(e.Span, event.CallerNode)
	e.Agent = cmp.Or(e.Agent, caller.details().Agent)
	as.addNode(e.Span, newNode(turnNode, lineage.SpanID{}, event.Detail{Turn: e.Turn, Agent: e.Agent}))
	as.noteTurn(e.Turn, e.Agent, event.FromSpan, func(t *turn) {
		t.ran(e.Span.Trace, e.TraceState, e.Interval)
		t.useModel(e.Model)
		t.progress.ask(e.Start)
	})
	if id := modelSpanID(e.Span); as.isNewChat(id) {
		c := &chat{work: as.newWork(as.agent(e.Agent), e.Interval), id: id, basis: bySpan, span: e.Span, model: event.Model{Name: e.Model}}
		c.named, c.Trace = e.Turn, e.Span.Trace
		as.addChat(c)
	}
}

func (as *Assembler) isNewChat(id lineage.SpanID) bool {
	return as.chats[id] == nil && !as.tombstones.has(id)
}

func (as *Assembler) addChat(c *chat) {
	as.chats[c.id], c.agent.chats = c, append(c.agent.chats, c)
	as.tracker.update(c)
}

func (as *Assembler) mergeNode(e event.Node) {
	parent := lineage.NewSpan(e.Span.Trace, e.Parent)
	switch e.Kind {
	case event.StreamNode, event.UnansweredNode:
		as.addChild(parent, newNode(e.Kind, e.Span.ID, e.Detail))
	case event.AddresseeNode:
		as.agent(e.Detail.Agent)
		as.wake(as.unowned.session) // it may hold the request's turn
		fallthrough
	case event.UsageNode:
		as.addChild(parent, newNode(e.Kind, e.Span.ID, e.Detail))
		return
	case event.CallerNode:
		// A span comes after its children, so the agent is passed up to the model call, which some releases do not name.
		if below, _ := as.child(e.Span, e.Kind); e.Detail.Agent != "" || below.kind != "" {
			as.addChild(parent, node{kind: e.Kind, detail: cmp.Or(below.detail, &nodeDetail{Detail: e.Detail})})
		}
		return
	case event.ScriptNode:
		script := node{kind: e.Kind, detail: &nodeDetail{Detail: e.Detail, result: parent}}
		as.nodes.add(as.now, cellKey(e.Detail.Turn, e.Detail.Cell), script)
		as.addNode(e.Span, script)
		return
	}
	as.addNode(e.Span, newNode(e.Kind, e.Parent, e.Detail))
}

package agentspan

import (
	"cmp"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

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

// markSeen ends the silence of an agent that a record has spoken of.
func (as *Assembler) markSeen(a *agent) { as.agent(a.id()) }

// joinSession puts an agent in the session that its lineage names.
func (as *Assembler) joinSession(a *agent) {
	id := a.sessionID()
	if old := a.session; old != nil {
		if old.id == id {
			return
		}
		old.agents = without(old.agents, a)
		if len(old.agents) == 0 {
			as.dropSession(old)
		}
	}
	s := as.sessions[id]
	if s == nil {
		s = &session{id: id}
		as.sessions[id] = s
	}
	s.agents = append(s.agents, a)
	s.sources |= a.sources
	a.session = s
}

// mergeEmitter takes what every record says of the agent that sent it.
func (as *Assembler) mergeEmitter(e *event.Sighting) {
	a := as.describe(e.Emitter, e.Traits)
	if e.HookLaunch != (event.Launch{}) || e.Relaunched {
		root := as.agent(a.sessionID())
		root.hookLaunch = e.HookLaunch
		as.tracker.update(root)
	}
	// Logs have the fullest resource and hooks the least, which is also the order of the sources' bits.
	hasFullerSource := a.sources >= e.Source<<1
	if e.Origin != nil && !hasFullerSource {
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

// launchOf returns the launch of a record. To save memory it reuses that of the agent, or of its root, if that is the same.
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
		as.markSeen(a) // This also moves the agent, if its session has changed.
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
	old := a.traits
	a.traits = event.Traits{
		Name:     cmp.Or(old.Name, t.Name),
		Role:     cmp.Or(old.Role, t.Role),
		Side:     cmp.Or(old.Side, t.Side),
		Model:    cmp.Or(t.Model, old.Model),
		Provider: cmp.Or(t.Provider, old.Provider),
		User:     cmp.Or(t.User, old.User),
	}
}

// scopeOrder goes from the scope that proves least to the one that proves most.
var scopeOrder = []lineage.Scope{
	lineage.ScopeUnlinked,
	lineage.ScopeSession,
	lineage.ScopeParent,
	lineage.ScopeSpawn,
	lineage.ScopeRoot,
}

// fullness ranks a lineage: by its scope, and then by whether it has a depth, a session and evidence, in that order.
func fullness(e stamp.Emitter) int {
	rank := 1 + slices.Index(scopeOrder, e.Scope)
	if e.Conflict {
		rank = 1 + len(scopeOrder) // A conflict overrules every edge.
	}
	for _, has := range [...]bool{e.Depth != lineage.UnknownDepth, e.Session != "", e.Evidence != 0} {
		rank *= 2
		if has {
			rank++
		}
	}
	return rank
}

// noteSampling takes the unsampled flag of one of an agent's logs, and reports whether the log counts as unsampled.
func (as *Assembler) noteSampling(a *agent, flagged bool) (unsampled bool) {
	if !flagged || as.overrulesSampling(a) {
		return false
	}
	a.unsampled = true
	as.tracker.update(a)
	return true
}

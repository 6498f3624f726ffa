package lineage

import (
	"time"
	"unique"
)

// Options bound a Linker and choose its evidence.
type Options struct {
	Evidence Evidence
	// MaxAgents and Retention take effect in Forget.
	MaxAgents int
	Retention time.Duration
}

// Topic is something that a record can wait for: an Agent's lineage, the child
// of an Agent's spawn Call, or the child that was spawned within a Span.
type Topic struct {
	Agent AgentID
	Call  CallID
	Span  Span
}

// Changes is the effect of some facts. It is valid until the next Learn.
type Changes struct {
	// Facts are those that were news, and the proofs that they completed.
	// Learning them again restores the verdicts.
	Facts []Fact
	// Topics may have a new answer. One may be listed more than once.
	Topics []Topic
}

// Linker holds what is known about agents.
type Linker struct {
	options Options
	agents  map[agentKey]*agent
	// spawnedIn finds a child for a spawn's span that comes after its junction has closed.
	spawnedIn map[SpanID]*agent
	// created counts the agents ever remembered.
	created  int
	families familyList
	spans    junctions[spanKey, posting]
	paths    junctions[pathKey, pathPosting]
	// begun is apart from spans, so that the calls of other tools push no evidence out.
	begun junctions[spanKey, posting]

	// The state of the current Learn.
	tenant  unique.Handle[Tenant]
	now     int64
	changes Changes
	stale   []*agent
}

// New returns a Linker that knows nothing.
func New(options Options) *Linker {
	return &Linker{options: options, agents: map[agentKey]*agent{}, spawnedIn: map[SpanID]*agent{}}
}

// Agents returns how many agents are remembered.
func (l *Linker) Agents() int { return len(l.agents) }

// Learn adds facts. One that lacks an ID, or serves no accepted kind of
// evidence, is ignored.
func (l *Linker) Learn(tenant Tenant, now time.Time, facts []Fact) Changes {
	l.tenant = unique.Make(tenant)
	l.now = now.Unix()
	l.changes = Changes{Facts: l.changes.Facts[:0], Topics: l.changes.Topics[:0]}
	for _, fact := range facts {
		isUsable := fact.complete() && fact.serves()&l.options.Evidence != 0
		if isUsable && l.learn(fact) {
			l.changes.Facts = append(l.changes.Facts, fact)
		}
	}
	return l.changes
}

// learn reports whether the fact was news.
func (l *Linker) learn(f Fact) bool {
	a := l.remember(f.Agent)
	other := l.remember(f.Other)
	if a != nil && other != nil {
		l.families.unite(a.family, other.family)
	}
	switch f.Kind {
	case Seen:
		overdue := l.note(a.family)
		return l.update(a, a.raise(seen)) || overdue
	case Member:
		rootIsNews := l.update(other, agree(other, &other.stated, other, sessionConflict))
		memberIsNews := l.update(a, agree(a, &a.stated, other, sessionConflict))
		return rootIsNews || memberIsNews
	case Declares:
		return l.claim(a, nil, f.Call, Span{}, a.raise(declaredByChild))
	case ReturnedChild:
		half := returnedByCall
		if f.Evidence == Declared {
			half = declaredByCall
		}
		return l.claim(other, a, f.Call, f.Span, other.raise(half))
	case Named:
		pathIsNews := l.update(a, agree(a, &a.path, f.Path, originConflict))
		postedAtPath := l.offerPath(a)
		return pathIsNews || postedAtPath
	case Announced:
		claimIsNews := l.claim(other, a, "", f.Span, other.raise(parentNamed))
		postedAtPath := l.offerPath(other)
		postedAtSpan := l.postAtSpan(f.Span, posting{role: announcedChild, agent: other})
		l.joinBegun(f.Span)
		return claimIsNews || postedAtPath || postedAtSpan
	case Begun:
		l.begun.post(spanKey{l.tenant, f.Span}, posting{role: spawnCall, agent: a, call: f.Call}, l.now)
		l.joinBegun(f.Span)
		return false
	case ReturnedPath:
		p := pathPosting{posting: posting{role: spawnCall, call: f.Call}, result: f.Span}
		return l.postAtPath(pathKey{a, f.Path}, p)
	case Proven:
		return l.prove(other, a, f.Call, f.Span, f.Evidence&l.options.Evidence)
	}
	return l.postAtSpan(f.Span, posting{role: roles[f.Kind], agent: a, call: f.Call, span: f.Above})
}

// remember returns the agent with the ID, if there is an ID, and marks its session alive.
func (l *Linker) remember(id AgentID) *agent {
	if id == "" {
		return nil
	}
	key := agentKey{l.tenant, id}
	a := l.agents[key]
	if a == nil {
		a = &agent{agentKey: key, depth: UnknownDepth}
		a.family = &family{first: a, size: 1}
		l.agents[key] = a
		l.created++
	}
	l.families.touch(a.family, l.now)
	return a
}

// claim gives child an account of its origin, and reports whether that, or
// what the caller has already changed, is news.
func (l *Linker) claim(child, caller *agent, call CallID, span Span, news bool) bool {
	if caller != nil {
		l.families.unite(caller.family, child.family)
	}
	l.announceCall(caller, call, span) // A call that loses to an earlier claim must learn of the conflict too.
	claimIsNews := child.claim(caller, call, span)
	if !span.IsZero() && span == child.span {
		l.spawnedIn[span.ID] = child
	}
	return l.update(child, news || claimIsNews)
}

func (l *Linker) prove(child, caller *agent, call CallID, span Span, by Evidence) bool {
	news := child.joined&by != by
	child.joined |= by
	return l.claim(child, caller, call, span, news)
}

// update carries news about an agent down to its descendants, and returns news.
func (l *Linker) update(a *agent, news bool) bool {
	if !news {
		return false
	}
	l.stale = append(l.stale[:0], a.reattach()...)
	l.stale = append(l.stale, a)
	for _, changed := range l.stale {
		l.announce(changed)
	}
	for len(l.stale) > 0 {
		next := l.stale[len(l.stale)-1]
		l.stale = l.stale[:len(l.stale)-1]
		if !next.inherit() {
			continue
		}
		l.announce(next)
		for child := next.firstChild; child != nil; child = child.nextSibling {
			l.stale = append(l.stale, child)
		}
	}
	return true
}

func (l *Linker) announce(a *agent) {
	l.changes.Topics = append(l.changes.Topics, Topic{Agent: a.id})
	l.announceCall(a.caller, a.call, a.span)
}

func (l *Linker) announceCall(caller *agent, call CallID, span Span) {
	if !span.IsZero() {
		l.changes.Topics = append(l.changes.Topics, Topic{Span: span})
	}
	if caller != nil && call != "" {
		l.changes.Topics = append(l.changes.Topics, Topic{Agent: caller.id, Call: call})
	}
}

package lineage

import (
	"cmp"
	"slices"
	"unique"
)

const (
	// maxPostings bounds the postings of one role at one junction. Real data has one.
	maxPostings = 16
	// maxHops bounds a climb from span to span. Real data needs two.
	maxHops = 8
)

// role is the part that a posting plays at a junction.
type role uint8

const (
	spawnCall      role = iota + 1 // the junction is the span or the path of agent's call
	announcedChild                 // agent was announced within the span
	pathChild                      // agent has the path
	turn                           // agent's turn hangs from the span
	turnHop                        // turns climb on to span
	unanswered                     // announced children climb on to span
	strandedChild                  // agent was announced within span, a child of this one
	abortedCall                    // the span is that of call
	start                          // agent's thread start hangs from the span
	startHop                       // thread starts climb on to span
	fork                           // thread starts that reach the span are roots
)

// roles has, for each kind of fact that is no more than a posting at its span, the role of that posting.
var roles = [...]role{
	Called:       spawnCall,
	TurnUnder:    turn,
	TurnHop:      turnHop,
	Unanswered:   unanswered,
	Aborted:      abortedCall,
	StartedUnder: start,
	StartHop:     startHop,
	Fork:         fork,
}

// posting is one side of a join, waiting where the other side will look.
type posting struct {
	agent *agent
	call  CallID
	span  SpanID
	role  role
	hops  uint8
}

// pathPosting also has a call's span, which at a span's junction is the key.
type pathPosting struct {
	posting
	result Span
}

func (p posting) part() role { return p.role }

func (p posting) forgotten() bool { return p.agent != nil && p.agent.family == nil }

type spanKey struct {
	tenant unique.Handle[Tenant]
	span   Span
}

type pathKey struct {
	parent *agent
	path   string
}

// junctions holds postings by the ID that they share, oldest junction first.
type junctions[K comparable, P party] struct {
	at    map[K][]P
	order []opening[K]
}

type party interface {
	comparable
	part() role
}

type opening[K comparable] struct {
	key  K
	time int64
}

// post adds a posting and returns those that were there before it.
func (j *junctions[K, P]) post(key K, p P, now int64) (earlier []P, news bool) {
	earlier, open := j.at[key]
	peers := 0
	for _, q := range earlier {
		if q == p {
			return nil, false
		}
		if q.part() == p.part() {
			peers++
		}
	}
	if peers >= maxPostings {
		return nil, false
	}
	if !open {
		if j.at == nil {
			j.at = map[K][]P{}
		}
		j.order = append(j.order, opening[K]{key, now})
	}
	j.at[key] = slices.Concat(earlier, []P{p}) // with no spare capacity: few junctions grow again
	return earlier, true
}

// trim closes the oldest junctions, and returns how many.
func (j *junctions[K, P]) trim(limit int, before int64) int {
	n := 0
	for n < len(j.order) {
		hasTooMany := len(j.order)-n > limit
		isExpired := j.order[n].time < before
		if !hasTooMany && !isExpired {
			break
		}
		delete(j.at, j.order[n].key)
		n++
	}
	clear(j.order[:n])
	j.order = j.order[n:]
	return n
}

func (l *Linker) postAtSpan(span Span, p posting) bool {
	if span.IsZero() || p.hops > maxHops {
		return false
	}
	earlier, news := l.spans.post(spanKey{l.tenant, span}, p, l.now)
	for _, q := range earlier {
		if !q.forgotten() {
			l.meet(span, p, q)
			l.meet(span, q, p)
		}
	}
	return news
}

// meet joins host, a posting that says what a span is, with the posting of a child that has reached the span.
// Any other pair of roles proves nothing.
func (l *Linker) meet(span Span, host, child posting) {
	above := Span{span.Trace, host.span}
	switch [2]role{host.role, child.role} {
	case [2]role{spawnCall, announcedChild}:
		l.conclude(child.agent, host.agent, host.call, span, SharedSpan)
	case [2]role{spawnCall, turn}:
		l.conclude(child.agent, host.agent, host.call, span, SpanParent)
	case [2]role{abortedCall, strandedChild}:
		caller := cmp.Or(host.agent, child.agent.caller)
		l.conclude(child.agent, caller, host.call, Span{span.Trace, child.span}, SharedSpan)
	case [2]role{unanswered, announcedChild}:
		l.postAtSpan(above, posting{role: strandedChild, agent: child.agent, span: span.ID})
	case [2]role{turnHop, turn}, [2]role{startHop, start}:
		child.hops++
		l.postAtSpan(above, child)
	case [2]role{fork, start}:
		l.derive(Fact{Kind: Member, Agent: child.agent.id, Other: child.agent.id})
	}
}

// joinBegun takes a call for a spawn if a child is announced within its span.
func (l *Linker) joinBegun(span Span) {
	key := spanKey{l.tenant, span}
	for _, child := range l.spans.at[key] {
		for _, call := range l.begun.at[key] {
			if child.role == announcedChild && !child.forgotten() && !call.forgotten() {
				l.meet(span, call, child)
			}
		}
	}
}

// conclude records a proof as a fact of its own, which outlives its junctions.
func (l *Linker) conclude(child, caller *agent, call CallID, span Span, by Evidence) {
	if by&l.options.Evidence != 0 {
		l.derive(Fact{Kind: Proven, Evidence: by, Agent: caller.id, Other: child.id, Call: call, Span: span})
	}
}

func (l *Linker) derive(f Fact) {
	if l.learn(f) {
		l.changes.Facts = append(l.changes.Facts, f)
	}
}

// offerPath posts a child under its path once Codex has also named its parent.
func (l *Linker) offerPath(child *agent) bool {
	if child.path == "" || !child.is(parentNamed) {
		return false
	}
	p := pathPosting{posting: posting{role: pathChild, agent: child}}
	return l.postAtPath(pathKey{child.caller, child.path}, p)
}

func (l *Linker) postAtPath(key pathKey, p pathPosting) bool {
	earlier, news := l.paths.post(key, p, l.now)
	for _, q := range earlier {
		call, child := p, q
		if p.role == pathChild {
			call, child = q, p
		}
		if call.role == spawnCall && child.role == pathChild {
			l.conclude(child.agent, key.parent, call.call, call.result, AgentPath)
		}
	}
	if p.role == spawnCall {
		// A hook knows the call only by its path, and finds the child through this span.
		l.announceCall(key.parent, p.call, Span{})
	}
	return news
}

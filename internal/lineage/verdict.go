package lineage

import (
	"iter"
	"unique"
)

// UnknownDepth is the depth of an agent with no proven chain to a root.
const UnknownDepth = -1

// Scope is how much of an agent's origin is proven.
type Scope string

// The scopes.
const (
	ScopeRoot     Scope = "root"
	ScopeSpawn    Scope = "spawn"
	ScopeParent   Scope = "parent"
	ScopeSession  Scope = "session"
	ScopeUnlinked Scope = "unlinked"
)

// Verdict is what is proven about an agent. What is not proven is empty.
type Verdict struct {
	Agent   AgentID `json:"agent"`
	Session AgentID `json:"session,omitzero"`
	Parent  AgentID `json:"parent,omitzero"`
	Call    CallID  `json:"call,omitzero"`
	// SpawnSpan bears the result of Call.
	SpawnSpan Span     `json:"spawn_span,omitzero"`
	Depth     int      `json:"depth"`
	Scope     Scope    `json:"scope,omitzero"`
	Evidence  Evidence `json:"evidence,omitzero"`
	// Conflict means that records disagree, so the agent has no edge.
	Conflict bool `json:"conflict,omitzero"`
}

// Complete reports whether there is nothing left to prove.
func (v Verdict) Complete() bool {
	return v.Scope == ScopeRoot || (v.Scope == ScopeSpawn && v.Depth != UnknownDepth)
}

// Verdict returns what is proven about an agent.
func (l *Linker) Verdict(tenant Tenant, id AgentID) Verdict {
	v := Verdict{Agent: id, Depth: UnknownDepth, Scope: ScopeUnlinked}
	a := l.agents[agentKey{unique.Make(tenant), id}]
	if a == nil {
		return v
	}
	v.Depth = int(a.depth)
	v.Conflict = a.is(conflicted)
	if a.session != nil {
		v.Session = a.session.id
		v.Scope = ScopeSession
	}
	switch {
	case v.Conflict: // An agent in conflict has no edge.
	case a.depth == 0:
		v.Scope = ScopeRoot
	case a.evidence() != 0:
		v.Scope = ScopeSpawn
		v.Parent = a.parent.id
		v.Call = a.call
		v.SpawnSpan = a.span
		v.Evidence = a.evidence()
	case a.parent != nil:
		v.Scope = ScopeParent
		v.Parent = a.parent.id
	}
	return v
}

// Verdicts yields the verdict on every agent of a tenant that any fact names.
func (l *Linker) Verdicts(tenant Tenant) iter.Seq[Verdict] {
	return func(yield func(Verdict) bool) {
		for key := range l.agents {
			if key.tenant.Value() == tenant && !yield(l.Verdict(tenant, key.id)) {
				return
			}
		}
	}
}

// Result is the result of a spawn call, with every identity that it carries.
type Result struct {
	Caller AgentID
	Call   CallID
	Span   Span
	Child  AgentID
	Path   string
}

// Topic returns what a change to the answer of ChildOf is announced under.
func (r Result) Topic() Topic {
	switch {
	case r.Child != "":
		return Topic{Agent: r.Child}
	case !r.Span.IsZero():
		return Topic{Span: r.Span}
	}
	return Topic{Agent: r.Caller, Call: r.Call}
}

// ChildOf returns the child that a spawn call is proven to have made, or
// reports that the evidence conflicts or gives the one call several children.
// The call ID alone never selects a child: the next call may repeat it.
func (l *Linker) ChildOf(tenant Tenant, r Result) (child AgentID, conflict bool) {
	for _, a := range l.candidates(unique.Make(tenant), r) {
		switch {
		case a == nil || a.family == nil: // It is unknown or forgotten.
		case a.is(conflicted):
			conflict = true
		case !a.isProvenChildOf(r): // It is another call's child, or nobody's yet.
		case child != "" && child != a.id:
			return "", true
		default:
			child = a.id
		}
	}
	return child, conflict && child == ""
}

// isProvenChildOf is for an agent with no conflict. The spans must be equal only where both are known.
func (a *agent) isProvenChildOf(r Result) bool {
	if a.evidence() == 0 {
		return false
	}
	isSameCall := a.parent.id == r.Caller && a.call == r.Call
	spansDiffer := !r.Span.IsZero() && !a.span.IsZero() && r.Span != a.span
	return isSameCall && !spansDiffer
}

// candidates returns the agents that share an identity with a result. Some may be nil, forgotten or listed twice.
func (l *Linker) candidates(tenant unique.Handle[Tenant], r Result) []*agent {
	if r.Child != "" {
		return []*agent{l.agents[agentKey{tenant, r.Child}]}
	}
	var found []*agent
	spans := []Span{r.Span}
	caller := l.agents[agentKey{tenant, r.Caller}]
	for _, p := range l.paths.at[pathKey{caller, r.Path}] {
		if p.role == pathChild {
			found = append(found, p.agent)
		} else if p.call == r.Call && r.Span.IsZero() {
			spans = append(spans, p.result)
		}
	}
	for _, span := range spans {
		if a := l.spawnedIn[span.ID]; a != nil && a.tenant == tenant && a.span == span {
			found = append(found, a)
		}
		for _, p := range l.spans.at[spanKey{tenant, span}] {
			if p.role == announcedChild || p.role == turn {
				found = append(found, p.agent)
			}
		}
	}
	return found
}

// Mark is a set of the caller's own flags, kept for as long as the agent is.
// Marks are no facts, and bear on no verdict.
type Mark uint8

// Mark adds a mark to a remembered agent, and reports whether it is new.
func (l *Linker) Mark(tenant Tenant, id AgentID, mark Mark) bool {
	a := l.agents[agentKey{unique.Make(tenant), id}]
	if a == nil {
		return true
	}
	was := a.marks
	a.marks |= mark
	return a.marks != was
}

// Marked reports whether an agent has a mark.
func (l *Linker) Marked(tenant Tenant, id AgentID, mark Mark) bool {
	a := l.agents[agentKey{unique.Make(tenant), id}]
	return a != nil && a.marks&mark != 0
}

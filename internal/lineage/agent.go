package lineage

import (
	"cmp"
	"unique"
)

// agentKey interns the tenant, which every agent and junction repeats.
type agentKey struct {
	tenant unique.Handle[Tenant]
	id     AgentID
}

type flags uint16

const (
	// seen means that the agent has emitted a record.
	seen flags = 1 << iota
	// declaredByCall and declaredByChild are the two halves of the evidence Declared.
	declaredByCall
	declaredByChild
	// returnedByCall means that a spawn call's output names the agent. With seen, that is the evidence ToolOutput.
	returnedByCall
	// parentNamed means that Codex has announced which agent spawned this one.
	parentNamed
	// originConflict and sessionConflict come from the agent's own facts, and are final.
	originConflict
	sessionConflict
	// cyclic and astray come from its ancestors, and go if one of their edges does.
	cyclic
	astray

	conflicted = originConflict | sessionConflict | cyclic | astray
)

// agent is what is known of one agent.
//
// Invariants:
//   - caller, call, span, path and stated go from missing to one value, and then never change.
//     A fact that disagrees raises a conflict.
//   - parent is nil or caller.
//   - Every agent that this one points to is in its family.
type agent struct {
	agentKey
	// family is nil once the agent is forgotten.
	family       *family
	nextInFamily *agent

	// What the facts say, merged.
	caller *agent
	call   CallID
	span   Span
	path   string
	// stated is the root of the session that the agent's own facts name.
	stated *agent
	flags  flags
	// joined is the kinds of evidence by which a junction has proven the origin.
	joined Evidence
	marks  Mark

	// What follows from them.
	depth   int32
	session *agent
	parent  *agent
	// firstChild and nextSibling list the agents that have ever had this parent.
	firstChild  *agent
	nextSibling *agent
}

func (a *agent) is(f flags) bool { return a.flags&f != 0 }

// raise sets a flag and reports whether that is news.
func (a *agent) raise(f flags) bool {
	was := a.flags
	a.flags |= f
	return a.flags != was
}

// agree fills a missing value or raises the conflict, and reports whether that is news.
func agree[T comparable](a *agent, known *T, claimed T, conflict flags) bool {
	var missing T
	switch {
	case claimed == missing || claimed == *known:
		return false
	case *known == missing:
		*known = claimed
		return true
	}
	return a.raise(conflict)
}

// claim merges one account of the agent's origin, and reports whether it is news.
func (a *agent) claim(caller *agent, call CallID, span Span) bool {
	callerIsNews := agree(a, &a.caller, caller, originConflict)
	callIsNews := agree(a, &a.call, call, originConflict)
	spanIsNews := agree(a, &a.span, span, originConflict)
	return callerIsNews || callIsNews || spanIsNews
}

// evidence returns the kinds that prove the claimed origin.
func (a *agent) evidence() Evidence {
	proven := a.joined
	if a.is(declaredByCall) && a.is(declaredByChild) {
		proven |= Declared
	}
	if a.is(returnedByCall) && a.is(seen) {
		proven |= ToolOutput
	}
	return proven
}

// reattach makes a.parent follow the agent's facts. As facts only accumulate,
// the parent goes from nil to the caller, and back to nil for good.
// It returns the agents that have thereby joined or left a cycle.
func (a *agent) reattach() (affected []*agent) {
	var parent *agent
	if a.evidence() != 0 || a.is(parentNamed) {
		if a.stated == a {
			a.raise(originConflict) // a root is nobody's child
		}
		parent = a.caller
	}
	if a.is(originConflict | sessionConflict) {
		parent = nil
	}
	if parent == a.parent {
		return nil
	}
	if parent == nil {
		for member := a; member.is(cyclic); member = member.parent {
			member.flags &^= cyclic
			affected = append(affected, member)
		}
		a.parent = nil
		return affected
	}
	a.parent = parent
	a.nextSibling = parent.firstChild
	parent.firstChild = a
	if a.isOwnAncestor() {
		for member := a; member.raise(cyclic); member = member.parent {
			affected = append(affected, member)
		}
	}
	return affected
}

// isOwnAncestor climbs only when it must, so that a chain costs linear time
// whether it arrives root first or leaves first.
func (a *agent) isOwnAncestor() bool {
	if a.firstChild == nil || a.parent.depth != UnknownDepth {
		return false
	}
	above := a.parent
	for above != nil && above != a && !above.is(cyclic) {
		above = above.parent
	}
	return above == a
}

// inherit derives the session and the depth, and reports whether they or the
// edge changed.
func (a *agent) inherit() bool {
	flagsBefore := a.flags
	depth := int32(UnknownDepth)
	session := a.stated
	if a.is(sessionConflict) {
		session = nil
	}
	a.flags &^= astray
	switch parent := a.parent; {
	case a.is(conflicted): // An agent in conflict inherits nothing.
	case session == a:
		depth = 0
	case parent == nil: // There is nothing to inherit from.
	case session != nil && parent.session != nil && parent.session != session:
		a.flags |= astray
	default:
		session = cmp.Or(session, parent.session)
		if parent.depth != UnknownDepth {
			depth = parent.depth + 1
		}
	}
	changed := session != a.session || depth != a.depth || flagsBefore != a.flags
	a.session = session
	a.depth = depth
	return changed
}

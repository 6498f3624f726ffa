package agenttree

import (
	"cmp"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/project"
)

// Arrange puts each agent under its parent or the agent that it serves, or else at the top of its session.
// It replaces the agents' Children.
func Arrange(agents []*Agent) *Tree {
	byStart := slices.SortedFunc(slices.Values(agents), func(a, b *Agent) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ID, b.ID))
	})
	tops := attachChildren(byStart)
	tree := &Tree{Sessions: groupIntoSessions(tops)}
	for _, session := range tree.Sessions {
		for agent := range session.Agents() {
			session.cover(agent.Start, agent.End)
			session.addProjectsOf(agent)
		}
	}
	tree.NameProjects(project.Catalog{})
	slices.SortStableFunc(tree.Sessions, func(a, b *Session) int { return b.Start.Compare(a.Start) })
	return tree
}

// attachChildren sets each agent's Children, and returns the agents that are under no other. Both keep the given order.
func attachChildren(agents []*Agent) (tops []*Agent) {
	byID := make(map[string]*Agent, len(agents))
	for _, agent := range agents {
		byID[agent.ID] = agent
		agent.Children = nil
	}
	parents := make(map[*Agent]*Agent, len(agents))
	for _, agent := range agents {
		parent := byID[cmp.Or(agent.ParentID, agent.ServesID)]
		if parent == nil || closesCircle(parents, agent, parent) {
			tops = append(tops, agent)
			continue
		}
		parents[agent] = parent
		parent.Children = append(parent.Children, agent)
	}
	return tops
}

// closesCircle reports whether an agent is already at or above its intended parent. The agents of a circle would be in no session.
func closesCircle(parents map[*Agent]*Agent, agent, parent *Agent) bool {
	if len(agent.Children) == 0 {
		return parent == agent
	}
	for ancestor := parent; ancestor != nil; ancestor = parents[ancestor] {
		if ancestor == agent {
			return true
		}
	}
	return false
}

// groupIntoSessions gives the top agents with the same SessionID one session, and each with no SessionID a session of its own.
func groupIntoSessions(tops []*Agent) (sessions []*Session) {
	byID := map[string]*Session{}
	for _, agent := range tops {
		session := byID[agent.SessionID]
		if session == nil || agent.SessionID == "" {
			session = &Session{ID: agent.SessionID, Catalog: project.Catalog{}}
			byID[agent.SessionID] = session
			sessions = append(sessions, session)
		}
		isRoot := agent.ID == agent.SessionID
		if isRoot {
			session.Tops = slices.Insert(session.Tops, 0, agent)
		} else {
			session.Tops = append(session.Tops, agent)
		}
	}
	return sessions
}

// cover widens the session's times to include an agent's. A zero time is unknown.
func (s *Session) cover(start, end time.Time) {
	startsEarlier := !start.IsZero() && start.Before(s.Start)
	if s.Start.IsZero() || startsEarlier {
		s.Start = start
	}
	s.End = latest(s.End, end)
}

package agenttree

import (
	"cmp"
	"iter"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// Tree is everything that some records say about their agents.
// Each agent is in it exactly once: among one session's Tops, or among one other agent's Children.
type Tree struct {
	// Sessions are ordered newest first.
	Sessions []*Session
}

// Session is a root and the agents that belong to it. A top agent whose session is unknown is in a Session of its own, with no ID.
type Session struct {
	ID         string
	Start, End time.Time
	// Catalog has the projects in which the session's turns ran, as its records name them. FirstProject is one of its keys.
	Catalog      project.Catalog
	FirstProject project.Key
	// Projects maps each key of Catalog to the project that it stands for, and Project is the name of the first project.
	// NameProjects sets both.
	Projects map[project.Key]project.Key
	Project  string
	// Partial means that some of the session's records are known to be missing, and nothing says how much usage they had.
	Partial bool
	// Tops are the agents with no proven parent: the root first, then the unlinked ones. There is always at least one.
	Tops []*Agent

	SessionFigures
}

// Agents yields the agents of each session.
func (t *Tree) Agents() iter.Seq[*Agent] {
	return func(yield func(*Agent) bool) {
		for _, session := range t.Sessions {
			if !walk(session.Tops, yield) {
				return
			}
		}
	}
}

// Agents yields each agent of the session before its children.
func (s *Session) Agents() iter.Seq[*Agent] {
	return func(yield func(*Agent) bool) { walk(s.Tops, yield) }
}

// walk yields agents and their descendants. It returns false once yield has asked to stop.
func walk(agents []*Agent, yield func(*Agent) bool) bool {
	for _, agent := range agents {
		if !yield(agent) || !walk(agent.Children, yield) {
			return false
		}
	}
	return true
}

// Plans returns the latest readings of the account's limits in any of the tree's sessions.
func (t *Tree) Plans() (plans rollout.Plans) {
	for agent := range t.Agents() {
		plans = plans.With(agent.Plans)
	}
	return plans
}

// Key names the session: by its ID, or by its top agent's if it has none.
func (s *Session) Key() string { return cmp.Or(s.ID, s.Tops[0].ID) }

// Side is set if the session is only a side thread that no ID ties to an agent.
func (s *Session) Side() event.Side {
	if len(s.Tops) != 1 {
		return ""
	}
	return s.Tops[0].Side
}

// IsSide reports whether the session is only a thread that no user or agent asked for.
func (s *Session) IsSide() bool {
	if s.Side() != "" {
		return true
	}
	isLoneAgent := s.ID == "" && len(s.Tops) == 1
	return isLoneAgent && s.Tops[0].Idle()
}

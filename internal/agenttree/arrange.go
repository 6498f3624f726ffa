package agenttree

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// Arrange puts each agent under its parent or the agent that it serves, or
// else at the top of its session. It replaces their Children.
func Arrange(agents []*Agent) *Tree {
	agents = slices.SortedFunc(slices.Values(agents), func(a, b *Agent) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ID, b.ID))
	})
	byID := make(map[string]*Agent, len(agents))
	for _, agent := range agents {
		byID[agent.ID], agent.Children = agent, nil
	}
	tree := &Tree{}
	sessions := map[string]*Session{}
	above := make(map[*Agent]*Agent, len(agents))
	for _, agent := range agents {
		if parent := byID[cmp.Or(agent.ParentID, agent.ServesID)]; parent != nil && !leadsTo(above, parent, agent) {
			above[agent], parent.Children = parent, append(parent.Children, agent)
			continue
		}
		session := sessions[agent.SessionID]
		if session == nil || agent.SessionID == "" {
			session = &Session{ID: agent.SessionID, Catalog: project.Catalog{}}
			sessions[agent.SessionID] = session
			tree.Sessions = append(tree.Sessions, session)
		}
		if agent.ID == agent.SessionID {
			session.Tops = slices.Insert(session.Tops, 0, agent)
		} else {
			session.Tops = append(session.Tops, agent)
		}
	}
	for _, session := range tree.Sessions {
		for agent := range session.Agents() {
			session.cover(agent.Start, agent.End)
			session.addProject(agent.Project, agent.remotes[agent.Project])
			for _, key := range agent.earlier.projects {
				session.addProject(key, "")
			}
			for i := range agent.Steps {
				session.addProject(agent.Steps[i].Project, "")
			}
		}
	}
	tree.NameProjects(project.Catalog{})
	slices.SortStableFunc(tree.Sessions, func(a, b *Session) int { return b.Start.Compare(a.Start) })
	return tree
}

func (s *Session) addProject(key, remote project.Key) {
	if key != "" {
		s.FirstProject = cmp.Or(s.FirstProject, key)
		s.Catalog.Add(key, remote)
	}
}

// NameProjects tells each session's apart from the rest of the tree's, and from those in a catalog, which it adds to.
func (t *Tree) NameProjects(all project.Catalog) {
	for _, session := range t.Sessions {
		for key, remote := range session.Catalog {
			all.Add(key, remote)
		}
	}
	projects := all.Resolve()
	for _, session := range t.Sessions {
		session.Project = projects[session.FirstProject].Name
		session.Projects = make(map[project.Key]project.Key, len(session.Catalog))
		for key := range session.Catalog {
			session.Projects[key] = projects[key].Key
		}
	}
}

// Plans returns the latest readings in any of its sessions.
func (t *Tree) Plans() (plans rollout.Plans) {
	for agent := range t.Agents() {
		plans = plans.With(agent.Plans)
	}
	return plans
}

// leadsTo finds the edge that would close a circle, whose agents would then be in no session.
func leadsTo(above map[*Agent]*Agent, from, to *Agent) bool {
	if from != to && len(to.Children) == 0 {
		return false
	}
	for from != nil && from != to {
		from = above[from]
	}
	return from != nil
}

func (s *Session) cover(start, end time.Time) {
	if s.Start.IsZero() || (!start.IsZero() && start.Before(s.Start)) {
		s.Start = start
	}
	s.End = latest(s.End, end)
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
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

func walk(agents []*Agent, yield func(*Agent) bool) bool {
	for _, agent := range agents {
		if !yield(agent) || !walk(agent.Children, yield) {
			return false
		}
	}
	return true
}

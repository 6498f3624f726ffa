package agenttree

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/project"
)

// This file says in which projects sessions and steps ran.

// addProjectsOf adds where an agent began and where each of its turns ran.
func (s *Session) addProjectsOf(a *Agent) {
	s.addProject(a.Project, a.remotes[a.Project])
	for _, key := range a.folded.projects {
		s.addProject(key, "")
	}
	for i := range a.Steps {
		s.addProject(a.Steps[i].Project, "")
	}
}

func (s *Session) addProject(key, remote project.Key) {
	if key != "" {
		s.FirstProject = cmp.Or(s.FirstProject, key)
		s.Catalog.Add(key, remote)
	}
}

// NameProjects sets each session's Project and Projects. The names tell a project apart from all others in the tree
// and in the given catalog, to which the tree's projects are added.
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

// ProjectsMeant returns those of the tree's projects that a user means by a name or a path.
func (t *Tree) ProjectsMeant(wanted project.Key) []project.Key {
	known := map[project.Key]bool{}
	for _, session := range t.Sessions {
		for _, key := range session.Projects {
			known[key] = true
		}
	}
	return project.Meant(wanted, slices.Collect(maps.Keys(known)))
}

// RanIn reports whether the session has one of the projects.
func (s *Session) RanIn(projects []project.Key) bool {
	for _, key := range s.Projects {
		if slices.Contains(projects, key) {
			return true
		}
	}
	return false
}

// StepsIn returns the steps that ran in one of the projects.
// A step ran where its turn did or, if no record says where that was, where its agent began.
func (s *Session) StepsIn(projects []project.Key) map[*Step]bool {
	steps := map[*Step]bool{}
	for agent := range s.Agents() {
		ofTurn := agent.projectsByTurn()
		for i := range agent.Steps {
			step := &agent.Steps[i]
			recorded := cmp.Or(ofTurn[step.Turn()], agent.Project, s.FirstProject)
			ranIn, isKnown := s.Projects[recorded]
			if isKnown && slices.Contains(projects, ranIn) {
				steps[step] = true
			}
		}
	}
	return steps
}

func (a *Agent) projectsByTurn() map[TurnKey]project.Key {
	projects := map[TurnKey]project.Key{}
	for i := range a.Steps {
		step := &a.Steps[i]
		if step.Kind == StepTurn {
			projects[step.Turn()] = step.Project
		}
	}
	return projects
}

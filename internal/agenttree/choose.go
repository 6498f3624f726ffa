package agenttree

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/project"
)

// This file has the tests by which users choose among the sessions of a tree.

// MatchesID reports whether an ID starts or ends with what a user gave of it.
func MatchesID(id, part string) bool {
	return strings.HasPrefix(id, part) || strings.HasSuffix(id, part)
}

// HasID reports whether the session's ID, or that of one of its agents, matches.
func (s *Session) HasID(part string) bool { return MatchesID(s.ID, part) || s.AgentWithID(part) != nil }

// AgentWithID returns the first of the session's agents whose ID matches, or nil.
func (s *Session) AgentWithID(part string) *Agent {
	for agent := range s.Agents() {
		if MatchesID(agent.ID, part) {
			return agent
		}
	}
	return nil
}

// ProjectsMeant returns those of the tree's projects that a user means.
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

// StepsIn returns the steps that ran in one of the projects. Each ran where its turn did or, if no record says, where its agent began.
func (s *Session) StepsIn(projects []project.Key) map[*Step]bool {
	steps := map[*Step]bool{}
	for agent := range s.Agents() {
		ofTurn := map[TurnKey]project.Key{}
		for i := range agent.Steps {
			if step := &agent.Steps[i]; step.Kind == StepTurn {
				ofTurn[step.Turn()] = step.Project
			}
		}
		for i := range agent.Steps {
			step := &agent.Steps[i]
			recorded := cmp.Or(ofTurn[step.Turn()], agent.Project, s.FirstProject)
			if ranIn, isKnown := s.Projects[recorded]; isKnown && slices.Contains(projects, ranIn) {
				steps[step] = true
			}
		}
	}
	return steps
}

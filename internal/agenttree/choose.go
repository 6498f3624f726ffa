package agenttree

import (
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

// RanIn reports whether any of the session's projects matches.
func (s *Session) RanIn(wanted project.Key) bool {
	return slices.ContainsFunc(s.Projects, func(key project.Key) bool { return key.Matches(wanted) })
}

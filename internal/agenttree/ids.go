package agenttree

import "strings"

// This file finds sessions and agents by the shortened IDs that users give.

// MatchesID reports whether an ID starts or ends with what a user gave of it.
func MatchesID(id, given string) bool {
	return strings.HasPrefix(id, given) || strings.HasSuffix(id, given)
}

// HasID reports whether the session's ID, or that of one of its agents, matches.
func (s *Session) HasID(given string) bool {
	return MatchesID(s.ID, given) || s.AgentWithID(given) != nil
}

// AgentWithID returns the first of the session's agents whose ID matches, or nil.
func (s *Session) AgentWithID(given string) *Agent {
	for agent := range s.Agents() {
		if MatchesID(agent.ID, given) {
			return agent
		}
	}
	return nil
}

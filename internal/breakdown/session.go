package breakdown

import (
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// Session is the breakdown of a session's cost. Its parts include the calls in the background, as `usage` does.
type Session struct {
	// Agents has each of its agents, by ID.
	Agents map[string]*Agent
	Totals
}

// Session splits the cost of each of a session's agents. The session must have been derived at the Splitter's prices.
func (s *Splitter) Session(session *agenttree.Session, counts Counts) *Session {
	split := &Session{Agents: map[string]*Agent{}}
	for agent := range session.Agents() {
		each := s.Agent(agent, counts)
		split.Agents[agent.ID] = each
		split.Add(&each.Totals)
	}
	return split
}

// Agent splits an agent's own cost, without its descendants'.
//
// A tree that follows a long session has only the latest steps.
// The cost of the others, and the context that they left, are then Unexplained.
func (s *Splitter) Agent(agent *agenttree.Agent, counts Counts) *Agent {
	whole := agent.OwnCost.Plus(agent.BackgroundCost)
	var present agenttree.Cost
	for i := range agent.Steps {
		if step := &agent.Steps[i]; step.IsCharged() {
			present = present.Plus(step.Cost)
		}
	}
	thread := byID(slices.Values(agent.Children)).threadOf(agent)
	if present.Calls() == whole.Calls() {
		return s.Thread(thread, counts)
	}
	thread.Opening = agenttree.OpensMidway
	split := s.Thread(thread, counts)
	if counts == nil {
		split.Parts[Unexplained] += whole.USD - present.USD
	}
	return split
}

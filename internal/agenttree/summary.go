package agenttree

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// Summary is a session as a list shows it.
type Summary struct {
	Key, Project string
	Start, End   time.Time
	// Active is the time in which any agent was in a turn.
	Active time.Duration
	// State is StateRunning, or else the outcome of its top agent.
	State string
	// Side is set if the session is only a thread that no user or agent asked for.
	Side bool
	// Partial means that some of the session's records are known to be missing.
	Partial bool
	// Agents counts the agents that are no side threads.
	Agents int
	// Failed counts the agents for which WentWrong holds, and Unlinked the agents for which LacksEdge does.
	Failed, Unlinked int
	// FailedCalls is the sum for its agents.
	FailedCalls int
	// Tokens and Cost leave out the calls that summarise old sessions.
	Tokens event.Tokens
	Cost   Cost
}

// Summary sums up a session whose figures have been derived.
func (s *Session) Summary() Summary {
	sum := Summary{
		Key:     s.Key(),
		Project: s.Project,
		Start:   s.Start,
		End:     s.End,
		Active:  s.Active,
		State:   s.Tops[0].Outcome,
		Side:    s.IsSide(),
		Partial: s.Partial,
		Tokens:  s.Tokens,
		Cost:    s.Cost,
	}
	if s.Running {
		sum.State = StateRunning
	}
	for agent := range s.Agents() {
		if agent.Side == "" {
			sum.Agents++
		}
		if agent.WentWrong() {
			sum.Failed++
		}
		if agent.LacksEdge() {
			sum.Unlinked++
		}
		sum.FailedCalls += agent.FailedCalls()
	}
	return sum
}

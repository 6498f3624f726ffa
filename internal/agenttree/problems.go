package agenttree

import (
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

const outcomeFailed = "failed"

// Failed tells whether any turn of the agent failed, or a spawn of its was refused.
func (a *Agent) Failed() bool {
	return a.Outcome == outcomeFailed || slices.ContainsFunc(a.Steps, func(step Step) bool {
		return step.Outcome == outcomeFailed || step.SpawnStatus == string(stamp.Failed)
	})
}

// LacksEdge tells whether the agent should have an exact edge and has none.
func (a *Agent) LacksEdge() bool { return a.Gap != "" && a.Gap != GapInternal && !a.Idle() }

// Idle tells whether a thread of unknown origin did nothing at all. An
// interrupt in the middle of a spawn leaves such a thread. Had the spawn
// succeeded, its call would show that a child is missing.
func (a *Agent) Idle() bool {
	return a.Gap == GapUnknownOrigin && a.Outcome == "" && len(a.Steps)+len(a.Children) == 0
}

// Unused tells whether Codex prepared a side thread and never gave it work.
func (a *Agent) Unused() bool {
	return a.Side != "" && a.Outcome == "" && len(a.Steps)+len(a.Children) == 0
}

// Counts sums a session up for a list.
type Counts struct {
	// Agents leaves out side threads. Failed counts those that Failed, and Unlinked those that lack an edge.
	Agents, Failed, Unlinked int
	// FailedCalls counts the model and tool calls that have a cause.
	FailedCalls int
}

// Count returns the session's Counts.
func (s *Session) Count() (counts Counts) {
	for agent := range s.Agents() {
		if agent.Side == "" {
			counts.Agents++
		}
		if agent.Failed() {
			counts.Failed++
		}
		if agent.LacksEdge() {
			counts.Unlinked++
		}
		for _, step := range agent.Steps {
			if step.Kind != StepTurn && step.Cause.Type != "" {
				counts.FailedCalls++
			}
		}
	}
	return counts
}

// Aside tells whether the session is only a thread that no user or agent asked for.
func (s *Session) Aside() bool {
	return s.Side() != "" || (s.ID == "" && len(s.Tops) == 1 && s.Tops[0].Idle())
}

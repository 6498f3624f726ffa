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

// Aside tells whether the session is only a thread that no user or agent asked for.
func (s *Session) Aside() bool {
	return s.Side() != "" || (s.ID == "" && len(s.Tops) == 1 && s.Tops[0].Idle())
}

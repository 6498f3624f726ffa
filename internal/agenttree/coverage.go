package agenttree

import (
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file decides whether telemetry makes up for a transcript that is missing or flawed.
// That it has heard of the agent is not enough: it must be shown to have every turn, whole.

// coverage is what the two sources have of an agent's turns.
type coverage struct {
	// needsTelemetry means that its transcript is flawed, or missing although another names it.
	needsTelemetry bool
	// telemetryLacksTurn means that a transcript shows work of the agent's, of which telemetry has no whole turn.
	telemetryLacksTurn bool
	// heardFromStart means that telemetry has the start of its thread.
	heardFromStart bool
	// knownShort means that some of its work is in neither source.
	knownShort bool
}

// markLacking marks the agents whose work may be in neither source, and their sessions.
func (t *Tree) markLacking() {
	for _, session := range t.Sessions {
		// If telemetry has missed one agent's turn, it may have missed another's that no transcript shows.
		telemetryHasGaps := false
		for agent := range session.Agents() {
			telemetryHasGaps = telemetryHasGaps || agent.coverage.telemetryLacksTurn
		}
		for agent := range session.Agents() {
			standsIn := agent.coverage.needsTelemetry && !telemetryHasGaps && agent.coverage.heardFromStart && agent.hasOnlyWholeTurns()
			agent.Lacking = agent.coverage.knownShort || (agent.coverage.needsTelemetry && !standsIn)
			session.Partial = session.Partial || agent.Lacking
		}
	}
}

// hasOnlyWholeTurns reports that it has some turn, and that the calls of each make up Codex's sum.
func (a *Agent) hasOnlyWholeTurns() bool {
	isTurn := func(step Step) bool { return step.Kind == StepTurn }
	mayLackCalls := func(step Step) bool { return isTurn(step) && !step.Reconciled }
	return slices.ContainsFunc(a.Steps, isTurn) && !slices.ContainsFunc(a.Steps, mayLackCalls) && len(a.earlier.unreconciled) == 0
}

// isShort reports a loss for which telemetry cannot make up. Nothing tells how many turns followed the place where a file is cut.
func (t *transcript) isShort() bool {
	return len(t.cut) > 0 || slices.ContainsFunc(t.own, func(turn *writtenTurn) bool { return turn.isShort })
}

// hasUnknownChild reports a spawn whose child has left no record, and is in no tree since the spawn may be a copy.
func (t *transcript) hasUnknownChild(verdicts map[lineage.AgentID]lineage.Verdict) bool {
	for _, spawn := range t.spawns {
		if _, known := verdicts[spawn.Child]; !known {
			return true
		}
	}
	return false
}

// telemetryLacksTurn reports that a turn which is, or may be, the thread's own is not whole in telemetry.
func (t *transcript) telemetryLacksTurn(told []Step) bool {
	// Copies come first, so all that follows a turn in the thread's telemetry is its own.
	pastCopies := false
	for _, turn := range t.turns {
		pastCopies = pastCopies || turn.isOwn || turn.confirmed
		mayHaveUsage := turn.isMetered() || turn.Outcome == "" || turn.Damaged
		if pastCopies && mayHaveUsage && !turn.confirmed {
			return true
		}
	}
	return slices.ContainsFunc(t.missed, func(id event.TurnID) bool {
		return id == "" || !slices.ContainsFunc(told, func(step Step) bool { return step.Kind == StepTurn && step.TurnID == string(id) })
	})
}

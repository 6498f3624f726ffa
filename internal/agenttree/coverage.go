package agenttree

import (
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// This file decides whether telemetry makes up for a transcript that is missing or lacks work.
// It is not enough that telemetry has records of the agent: it must be shown to have every turn, whole.

// coverage is what the two sources have of an agent's turns.
type coverage struct {
	// needsTelemetry means that the agent's transcript may lack work, or is missing although another transcript names the agent.
	needsTelemetry bool
	// telemetryLacksTurn means that a transcript shows a turn of the agent's that telemetry does not have whole.
	telemetryLacksTurn bool
	// telemetryHasStart means that telemetry has the start of the agent's thread.
	telemetryHasStart bool
	// hasLostWork means that some of the agent's work is in neither source.
	hasLostWork bool
}

// describeCoverage must follow merge, which compares the two sources turn by turn.
func (t *transcript) describeCoverage(a *Agent, inTelemetry []Step, verdicts verdictsByAgent) {
	a.coverage.needsTelemetry = t.mayLackWork() || t.mayOwnMore || len(t.turnsFullerInForks) > 0
	a.coverage.telemetryLacksTurn = t.telemetryLacksOwnTurn() || t.telemetryLacksCopiedTurn(inTelemetry)
	a.coverage.hasLostWork = t.hasLostWork() || t.hasUnknownChild(verdicts)
}

// telemetryLacksOwnTurn reports whether a turn that is, or may be, the thread's own is not whole in telemetry.
func (t *transcript) telemetryLacksOwnTurn() bool {
	// Copies come first, and telemetry has none. So every turn after one that telemetry has is the thread's own.
	isPastCopies := false
	for _, turn := range t.turns {
		isPastCopies = isPastCopies || turn.isOwn || turn.isWholeInTelemetry
		mayHaveUsage := turn.hasUsage() || turn.Outcome == "" || turn.Damaged
		if isPastCopies && mayHaveUsage && !turn.isWholeInTelemetry {
			return true
		}
	}
	return false
}

// telemetryLacksCopiedTurn reports whether telemetry lacks a turn of which a fork's copy has more than this transcript.
func (t *transcript) telemetryLacksCopiedTurn(inTelemetry []Step) bool {
	for _, id := range t.turnsFullerInForks {
		if id == "" || !hasTurn(inTelemetry, id) {
			return true
		}
	}
	return false
}

func hasTurn(steps []Step, id event.TurnID) bool {
	for i := range steps {
		if steps[i].Kind == StepTurn && steps[i].TurnID == string(id) {
			return true
		}
	}
	return false
}

// hasLostWork reports a loss for which telemetry cannot make up. Nothing tells how many turns followed the place where a file is cut.
func (t *transcript) hasLostWork() bool {
	if len(t.cutFiles) > 0 {
		return true
	}
	return slices.ContainsFunc(t.ownTurns, func(turn *transcriptTurn) bool { return turn.bothLackCalls })
}

// hasUnknownChild reports whether a spawn's child has left no record, and is in no tree since the spawn may be a copy.
func (t *transcript) hasUnknownChild(verdicts verdictsByAgent) bool {
	for _, spawn := range t.spawns {
		if _, known := verdicts[spawn.Child]; !known {
			return true
		}
	}
	return false
}

// markLacking marks the agents whose work may be in neither source, and their sessions.
func (t *Tree) markLacking() {
	for _, session := range t.Sessions {
		// If telemetry has missed one agent's turn, it may have missed another's that no transcript shows.
		someTurnIsNotInTelemetry := session.telemetryLacksTurn()
		for agent := range session.Agents() {
			agent.Lacking = agent.mayLackWork(someTurnIsNotInTelemetry)
			session.Partial = session.Partial || agent.Lacking
		}
	}
}

func (s *Session) telemetryLacksTurn() bool {
	for agent := range s.Agents() {
		if agent.coverage.telemetryLacksTurn {
			return true
		}
	}
	return false
}

func (a *Agent) mayLackWork(someTurnIsNotInTelemetry bool) bool {
	if a.coverage.hasLostWork {
		return true
	}
	if !a.coverage.needsTelemetry {
		return false
	}
	telemetryCoversAllTurns := !someTurnIsNotInTelemetry && a.coverage.telemetryHasStart && a.hasOnlyWholeTurns()
	return !telemetryCoversAllTurns
}

// hasOnlyWholeTurns reports whether the agent has some turn, and the calls of each turn make up Codex's sum.
func (a *Agent) hasOnlyWholeTurns() bool {
	hasAnyTurn := false
	for i := range a.Steps {
		turn := &a.Steps[i]
		if turn.Kind != StepTurn {
			continue
		}
		if !turn.Reconciled {
			return false
		}
		hasAnyTurn = true
	}
	return hasAnyTurn && len(a.folded.unreconciled) == 0
}

// IsTranscribed reports whether transcripts have all of the session's work, so that it does not matter what telemetry lacks.
func (s *Session) IsTranscribed() bool {
	for agent := range s.Agents() {
		if !agent.Transcribed && !agent.Unused() {
			return false
		}
	}
	return s.Tops[0].Transcribed
}

package agenttree

import "github.com/spawnlink/otelcol-codex/internal/codex/rollout"

// This file gives a spawned agent's calls the tier of its root, since the agent's own transcript has only the tier at its spawn.

// findRoots points each spawned agent's own turns at the transcript of its root. It must follow findOwnTurns.
func (all transcripts) findRoots() {
	for _, t := range all {
		isRoot := t.Session == t.ID
		if isRoot {
			continue
		}
		for _, turn := range t.ownTurns {
			turn.rootTranscript = all[t.Session]
		}
	}
}

// withRootTier returns one of the turn's calls with the tier that was sent, as far as the root's transcript tells.
func (turn *transcriptTurn) withRootTier(call rollout.ModelCall) rollout.ModelCall {
	if turn.rootTranscript == nil {
		return call
	}
	return rollout.UnderRoot(call, turn.rootTranscript.ownTurns)
}

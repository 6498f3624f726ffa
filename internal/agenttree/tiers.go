package agenttree

import "github.com/spawnlink/otelcol-codex/internal/codex/rollout"

// This file gives a spawned agent's calls the tier of its root, since its own transcript has only the tier at its spawn.

// findRoots follows findOwnTurns.
func (all transcripts) findRoots() {
	for _, t := range all {
		if t.Session == t.ID {
			continue
		}
		for _, turn := range t.own {
			turn.root = all[t.Session]
		}
	}
}

// underRoot returns one of the turn's calls with the tier that was sent, as far as the root's transcript tells.
func (w *writtenTurn) underRoot(call rollout.ModelCall) rollout.ModelCall {
	if w.root == nil {
		return call
	}
	return rollout.UnderRoot(call, w.root.own)
}

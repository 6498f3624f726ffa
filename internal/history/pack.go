package history

import (
	"bytes"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// This file does the part of indexing that needs no database. No other writer has to wait for it.

// packedTree is a bundle's tree, ready to be written. It has an entry for each agent, and holds until its progress changes.
type packedTree struct {
	tree     *agenttree.Tree
	progress progress
	agents   map[*agenttree.Agent]packedAgent
}

// packedAgent has the steps that the agent still has, and those that have become final since the last write, if any have.
type packedAgent struct {
	open  packedSteps
	final *packedSteps
}

// packedSteps is what the tables `words` and `steps` have of some steps.
type packedSteps struct {
	words words
	// encoded is kept so that steps which have not changed are neither compressed nor written again.
	encoded, compressed []byte
}

func packTree(tree *agenttree.Tree, progress progress) packedTree {
	packed := packedTree{tree: tree, progress: progress, agents: map[*agenttree.Agent]packedAgent{}}
	for _, session := range tree.Sessions {
		for agent := range session.Agents() {
			packed.agents[agent] = packAgent(session, agent, progress.of(agent.ID))
		}
	}
	return packed
}

func packAgent(session *agenttree.Session, agent *agenttree.Agent, p *agentProgress) packedAgent {
	placeOf := p.locator(session, agent)
	open := packedSteps{words: wordsOfAgent(agent), encoded: encodeSteps(agent.Steps, placeOf)}
	if p.hasWritten(open) {
		open.compressed = p.written.steps.compressed
	} else {
		open.compressed = packer().EncodeAll(open.encoded, nil)
	}
	if len(p.pending) == 0 {
		return packedAgent{open: open}
	}
	final := packedSteps{words: wordsOfSteps(p.pending), encoded: encodeSteps(p.pending, placeOf)}
	final.compressed = packer().EncodeAll(final.encoded, nil)
	return packedAgent{open: open, final: &final}
}

// hasWritten reports whether the last write left the same open steps in the table `steps`.
func (p *agentProgress) hasWritten(open packedSteps) bool {
	return p.written != nil && bytes.Equal(open.encoded, p.written.steps.encoded)
}

package history

import (
	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// This file does the part of indexing that needs no database. No other writer has to wait for it.

// encodedTree is a bundle's tree, ready to be written. It has an entry for each agent, and is valid until its progress changes.
type encodedTree struct {
	tree     *agenttree.Tree
	progress rowProgress
	agents   map[*agenttree.Agent]encodedAgent
}

// encodedAgent has the steps that the agent still has, and those that have become final since the last write, if any have.
type encodedAgent struct {
	// open has the steps that are still in the tree.
	open encodedSteps
	// final has the steps that have become final since the last write. It is nil if none has.
	final *encodedSteps
}

// encodedSteps is what the tables `words` and `steps` have of some steps.
type encodedSteps struct {
	words words
	// plain is kept so that steps which have not changed are neither compressed nor written again.
	plain      []byte
	compressed []byte
}

func encodeTree(tree *agenttree.Tree, progress rowProgress) encodedTree {
	encoded := encodedTree{tree: tree, progress: progress, agents: map[*agenttree.Agent]encodedAgent{}}
	for _, session := range tree.Sessions {
		for agent := range session.Agents() {
			encoded.agents[agent] = encodeAgent(session, agent, progress.of(agent.ID))
		}
	}
	return encoded
}

func encodeAgent(session *agenttree.Session, agent *agenttree.Agent, p *agentProgress) encodedAgent {
	placeOf := p.locator(session, agent)
	open := encodedSteps{words: wordsOfAgent(agent), plain: marshalSteps(agent.Steps, placeOf)}
	if p.hasWrittenSteps(open) {
		open.compressed = p.lastWrite.steps.compressed
	} else {
		open.compressed = compress(open.plain)
	}
	if len(p.pending) == 0 {
		return encodedAgent{open: open}
	}
	final := encodedSteps{words: wordsOfSteps(p.pending), plain: marshalSteps(p.pending, placeOf)}
	final.compressed = compress(final.plain)
	return encodedAgent{open: open, final: &final}
}

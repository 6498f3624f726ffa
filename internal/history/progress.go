package history

import (
	"bytes"
	"cmp"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// This file remembers which rows of a bundle are written, so that the next write of a tail replaces only what can have changed.

// rowProgress is how far a bundle's agents are written, by their IDs. With an empty one, a write replaces all rows.
type rowProgress map[string]*agentProgress

// agentProgress is how far one agent is written.
//
// Invariant: each of the agent's steps is in exactly one of three places, oldest first:
//
//	in the index for good | in pending | in the tree, where it can still change
type agentProgress struct {
	// begun is set by the first write, which replaces all that the index had of the agent.
	begun bool
	// finalCalls counts the calls that the index has for good. They are numbered from 0.
	finalCalls int
	// lastTurn and lastPlace are those of the last final call. That turn may get more calls.
	lastTurn  agenttree.TurnKey
	lastPlace place

	// pending are the steps that have become final since the last write.
	pending []agenttree.Step
	// lastWrite lets the next write skip the rows that are the same. It is nil if those rows are unknown.
	lastWrite *openRows
}

// openRows are the rows of an agent that can still change.
type openRows struct {
	agent agentRow
	steps encodedSteps
	calls []callRow
}

// of returns an agent's progress, which it adds if the agent is new.
func (p rowProgress) of(agent string) *agentProgress {
	if p[agent] == nil {
		p[agent] = &agentProgress{}
	}
	return p[agent]
}

func (p *agentProgress) hasWrittenAgent(row agentRow) bool {
	return p.lastWrite != nil && p.lastWrite.agent == row
}

func (p *agentProgress) hasWrittenWords(open words) bool {
	return p.lastWrite != nil && p.lastWrite.steps.words == open
}

func (p *agentProgress) hasWrittenSteps(open encodedSteps) bool {
	return p.lastWrite != nil && bytes.Equal(open.plain, p.lastWrite.steps.plain)
}

// countWrittenCalls returns how many of the first calls the last write has left in the index just as they are.
func (p *agentProgress) countWrittenCalls(calls []callRow) int {
	if p.lastWrite == nil {
		return 0
	}
	limit := min(len(calls), len(p.lastWrite.calls))
	for i := range limit {
		if calls[i] != p.lastWrite.calls[i] {
			return i
		}
	}
	return limit
}

// locator returns a function that tells where one of the agent's turns ran. If no record says, it ran where the agent began.
func (p *agentProgress) locator(session *agenttree.Session, agent *agenttree.Agent) func(agenttree.TurnKey) place {
	turns := map[agenttree.TurnKey]place{p.lastTurn: p.lastPlace}
	for _, steps := range [][]agenttree.Step{p.pending, agent.Steps} {
		for i := range steps {
			step := &steps[i]
			if step.Kind == agenttree.StepTurn {
				turns[step.Turn()] = place{step.Project, step.Branch}
			}
		}
	}
	fallback := place{project: cmp.Or(agent.Project, session.FirstProject)}
	return func(turn agenttree.TurnKey) place {
		where := turns[turn]
		if where.project == "" {
			return fallback
		}
		return where
	}
}

func (p rowProgress) hasPending() bool {
	for _, agent := range p {
		if len(agent.pending) > 0 {
			return true
		}
	}
	return false
}

// isMisplaced reports that a turn has proved to run elsewhere than its final calls say.
func (p rowProgress) isMisplaced(tree *agenttree.Tree) bool {
	for _, session := range tree.Sessions {
		for agent := range session.Agents() {
			written := p[agent.ID]
			if written == nil || written.finalCalls == 0 {
				continue
			}
			placeOf := written.locator(session, agent)
			if placeOf(written.lastTurn) != written.lastPlace {
				return true
			}
		}
	}
	return false
}

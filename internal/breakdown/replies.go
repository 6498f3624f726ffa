package breakdown

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// This file estimates the messages that an agent got from its subagents, for which telemetry has no size.

// Reply is the answer with which a subagent ended a turn. Its parent's next model call is the first to read it.
type Reply struct {
	At time.Time
	// Tokens is too high by the reasoning that came before the answer.
	Tokens int64
}

// agentsByID has the agents among which to look for another's subagents.
type agentsByID map[string]*agenttree.Agent

func byID(all iter.Seq[*agenttree.Agent]) agentsByID {
	agents := agentsByID{}
	for agent := range all {
		agents[agent.ID] = agent
	}
	return agents
}

// threadOf gives replies only to an agent with no transcript, since a transcript has the messages themselves.
func (agents agentsByID) threadOf(agent *agenttree.Agent) Thread {
	thread := Thread{Opening: agent.Opening, Steps: agent.Steps}
	if agent.Opening != agenttree.OpensUnseen {
		return thread
	}
	for i := range agent.Steps {
		if child := agents[agent.Steps[i].ChildID]; child != nil {
			thread.Replies = append(thread.Replies, repliesOf(child)...)
		}
	}
	return thread
}

func repliesOf(child *agenttree.Agent) []Reply {
	byTurn := map[agenttree.TurnKey]Reply{}
	for i := range child.Steps {
		call := &child.Steps[i]
		isAnswer := call.Kind == agenttree.StepModel && call.UsageKnown && isInContext(call)
		if isAnswer && call.End.After(byTurn[call.Turn()].At) {
			byTurn[call.Turn()] = Reply{At: call.End, Tokens: call.Tokens.Output}
		}
	}
	return slices.Collect(maps.Values(byTurn))
}

package why

import (
	"context"
	"maps"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/breakdown"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// namer gives the turns and outputs that are listed their prompts and commands. It reads the transcripts of no other agent.
type namer struct {
	why    *view.Why
	source activity.Source
	// wanted has the session of each such agent that has a transcript, by the agent's ID.
	wanted map[string]string
}

func newNamer(why *view.Why, source activity.Source) namer {
	n := namer{why: why, source: source, wanted: map[string]string{}}
	why.Prompts = map[view.TurnOf]string{}
	why.Commands = map[view.CallOf]string{}
	for _, turn := range why.Turns() {
		n.want(turn.Agent)
	}
	for _, output := range why.Outputs() {
		n.want(output.Agent)
	}
	if why.Turn != nil {
		n.want(why.Turn.Agent)
	}
	return n
}

func (n namer) want(agent breakdown.AgentRef) {
	if files, _ := n.source(lineage.AgentID(agent.ID)); len(files) > 0 {
		n.wanted[agent.ID] = agent.Session
	}
}

// sessions returns the keys of those that read needs.
func (n namer) sessions() []string { return slices.Compact(slices.Sorted(maps.Values(n.wanted))) }

func (n namer) read(ctx context.Context, tree *agenttree.Tree) {
	for agent := range tree.Agents() {
		if n.wanted[agent.ID] == "" {
			continue
		}
		for _, turn := range activity.NewOutline(agent, activity.Read(ctx, agent, n.source)).Turns {
			n.why.Prompts[view.TurnOf{AgentID: agent.ID, Number: turn.Number}] = turn.Name()
			for _, item := range turn.Items {
				if call := item.Step; call != nil && call.CallID != "" {
					n.why.Commands[view.CallOf{AgentID: agent.ID, CallID: call.CallID, Start: call.Start.UnixNano()}] = item.Name()
				}
			}
		}
	}
}

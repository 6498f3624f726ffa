package codextest

import (
	"fmt"
	"math/rand/v2"
)

// Child is one edge of a made-up tree.
type Child struct {
	ID, Parent, Call, Path string
	Depth                  int
}

// RandomTree returns the children of a root, parents first. Call IDs repeat on purpose.
func RandomTree(random *rand.Rand, root string, size int) []Child {
	agents := []Child{{ID: root, Path: "/root"}}
	for i := range size {
		parent := agents[random.IntN(len(agents))]
		agents = append(agents, Child{
			ID:     fmt.Sprintf("%s-%d", root, i),
			Parent: parent.ID,
			Call:   fmt.Sprintf("call_%d", random.IntN(2)),
			Path:   fmt.Sprintf("%s/t%d", parent.Path, i),
			Depth:  parent.Depth + 1,
		})
	}
	return agents[1:]
}

// Proofs gives, for each kind of evidence, records that prove a child's edge in that way alone.
var Proofs = map[string]func(root string, c Child) []Record{
	"declared": func(root string, c Child) []Record {
		return []Record{
			SpawnResult(c.Parent, c.Call, "").With("spawned_agent_id", c.ID, "session_id", root),
			Hook("SubagentStart", root, "agent_id", c.ID, "spawn_tool_use_id", c.Call),
		}
	},
	"shared_span": func(_ string, c Child) []Record {
		return []Record{SpawnResult(c.Parent, c.Call, "").In(c.SpawnSpan()), Announcement(c.Parent, c.ID).In(c.SpawnSpan()), Work(c.ID)}
	},
	"tool_output": func(_ string, c Child) []Record {
		return []Record{SpawnOf(c.Parent, c.Call, c.ID), Work(c.ID)}
	},
	"span_parent": func(_ string, c Child) []Record {
		return []Record{
			ResultSpan(SpawnResult(c.Parent, c.Call, ""), c.SpawnSpan(), ""),
			Span("op.dispatch.turn_input", "op "+c.ID, c.SpawnSpan()),
			Span("codex.turn_input", "input "+c.ID, "op "+c.ID),
			Turn(c.ID, "turn "+c.ID, "input "+c.ID),
		}
	},
	"agent_path": func(_ string, c Child) []Record {
		return []Record{
			SpawnResult(c.Parent, c.Call, fmt.Sprintf(`{"task_name":%q}`, c.Path)),
			Announcement(c.Parent, c.ID),
			Log("codex.tool_result", c.ID, "tool_name", "exec_command", "call_id", "call_0", "agent_name", c.Path),
		}
	},
}

// SpawnSpan is the word for the span that bears the result of the child's spawn call.
func (c Child) SpawnSpan() string { return "spawn " + c.ID }

// Package view shows an agent tree as text and as JSON, and holds what every
// view of it shares: which agents are shown, and the words for what went wrong.
package view

import (
	"cmp"
	"iter"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/search"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// Options adjusts a view. The zero value is valid.
type Options struct {
	// Failed keeps only the agents in which something WentWrong, and their ancestors.
	Failed bool
	// SideThreads unfolds, in text, the side threads that no ID ties to an agent. JSON always has them.
	SideThreads bool
	// Title, if set, gives text each session's title. The sessions are then this machine's, so text also points to `show`.
	Title func(thread string) string
	// Hits are what a search has found, by the key of the session.
	Hits map[string][]search.Hit
	// Width is the number of columns to fit text to. The default is the terminal's, or 100.
	Width int

	// hidesContent is for text that is meant to be passed on.
	hidesContent bool
}

const (
	outcomeCompleted = string(event.Completed)
	outcomeFailed    = string(event.Failed)
	spawnFailed      = string(stamp.Failed)
	spawnUnlinked    = string(stamp.Unlinked)
)

// Node is an agent with what follows from its place in the tree.
type Node struct {
	*agenttree.Agent
	// Level counts the proven ancestors. Unlike Depth it is always known.
	Level       int
	Descendants int
	// First and Last bound the time of the agent and its descendants.
	First, Last time.Time
	// FailureBelow tells whether something WentWrong in the agent or a descendant.
	FailureBelow bool
	Below        []*Node
}

// Nodes returns a session's top agents, each with all below it.
func Nodes(session *agenttree.Session) []*Node { return newNodes(session.Tops, 0) }

func newNodes(agents []*agenttree.Agent, level int) []*Node {
	nodes := make([]*Node, len(agents))
	for i, agent := range agents {
		node := &Node{
			Agent:        agent,
			Level:        level,
			First:        agent.Start,
			Last:         agent.End,
			FailureBelow: agent.WentWrong(),
			Below:        newNodes(agent.Children, level+1),
		}
		for _, child := range node.Below {
			node.Descendants += 1 + child.Descendants
			node.FailureBelow = node.FailureBelow || child.FailureBelow
			if node.First.IsZero() || (!child.First.IsZero() && child.First.Before(node.First)) {
				node.First = child.First
			}
			if child.Last.After(node.Last) {
				node.Last = child.Last
			}
		}
		nodes[i] = node
	}
	return nodes
}

// Walk yields each node before those below it.
func Walk(nodes []*Node) iter.Seq[*Node] {
	return func(yield func(*Node) bool) { walk(nodes, yield) }
}

func walk(nodes []*Node, yield func(*Node) bool) bool {
	for _, node := range nodes {
		if !yield(node) || !walk(node.Below, yield) {
			return false
		}
	}
	return true
}

func (n *Node) totalUnknown() bool { return n.UsageUnknown && n.TotalCost.Calls() == 0 }

func (o Options) shows(node *Node) bool { return !o.Failed || node.FailureBelow }

// isInterrupted tells whether a spawn was cut short before it had a child.
func isInterrupted(spawn agenttree.Step) bool {
	return spawn.SpawnStatus == spawnUnlinked && spawn.Cause.Type == event.ToolAborted
}

// Label is the agent's name. Where Codex gave it none, it is the kind of side thread, or else its ID.
func Label(agent *agenttree.Agent) string { return cmp.Or(agent.Name, string(agent.Side), agent.ID) }

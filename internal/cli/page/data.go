package page

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
)

// session is what the scripts get. Its agents are a flat list, each before its
// descendants, so that no script recurses into a deep tree.
type session struct {
	ID     string    `json:"id"`
	Title  bool      `json:"title"`
	Start  time.Time `json:"start,omitzero"`
	Agents []agent   `json:"agents"`
}

type agent struct {
	view.Record
	interval
	Label     string `json:"label"`
	Level     int    `json:"level"`
	Failed    bool   `json:"failed,omitzero"`
	LacksEdge bool   `json:"lacks_edge,omitzero"`
	CauseText string `json:"cause_text,omitzero"`
	Reason    string `json:"reason,omitzero"`
	Cure      string `json:"cure,omitzero"`
	Steps     []step `json:"steps"`
}

type step struct {
	interval
	Kind        agenttree.StepKind `json:"kind"`
	Name        string             `json:"name,omitzero"`
	CallID      string             `json:"call_id,omitzero"`
	TurnID      string             `json:"turn_id,omitzero"`
	Usage       view.Usage         `json:"usage,omitzero"`
	Outcome     string             `json:"outcome,omitzero"`
	CauseText   string             `json:"cause_text,omitzero"`
	SpawnStatus string             `json:"spawn_status,omitzero"`
	ChildID     string             `json:"child_id,omitzero"`
}

// interval is in milliseconds from the session's start, and absent when unknown.
type interval struct {
	From *float64 `json:"from,omitzero"`
	To   *float64 `json:"to,omitzero"`
}

func newInterval(origin, start, end time.Time) interval {
	if origin.IsZero() || start.IsZero() {
		return interval{}
	}
	offset := func(t time.Time) float64 { return float64(t.Sub(origin).Microseconds()) / 1000 }
	return interval{From: new(offset(start)), To: new(max(offset(start), offset(end)))}
}

func newSessions(tree *agenttree.Tree) []session {
	sessions := make([]session, len(tree.Sessions))
	for i, from := range tree.Sessions {
		sessions[i] = session{ID: from.ID, Title: from.Side() == agenttree.SideTitle, Start: from.Start.UTC()}
		for node := range view.Walk(view.Nodes(from)) {
			sessions[i].Agents = append(sessions[i].Agents, newAgent(from, node))
		}
	}
	return sessions
}

func newAgent(in *agenttree.Session, node *view.Node) agent {
	a := agent{
		Record: view.NewRecord(in, node), interval: newInterval(in.Start, node.Start, node.End),
		Label: view.Label(node.Agent), Level: node.Level, Failed: view.Failed(node.Agent), LacksEdge: view.LacksEdge(node.Agent),
		CauseText: view.DescribeCause(node.Cause), Steps: make([]step, len(node.Steps)),
	}
	a.Reason, a.Cure = view.Explain(node.Gap)
	for i, s := range node.Steps {
		a.Steps[i] = step{
			interval: newInterval(in.Start, s.Start, s.End), Kind: s.Kind, Name: s.Name, CallID: s.CallID, TurnID: s.TurnID,
			Usage: view.Usage(s.Tokens), Outcome: s.Outcome, CauseText: view.DescribeCause(s.Cause),
			SpawnStatus: s.SpawnStatus, ChildID: s.ChildID,
		}
	}
	return a
}

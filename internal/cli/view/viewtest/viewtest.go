// Package viewtest makes up trees for the tests of the views: shapes, sizes and
// names that no capture has.
package viewtest

import (
	"fmt"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// Hostile would run or restyle something if a page or a terminal took it as more than text.
const Hostile = "</script><img src=x onerror=document.title='pwned'><!--\x1b[31m\u009b2J\u202e\n"

// HostileInPage is how a page must spell Hostile.
const HostileInPage = `</script><img src=x onerror=document.title='pwned'><!--\u001b[31m\u009b2J\u202e\u000a`

// Origin is when the made-up sessions start.
var Origin = time.Date(2026, time.March, 4, 9, 30, 0, 0, time.UTC)

// Root returns a root that has had one turn of 4 s.
func Root(id string) *agenttree.Agent {
	root := newAgent(id, "/root", Origin)
	root.SessionID = id
	root.Scope = "root"
	return root
}

// Spawn adds a child, which starts a second after its previous sibling or its parent.
func Spawn(parent *agenttree.Agent, id string) *agenttree.Agent {
	start := parent.Start.Add(time.Duration(1+len(parent.Children)) * time.Second)
	child := newAgent(id, "/root/"+id, start)
	child.SessionID = parent.SessionID
	child.ParentID = parent.ID
	child.SpawnCallID = "call_" + id
	child.Scope = "spawn"
	child.Evidence = "shared_span"
	child.Depth = parent.Depth + 1
	parent.Children = append(parent.Children, child)
	parent.Steps = append(parent.Steps, agenttree.Step{
		Kind:        agenttree.StepSpawn,
		Name:        "spawn_agent",
		CallID:      child.SpawnCallID,
		SpawnStatus: "linked",
		ChildID:     id,
		Start:       start.Add(-100 * time.Millisecond),
		End:         start,
	})
	return child
}

// Childless adds a spawn call with the status "failed" or "unlinked".
func Childless(parent *agenttree.Agent, callID, status string) {
	step := agenttree.Step{
		Kind:        agenttree.StepSpawn,
		Name:        "spawn_agent",
		CallID:      callID,
		SpawnStatus: status,
		Start:       parent.End,
		End:         parent.End,
	}
	if status == "failed" {
		step.Cause.Type = "spawn_refused"
	}
	parent.Steps = append(parent.Steps, step)
}

// Orphan returns an agent of the session that has no proven parent.
func Orphan(sessionID, id string, gap agenttree.Gap) *agenttree.Agent {
	orphan := newAgent(id, "", Origin.Add(2*time.Second))
	orphan.SessionID = sessionID
	orphan.Scope = "session"
	orphan.Gap = gap
	orphan.Depth = -1
	return orphan
}

// Fail makes the agent's turn fail.
func Fail(agent *agenttree.Agent, cause event.Cause) {
	agent.Outcome = "failed"
	agent.Cause = cause
	agent.Steps[0].Outcome = "failed"
	agent.Steps[0].Cause = cause
}

func newAgent(id, name string, start time.Time) *agenttree.Agent {
	at := func(seconds time.Duration) time.Time { return start.Add(seconds * time.Second) }
	usage := event.Tokens{Input: 1200, Cached: 300, Output: 40, Reasoning: 5}
	return &agenttree.Agent{
		ID:       id,
		Name:     name,
		Model:    "gpt-test",
		Outcome:  "completed",
		Start:    start,
		End:      at(4),
		LastSeen: at(4),
		Steps: []agenttree.Step{
			{Kind: agenttree.StepTurn, TurnID: "turn_" + id, Outcome: "completed", Start: start, End: at(4)},
			{Kind: agenttree.StepModel, Name: "gpt-test", TurnID: "turn_" + id, Tokens: usage, UsageKnown: true, Start: start, End: at(1)},
			{Kind: agenttree.StepTool, Name: "exec_command", CallID: "exec_" + id, Start: at(1), End: at(2)},
			{Kind: agenttree.StepWait, Name: "wait_agent", CallID: "wait_" + id, Start: at(2), End: at(4)},
		},
	}
}

// Session sums up finished agents, the root first.
func Session(tops ...*agenttree.Agent) *agenttree.Session {
	session := &agenttree.Session{ID: tops[0].SessionID, Start: tops[0].Start, Tops: tops}
	for agent := range session.Agents() {
		if agent.End.After(session.End) {
			session.End = agent.End
		}
	}
	Tree(session)
	return session
}

// Prices charges the model gpt-test $10 for a million input tokens, $1 for cached ones and $100 for output.
var Prices, _ = price.New(price.Overrides{
	"gpt-test": {Card: price.Card{Rates: price.Rates{Input: new(10.0), CachedInput: new(1.0), Output: new(100.0)}}},
})

// Tree holds the sessions, with their figures derived at Prices.
func Tree(sessions ...*agenttree.Session) *agenttree.Tree {
	tree := &agenttree.Tree{Sessions: sessions}
	tree.Derive(Prices, time.Time{})
	return tree
}

// Mixed has root → a → a1, a failed b, a refused spawn, an agent with no edge, and a title thread.
func Mixed() *agenttree.Tree {
	root := Root("root")
	a := Spawn(root, "a")
	a.Role = "explorer"
	Spawn(a, "a1")
	Fail(Spawn(root, "b"), event.Cause{Type: "rate_limited", HTTPStatus: 429})
	Childless(root, "call_c", "failed")
	title := Session(Root("title"))
	title.Tops[0].Side = event.Title
	return Tree(title, Session(root, Orphan("root", "lost", agenttree.GapNoEvidence)))
}

// Bushy has the given number of agents, each with up to fanOut children.
func Bushy(agents, fanOut int) *agenttree.Tree {
	all := []*agenttree.Agent{Root("root")}
	for i := 1; i < agents; i++ {
		all = append(all, Spawn(all[(i-1)/fanOut], fmt.Sprint("agent", i)))
	}
	return Tree(Session(all[0]))
}

// HostileTree has Hostile in every string that telemetry can set.
func HostileTree() *agenttree.Tree {
	root := Root(Hostile + "root")
	child := Spawn(root, Hostile)
	child.Role = Hostile
	child.Model = Hostile
	child.Steps[2].Name = Hostile
	Fail(child, event.Cause{Type: Hostile})
	Childless(root, Hostile, "failed")
	Childless(root, Hostile, "unlinked")
	return Tree(Session(root, Orphan(root.ID, Hostile+"lost", agenttree.GapConflict)))
}

package agenttree

import (
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// asides are what the tree shows and no agent span has. They are sets, so a repeated record counts once.
type asides struct {
	warmups   map[event.Usage]bool
	turnCosts map[turnOfAgent]float64
	projects  map[turnOfAgent]string
	// arrivals numbers the calls that have no time, as in bare hook payloads, by when each first came.
	arrivals map[Sender]int
}

// turnOfAgent may lack either part, where a record names only the other.
type turnOfAgent struct {
	agent lineage.AgentID
	turn  event.TurnID
}

func newAsides() asides {
	return asides{map[event.Usage]bool{}, map[turnOfAgent]float64{}, map[turnOfAgent]string{}, map[Sender]int{}}
}

func (a *asides) add(e event.Event) {
	switch e := e.(type) {
	case *event.ToolResult:
		if call := (Sender{string(e.Agent), string(e.Tool.Call)}); e.Start == 0 && a.arrivals[call] == 0 {
			a.arrivals[call] = len(a.arrivals) + 1
		}
	case event.Usage:
		if e.Warmup {
			a.warmups[e] = true
		}
	case event.TurnCost:
		key := turnOfAgent{e.Agent, e.Turn}
		a.turnCosts[key] = max(a.turnCosts[key], e.USD)
	case event.Project:
		// Any fixed choice keeps the order of records from mattering.
		key := turnOfAgent{e.Agent, e.Turn}
		a.projects[key] = max(a.projects[key], e.Name)
	}
}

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
}

// turnOfAgent may lack either part, where a record names only the other.
type turnOfAgent struct {
	agent lineage.AgentID
	turn  event.TurnID
}

func newAsides() asides {
	return asides{map[event.Usage]bool{}, map[turnOfAgent]float64{}, map[turnOfAgent]string{}}
}

func (a *asides) add(e event.Event) {
	switch e := e.(type) {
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

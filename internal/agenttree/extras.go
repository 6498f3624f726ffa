package agenttree

import (
	"math"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// extras are what the tree shows and no agent span has. A repeated record counts once.
type extras struct {
	agents    map[lineage.AgentID]*agentExtras
	warmups   map[event.Usage]bool
	turnCosts map[turnOfAgent]nanodollars
	projects  map[turnOfAgent]project.Key
	locator   *project.Locator
	// requested has the turns that a client asked for.
	requested map[event.TurnID]bool
	// arrivals numbers the calls that have no time, as in bare hook payloads, by when each first came.
	arrivals map[Sender]int
}

type agentExtras struct {
	warmup   event.Tokens
	reported *nanodollars
	client   string
	// started and prompted tell whether its thread's start, and any prompt, was recorded.
	started, prompted bool
	// failures are its failed requests to the model, by when each ended. A log and a span may tell of the same one.
	failures map[event.Source]map[event.Time]event.Cause
}

// nanodollars add up to the same in any order.
type nanodollars int64

// turnOfAgent may lack either part, where a record names only the other.
type turnOfAgent struct {
	agent lineage.AgentID
	turn  event.TurnID
}

func newExtras() extras {
	return extras{
		map[lineage.AgentID]*agentExtras{},
		map[event.Usage]bool{},
		map[turnOfAgent]nanodollars{},
		map[turnOfAgent]project.Key{},
		new(project.Locator),
		map[event.TurnID]bool{},
		map[Sender]int{},
	}
}

func (x *extras) of(id lineage.AgentID) *agentExtras {
	if x.agents[id] == nil {
		x.agents[id] = &agentExtras{failures: map[event.Source]map[event.Time]event.Cause{event.FromLog: {}, event.FromSpan: {}}}
	}
	return x.agents[id]
}

func (x *extras) add(e event.Event) {
	switch e := e.(type) {
	case *event.Heard:
		if e.Client != "" {
			// Any fixed choice keeps the order of records from mattering.
			x.of(e.Emitter.Agent).client = max(x.of(e.Emitter.Agent).client, e.Client)
		}
	case *event.ToolResult:
		if call := (Sender{string(e.Agent), string(e.Tool.Call)}); e.Start == 0 && x.arrivals[call] == 0 {
			x.arrivals[call] = len(x.arrivals) + 1
		}
	case event.Usage:
		if e.Warmup && !x.warmups[e] {
			x.warmups[e], x.of(e.Agent).warmup = true, x.of(e.Agent).warmup.Plus(e.Tokens)
		}
	case event.Attempt:
		if failures := x.of(e.Agent).failures[e.Source]; failures != nil && e.Cause.Type != "" {
			failures[e.End] = e.Cause
		}
	case event.TurnCost:
		key, agent := turnOfAgent{e.Agent, e.Turn}, x.of(e.Agent)
		if agent.reported == nil {
			agent.reported = new(nanodollars)
		}
		more := max(0, nanodollars(math.Round(min(e.USD, maxReportedUSD)*1e9))-x.turnCosts[key])
		x.turnCosts[key], *agent.reported = x.turnCosts[key]+more, *agent.reported+more
	case event.Project:
		// Any fixed choice keeps the order of records from mattering.
		key, found := turnOfAgent{e.Agent, e.Turn}, project.Key(e.Name)
		if e.Directory != "" {
			found = x.locator.Of(e.Directory)
		}
		x.projects[key] = max(x.projects[key], found)
	case event.Idle:
		x.of(e.Agent).started = x.of(e.Agent).started || e.IsThreadStart()
	case event.Prompt:
		x.of(e.Agent).prompted = true
	case event.Request:
		x.requested[e.Turn] = e.Turn != ""
	}
}

// maxReportedUSD keeps a turn's reported cost within nanodollars.
const maxReportedUSD = 1e6

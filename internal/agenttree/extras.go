package agenttree

import (
	"math"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// extras are the details in telemetry that a tree needs and the assembler's spans do not carry.
//
// A repeated record counts once. Where two records disagree on a name or an amount, the greater is kept:
// any fixed choice keeps the order of records from mattering.
type extras struct {
	agents      map[lineage.AgentID]*agentExtras
	seenWarmups map[event.Usage]bool
	// reportedCosts has Codex's own estimate for each turn.
	reportedCosts map[turnOfAgent]nanodollars
	// projects has where a turn ran, or where an agent began.
	projects map[turnOfAgent]project.Key
	locator  *project.Locator
	// clientTurns has the turns that a client asked for.
	clientTurns map[event.TurnID]bool
	// arrivals numbers from 1 the calls that have no time, as in bare hook payloads, by when each first came.
	arrivals map[callOfAgent]int
}

type agentExtras struct {
	warmup event.Tokens
	// reportedCost is the sum of the agent's reportedCosts, or nil if it has none.
	reportedCost   *nanodollars
	client         string
	hasThreadStart bool
	hasPrompt      bool
	// failedRequests has the agent's failed requests to the model, by when each ended.
	// Logs and spans are kept apart, since both may show the same request.
	failedRequests map[event.Source]map[event.Time]event.Cause
}

// nanodollars add up to the same sum in any order, which floats do not.
type nanodollars int64

const (
	nanodollarsPerUSD = 1e9
	// maxReportedUSD keeps a turn's reported cost within the range of nanodollars.
	maxReportedUSD = 1e6
)

// turnOfAgent may lack either field, where a record names only the other.
type turnOfAgent struct {
	agent lineage.AgentID
	turn  event.TurnID
}

type callOfAgent struct {
	agent lineage.AgentID
	call  lineage.CallID
}

func newExtras() extras {
	return extras{
		agents:        map[lineage.AgentID]*agentExtras{},
		seenWarmups:   map[event.Usage]bool{},
		reportedCosts: map[turnOfAgent]nanodollars{},
		projects:      map[turnOfAgent]project.Key{},
		locator:       new(project.Locator),
		clientTurns:   map[event.TurnID]bool{},
		arrivals:      map[callOfAgent]int{},
	}
}

// of returns an agent's extras, which it creates if need be.
func (x *extras) of(id lineage.AgentID) *agentExtras {
	agent := x.agents[id]
	if agent == nil {
		agent = &agentExtras{
			failedRequests: map[event.Source]map[event.Time]event.Cause{event.FromLog: {}, event.FromSpan: {}},
		}
		x.agents[id] = agent
	}
	return agent
}

func (x *extras) add(e event.Event) {
	switch e := e.(type) {
	case *event.Sighting:
		if e.Client != "" {
			agent := x.of(e.Emitter.Agent)
			agent.client = max(agent.client, e.Client)
		}
	case *event.ToolResult:
		if e.Start == 0 {
			x.addArrival(callOfAgent{agent: e.Agent, call: e.Tool.Call})
		}
	case event.Usage:
		if e.Warmup {
			x.addWarmup(e)
		}
	case event.Attempt:
		failed := x.of(e.Agent).failedRequests[e.Source]
		if failed != nil && e.Cause.Type != "" {
			failed[e.End] = e.Cause
		}
	case event.TurnCost:
		x.addReportedCost(e)
	case event.Project:
		x.addProject(e)
	case event.Idle:
		if e.IsThreadStart() {
			x.of(e.Agent).hasThreadStart = true
		}
	case event.Prompt:
		x.of(e.Agent).hasPrompt = true
	case event.Request:
		if e.Turn != "" {
			x.clientTurns[e.Turn] = true
		}
	}
}

func (x *extras) addArrival(call callOfAgent) {
	if x.arrivals[call] == 0 {
		x.arrivals[call] = len(x.arrivals) + 1
	}
}

func (x *extras) addWarmup(e event.Usage) {
	if x.seenWarmups[e] {
		return
	}
	x.seenWarmups[e] = true
	agent := x.of(e.Agent)
	agent.warmup = agent.warmup.Plus(e.Tokens)
}

func (x *extras) addReportedCost(e event.TurnCost) {
	agent := x.of(e.Agent)
	if agent.reportedCost == nil {
		agent.reportedCost = new(nanodollars)
	}
	turn := turnOfAgent{agent: e.Agent, turn: e.Turn}
	cost := nanodollars(math.Round(min(e.USD, maxReportedUSD) * nanodollarsPerUSD))
	increase := max(0, cost-x.reportedCosts[turn])
	x.reportedCosts[turn] += increase
	*agent.reportedCost += increase
}

func (x *extras) addProject(e event.Project) {
	found := project.Key(e.Name)
	if e.Directory != "" {
		found = x.locator.Of(e.Directory)
	}
	key := turnOfAgent{agent: e.Agent, turn: e.Turn}
	x.projects[key] = max(x.projects[key], found)
}

// setTurnProjects gives each turn among telemetry's steps the project in which it ran.
func (x *extras) setTurnProjects(steps []Step) {
	for i := range steps {
		step := &steps[i]
		if step.Kind == StepTurn {
			step.Project = x.projects[turnOfAgent{turn: event.TurnID(step.TurnID)}]
		}
	}
}

// describe copies the extras to their agent.
func (x *agentExtras) describe(a *Agent) {
	a.Client = x.client
	a.Warmup = x.warmup
	a.coverage.telemetryHasStart = x.hasThreadStart
	if x.reportedCost != nil {
		a.ReportedUSD = new(float64(*x.reportedCost) / nanodollarsPerUSD)
	}
}

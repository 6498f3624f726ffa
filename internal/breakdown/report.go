package breakdown

import (
	"cmp"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// Report is the breakdown of any number of sessions, with the dearest things in them.
// It keeps no hold on a session, so with a limit its memory does not follow their number.
type Report struct {
	Totals
	// Cost is that of the calls that count. Its dollars are the sum of the parts.
	Cost agenttree.Cost
	// SessionCount counts the sessions that have such a call.
	SessionCount int

	sessions ranking[SessionCost]
	turns    ranking[TurnCost]
	outputs  ranking[OutputCost]
	prices   price.Table
	splitter *Splitter
}

// SessionCost is what a session has of a report's cost.
type SessionCost struct {
	Key, Project string
	Start        time.Time
	Cost         agenttree.Cost
}

// AgentRef names an agent in a report.
type AgentRef struct {
	// Session is its session's key. Name is empty if Codex gave it none.
	Session, ID, Name string
}

// RefTo names one of a session's agents.
func RefTo(session *agenttree.Session, agent *agenttree.Agent) AgentRef {
	return AgentRef{Session: session.Key(), ID: agent.ID, Name: cmp.Or(agent.Name, string(agent.Side))}
}

// TurnRef names a turn in a report.
type TurnRef struct {
	Key agenttree.TurnKey
	// ID is empty in old transcripts. Number counts its agent's turns from 1, and is 0 if the turn is not known.
	ID     string
	Number int
}

// TurnCost is a turn with the work that it started.
type TurnCost struct {
	Agent AgentRef
	Turn  TurnRef
	Start time.Time
	// Own is the cost of the turn alone, and Cost adds that of the Subagents.
	Own, Cost agenttree.Cost
	// Subagents has the work that it started, at any depth, by agent and dearest first.
	Subagents []AgentCost
}

// AgentCost is what an agent spent on some work.
type AgentCost struct {
	Agent AgentRef
	Cost  agenttree.Cost
}

// OutputCost is an Output by itself.
type OutputCost struct {
	Agent AgentRef
	// Turn is the one in which the tool was called, At that time.
	Turn         TurnRef
	At           time.Time
	CallID, Tool string
	Tokens       int64
	Split        bool
	Reads        int
	USD          float64
}

// NewReport returns an empty one, which keeps so many of the dearest sessions, turns and outputs. With 0, it keeps all.
func NewReport(prices price.Table, limit int) *Report {
	return &Report{
		sessions: ranking[SessionCost]{limit: limit, compare: dearerSessionFirst},
		turns:    ranking[TurnCost]{limit: limit, compare: dearerTurnFirst},
		outputs:  ranking[OutputCost]{limit: limit, compare: dearerOutputFirst},
		prices:   prices.ForOneSum(),
		splitter: NewSplitter(prices),
	}
}

// Sessions returns the dearest, in order.
func (r *Report) Sessions() []SessionCost { return r.sessions.sorted() }

// Turns returns the dearest with their subagents, in order.
func (r *Report) Turns() []TurnCost { return r.turns.sorted() }

// Outputs returns the dearest, in order.
func (r *Report) Outputs() []OutputCost { return r.outputs.sorted() }

func dearerSessionFirst(a, b SessionCost) int {
	return cmp.Or(cmp.Compare(b.Cost.USD, a.Cost.USD), b.Start.Compare(a.Start), cmp.Compare(a.Key, b.Key))
}

// Where nothing has a price, the counts of calls and tokens decide.
func dearerTurnFirst(a, b TurnCost) int {
	return cmp.Or(cmp.Compare(b.Cost.USD, a.Cost.USD), cmp.Compare(b.Cost.Calls(), a.Cost.Calls()), b.Start.Compare(a.Start))
}

func dearerOutputFirst(a, b OutputCost) int {
	return cmp.Or(cmp.Compare(b.USD, a.USD), cmp.Compare(b.Tokens*int64(b.Reads), a.Tokens*int64(a.Reads)), b.At.Compare(a.At))
}

// AddSession adds the calls that count of a session that has all of its steps. It need not have been derived.
// Its Turns are those that no other turn started, which are mostly a user's prompts.
func (r *Report) AddSession(session *agenttree.Session, counts Counts) {
	spending := r.addCalls(session, counts)
	if spending.isEmpty() {
		return
	}
	for _, work := range session.Works().All {
		if work.StartedBy == nil {
			r.addTurn(spending.turnCost(work))
		}
	}
}

// AddWork adds the calls of one of a session's turns, and of the turns that it started. That one is among the Turns.
func (r *Report) AddWork(session *agenttree.Session, work *agenttree.Work) {
	r.addTurn(r.addCalls(session, inWork(work)).turnCost(work))
}

func (r *Report) addTurn(turn TurnCost) {
	if turn.Cost.Calls() > 0 {
		r.turns.add(turn)
	}
}

func (r *Report) addCalls(session *agenttree.Session, counts Counts) *sessionSpending {
	spending := &sessionSpending{session: session, byTurn: map[agentTurn]agenttree.Cost{}, turns: map[agentTurn]TurnRef{}}
	agents := byID(session.Agents())
	for agent := range session.Agents() {
		if spending.addAgent(agent, counts, r.prices) {
			r.addAgent(agent, r.splitter.Thread(agents.threadOf(agent), counts), spending)
		}
	}
	if spending.isEmpty() {
		return spending
	}
	r.Cost = r.Cost.Plus(spending.total)
	r.SessionCount++
	r.sessions.add(SessionCost{Key: session.Key(), Project: session.Project, Start: session.Start, Cost: spending.total})
	return spending
}

func (r *Report) addAgent(agent *agenttree.Agent, split *Agent, spending *sessionSpending) {
	r.Add(&split.Totals)
	for _, output := range split.Outputs {
		tool := output.Tool
		r.outputs.add(OutputCost{
			Agent:  RefTo(spending.session, agent),
			Turn:   spending.turns[agentTurn{agent, tool.Turn()}],
			At:     tool.Start,
			CallID: tool.CallID,
			Tool:   tool.Name,
			Tokens: output.Tokens,
			Split:  output.Split,
			Reads:  output.Reads,
			USD:    output.USD,
		})
	}
}

// ranking keeps the first few of some items, or all if its limit is 0.
type ranking[T any] struct {
	limit   int
	compare func(a, b T) int
	items   []T
}

func (r *ranking[T]) add(item T) {
	r.items = append(r.items, item)
	if r.limit > 0 && len(r.items)/2 > r.limit {
		r.sorted()
	}
}

func (r *ranking[T]) sorted() []T {
	slices.SortStableFunc(r.items, r.compare)
	if r.limit > 0 {
		r.items = r.items[:min(len(r.items), r.limit)]
	}
	return r.items
}

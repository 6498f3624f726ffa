package breakdown

import (
	"cmp"
	"iter"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

type agentTurn struct {
	agent *agenttree.Agent
	turn  agenttree.TurnKey
}

// sessionSpending is the cost of a session's calls that count. A turn's own Cost would have the others too.
type sessionSpending struct {
	session *agenttree.Session
	total   agenttree.Cost
	byTurn  map[agentTurn]agenttree.Cost
	turns   map[agentTurn]TurnRef
}

func (s *sessionSpending) isEmpty() bool { return s.total == agenttree.Cost{} }

// addAgent reports whether any of its calls counts.
func (s *sessionSpending) addAgent(agent *agenttree.Agent, counts Counts, prices price.Table) (hasCalls bool) {
	number := 0
	for i := range agent.Steps {
		step := &agent.Steps[i]
		turn := agentTurn{agent, step.Turn()}
		if step.Kind == agenttree.StepTurn {
			number++
			s.turns[turn] = TurnRef{Key: step.Turn(), ID: step.TurnID, Number: number}
		}
		if !step.IsCharged() || !counts.takes(step) {
			continue
		}
		hasCalls = true
		cost := step.Price(prices)
		cost.Partial = s.session.Partial
		s.total = s.total.Plus(cost)
		if !step.Background {
			s.byTurn[turn] = s.byTurn[turn].Plus(cost)
		}
	}
	return hasCalls
}

func (s *sessionSpending) turnCost(work *agenttree.Work) TurnCost {
	own := agentTurn{work.Agent, work.Turn.Turn()}
	turn := TurnCost{Agent: RefTo(s.session, work.Agent), Turn: s.turns[own], Start: work.Turn.Start, Own: s.byTurn[own]}
	turn.Cost = turn.Own

	byAgent := map[*agenttree.Agent]agenttree.Cost{}
	for started := range startedBy(work) {
		cost := s.byTurn[agentTurn{started.Agent, started.Turn.Turn()}]
		turn.Cost = turn.Cost.Plus(cost)
		byAgent[started.Agent] = byAgent[started.Agent].Plus(cost)
	}
	for agent, cost := range byAgent {
		if cost != (agenttree.Cost{}) {
			turn.Subagents = append(turn.Subagents, AgentCost{Agent: RefTo(s.session, agent), Cost: cost})
		}
	}
	slices.SortFunc(turn.Subagents, func(a, b AgentCost) int {
		return cmp.Or(cmp.Compare(b.Cost.USD, a.Cost.USD), cmp.Compare(a.Agent.ID, b.Agent.ID))
	})
	return turn
}

// startedBy yields the turns that a turn started, at any depth.
func startedBy(work *agenttree.Work) iter.Seq[*agenttree.Work] {
	return func(yield func(*agenttree.Work) bool) {
		due := slices.Clone(work.Started)
		for len(due) > 0 && yield(due[0]) {
			due = append(due[1:], due[0].Started...)
		}
	}
}

// inWork counts the calls of a turn, and of the turns that it started.
func inWork(work *agenttree.Work) Counts {
	calls := map[*agenttree.Step]bool{}
	for _, each := range slices.AppendSeq([]*agenttree.Work{work}, startedBy(work)) {
		for i := range each.Agent.Steps {
			step := &each.Agent.Steps[i]
			if step.Turn() == each.Turn.Turn() && !step.Background {
				calls[step] = true
			}
		}
	}
	return func(call *agenttree.Step) bool { return calls[call] }
}

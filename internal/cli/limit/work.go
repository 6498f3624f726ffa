package limit

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// BlindCalls is how many answers may come before one that tells its usage, or the plan's.
const BlindCalls = 3

// Work is what a limit is about: a whole run, or all that one prompt started. The zero Work has not begun.
type Work struct {
	// USD is what it has cost at Prices.
	USD float64
	// IsAssumed means that some of USD is for calls with no price.
	IsAssumed bool
	// Models are those at work. A limit of the plan that is for another model does not concern it.
	Models []string
	// Uncountable are the models that have given BlindCalls answers, and no usage with any.
	Uncountable []string
	// MostAnswers is the most answers that any one of its agents has had. From BlindCalls on, a reading of the plan is due.
	MostAnswers int
	// Answered is the end of the latest answer that is the first of BlindCalls in its agent. Codex has had time to tell
	// the reading that came with it. A caller that leaves it zero vouches that its readings are up to date.
	Answered time.Time
}

// Prices are what a limit counts with. A call with no price counts at the rates of the dearest model that Codex lists.
type Prices struct {
	listed  price.Table
	highest func(price.Call) (usd float64, dearest string)
}

// NewPrices takes some time, so keep its result for as long as the table holds.
func NewPrices(listed price.Table) Prices {
	return Prices{listed: listed, highest: listed.Highest(codex.ListedModels())}
}

// Cost returns what a call counts as. If it has no price, assumedAs names the model whose rates it gets.
func (p Prices) Cost(call price.Call) (usd float64, assumedAs string) {
	if usd, isListed := p.listed.Cost(call); isListed {
		return usd, ""
	}
	return p.highest(call)
}

// Table returns the same prices for deriving a tree.
func (p Prices) Table() price.Table { return p.listed.OrHighest(codex.ListedModels()) }

// WorkOf sums up a tree that was derived with p.Table.
func (p Prices) WorkOf(tree *agenttree.Tree) Work {
	var tally Tally
	var answered time.Time
	for agent := range tree.Agents() {
		for charge, cost := range agent.Charges {
			// One answer can have many paid tools, and none has a price.
			if !charge.IsTool {
				tally.Add(p.answersOf(agent, charge, cost))
			}
		}
		if settled := settledAnswer(agent); agent.Side == "" && settled.After(answered) {
			answered = settled
		}
	}
	work := tally.Work()
	work.Answered = answered
	return work
}

func (p Prices) answersOf(agent *agenttree.Agent, charge agenttree.Charge, cost agenttree.Cost) Answers {
	_, isListed := p.listed.Cost(price.Call{Model: charge.Model, Tier: charge.Tier})
	answers := Answers{
		Agent:     lineage.AgentID(agent.ID),
		IsSide:    agent.Side != "",
		Model:     charge.Model,
		Count:     cost.Calls() + cost.Unmetered,
		Metered:   cost.Calls(),
		USD:       cost.USD,
		IsAssumed: cost.Calls() > 0 && !isListed,
	}
	// A failed call looks like one without usage until its log comes, so the agent must have had an answer.
	if agent.UsageUnknown {
		answers.Blind = cost.Unmetered
	}
	return answers
}

// settledAnswer returns when the first of an agent's last BlindCalls answers ended, or the zero time.
func settledAnswer(agent *agenttree.Agent) time.Time {
	answers := 0
	for i := len(agent.Steps) - 1; i >= 0; i-- {
		step := &agent.Steps[i]
		if step.Kind == agenttree.StepModel && step.UsageKnown && !step.Background {
			answers++
		}
		if answers == BlindCalls {
			return step.End
		}
	}
	return time.Time{}
}

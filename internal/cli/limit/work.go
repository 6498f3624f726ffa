package limit

import (
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex"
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
	work := Work{USD: tree.Spent().USD}
	// Each model is judged by itself, as a child may have another provider than its parent.
	hasUsage := map[string]bool{}
	blindAnswers := map[string]int{}
	for agent := range tree.Agents() {
		answers := 0
		for charge, cost := range agent.Charges {
			// One answer can have many paid tools.
			if charge.IsTool {
				continue
			}
			answers += cost.Calls() + cost.Unmetered
			hasUsage[charge.Model] = hasUsage[charge.Model] || cost.Calls() > 0
			// A failed call looks like one without usage until its log comes, so the agent must have had an answer.
			if agent.UsageUnknown {
				blindAnswers[charge.Model] += cost.Unmetered
			}
			if _, isListed := p.listed.Cost(price.Call{Model: charge.Model, Tier: charge.Tier}); cost.Calls() > 0 && !isListed {
				work.IsAssumed = true
			}
		}
		if agent.Side == "" {
			work.MostAnswers = max(work.MostAnswers, answers)
			if answered := settledAnswer(agent); answered.After(work.Answered) {
				work.Answered = answered
			}
		}
	}
	work.Models = slices.Sorted(maps.Keys(hasUsage))
	for _, model := range work.Models {
		if blindAnswers[model] >= BlindCalls && !hasUsage[model] {
			work.Uncountable = append(work.Uncountable, model)
		}
	}
	return work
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

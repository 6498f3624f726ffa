package agenttree

import (
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// Cost is the list price of some calls.
type Cost struct {
	// USD covers only the Priced calls.
	USD float64
	// Unpriced calls have usage and no price. Unmetered ones have no usage.
	Priced, Unpriced, Unmetered int
}

// Plus returns the sum.
func (c Cost) Plus(d Cost) Cost {
	return Cost{c.USD + d.USD, c.Priced + d.Priced, c.Unpriced + d.Unpriced, c.Unmetered + d.Unmetered}
}

// Calls counts the model calls that have usage, with a price or without.
func (c Cost) Calls() int { return c.Priced + c.Unpriced }

// LeftOut counts the calls that USD lacks.
func (c Cost) LeftOut() int { return c.Unpriced + c.Unmetered }

// Price returns the cost of a step that is a call.
func (s *Step) Price(prices price.Table) Cost {
	if s.Unmetered {
		return Cost{Unmetered: 1}
	}
	if s.Kind != StepModel || !s.UsageKnown {
		return Cost{}
	}
	usd, ok := prices.Cost(s.Call())
	if !ok {
		return Cost{Unpriced: 1}
	}
	return Cost{USD: usd, Priced: 1}
}

// IsCharged reports whether the step is a call that costs money, whether or not the amount is known.
func (s *Step) IsCharged() bool { return s.Unmetered || (s.Kind == StepModel && s.UsageKnown) }

// Call returns what the price of a model call depends on.
func (s *Step) Call() price.Call {
	return s.Tokens.Call(event.Model{Name: s.Name, Tier: s.Tier}, s.End)
}

// Spent is the cost of every model call in the tree, side threads and background calls included.
func (t *Tree) Spent() Cost {
	var sum Cost
	for _, session := range t.Sessions {
		for agent := range session.Agents() {
			sum = sum.Plus(agent.OwnCost).Plus(agent.BackgroundCost)
		}
	}
	return sum
}

// UnpricedModels names the models that lack a price, in order. A tier other
// than the standard one follows its model, as in "gpt-6 (flex tier)".
func (t *Tree) UnpricedModels() []string {
	var names []string
	for _, session := range t.Sessions {
		for agent := range session.Agents() {
			for i := range agent.Steps {
				if step := &agent.Steps[i]; step.Kind == StepModel && step.Cost.Unpriced > 0 {
					names = append(names, step.ModelAndTier())
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ModelAndTier names what the price of a model call depends on.
func (s *Step) ModelAndTier() string {
	switch {
	case s.Name == "":
		return "an unnamed model"
	case s.Tier == "":
		return s.Name
	}
	return s.Name + " (" + s.Tier + " tier)"
}

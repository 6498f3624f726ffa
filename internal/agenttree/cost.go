package agenttree

import (
	"cmp"
	"iter"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// Cost is the list price of some calls.
type Cost struct {
	// USD covers only the Priced calls.
	USD float64
	// Each call is in exactly one of these counts. Unpriced calls have usage and no price, and Unmetered ones have no usage.
	Priced, Unpriced, Unmetered int
	// Estimated means that some call's tier is not known. Partial means that some calls are missing.
	Estimated, Partial bool
}

// Plus returns the sum.
func (c Cost) Plus(other Cost) Cost {
	return Cost{
		USD:       c.USD + other.USD,
		Priced:    c.Priced + other.Priced,
		Unpriced:  c.Unpriced + other.Unpriced,
		Unmetered: c.Unmetered + other.Unmetered,
		Estimated: c.Estimated || other.Estimated,
		Partial:   c.Partial || other.Partial,
	}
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
	return Cost{USD: usd, Priced: 1, Estimated: s.Estimated}
}

// IsCharged reports whether the step is a call that costs money, whether or not the amount is known.
func (s *Step) IsCharged() bool { return s.Unmetered || (s.Kind == StepModel && s.UsageKnown) }

// ChargedTo names the model or the paid tool whose cost the step is part of.
func (s *Step) ChargedTo() string { return cmp.Or(s.HostModel, s.Name) }

// Call returns what the price of a model call depends on.
func (s *Step) Call() price.Call {
	call := s.Tokens.Call(event.Model{Name: s.Name, Tier: s.Tier}, s.End)
	call.Several = s.Summed
	return call
}

// Spent is the cost of every model call in the tree, side threads and background calls included.
func (t *Tree) Spent() Cost {
	var sum Cost
	for agent := range t.Agents() {
		sum = sum.Plus(agent.OwnCost).Plus(agent.BackgroundCost)
	}
	return sum
}

// Charges yields what each agent has spent, by day and model.
func (t *Tree) Charges() iter.Seq2[Charge, Cost] {
	return func(yield func(Charge, Cost) bool) {
		for agent := range t.Agents() {
			for charge, cost := range agent.Charges {
				cost.Partial = agent.OwnCost.Partial
				if !yield(charge, cost) {
					return
				}
			}
		}
	}
}

// UnpricedModels names the models that lack a price, in order. A tier other
// than the standard one follows its model, as in "gpt-6 (flex tier)".
func (t *Tree) UnpricedModels() []string {
	var names []string
	for charge, cost := range t.Charges() {
		if cost.Unpriced > 0 {
			names = append(names, charge.ModelAndTier())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ModelAndTier names the charge's model for a reader, with its tier unless that is the standard one.
func (c Charge) ModelAndTier() string {
	switch {
	case c.Model == "":
		return "an unnamed model"
	case c.Tier == "":
		return c.Model
	}
	return c.Model + " (" + c.Tier + " tier)"
}

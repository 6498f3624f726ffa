package limit

import (
	"maps"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Answers is some of one agent's calls to one model.
type Answers struct {
	Agent lineage.AgentID
	// IsSide marks an agent that Codex started for itself, which may get no reading of the plan.
	IsSide bool
	Model  string
	// Of all Count, Metered had usage, and Blind are known to have had none.
	Count, Metered, Blind int
	// USD is what they count as. IsAssumed means that their model has no price.
	USD       float64
	IsAssumed bool
}

// Tally adds answers up to a Work. The zero Tally is empty.
type Tally struct {
	usd       float64
	isAssumed bool
	// models has each one by itself, as a child may have another provider than its parent.
	models map[string]modelAnswers
	// byAgent counts the answers of each agent that is no side thread.
	byAgent map[lineage.AgentID]int
}

type modelAnswers struct{ metered, blind int }

// Add counts some answers.
func (t *Tally) Add(answers Answers) {
	more := Tally{
		usd:       answers.USD,
		isAssumed: answers.IsAssumed,
		models:    map[string]modelAnswers{answers.Model: {answers.Metered, answers.Blind}},
	}
	if !answers.IsSide {
		more.byAgent = map[lineage.AgentID]int{answers.Agent: answers.Count}
	}
	t.Merge(more)
}

// Merge counts all that another Tally has.
func (t *Tally) Merge(other Tally) {
	if t.models == nil {
		t.models = map[string]modelAnswers{}
		t.byAgent = map[lineage.AgentID]int{}
	}
	t.usd += other.usd
	t.isAssumed = t.isAssumed || other.isAssumed
	for model, more := range other.models {
		known := t.models[model]
		t.models[model] = modelAnswers{known.metered + more.metered, known.blind + more.blind}
	}
	for agent, answers := range other.byAgent {
		t.byAgent[agent] += answers
	}
}

// Work returns what has been counted.
func (t *Tally) Work() Work {
	work := Work{USD: t.usd, IsAssumed: t.isAssumed, Models: slices.Sorted(maps.Keys(t.models))}
	for _, model := range work.Models {
		if answers := t.models[model]; answers.blind >= BlindCalls && answers.metered == 0 {
			work.Uncountable = append(work.Uncountable, model)
		}
	}
	for _, answers := range t.byAgent {
		work.MostAnswers = max(work.MostAnswers, answers)
	}
	return work
}

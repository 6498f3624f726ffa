package page

import (
	"cmp"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/breakdown"
)

// Parts is a cost by the names of its parts, without those that are 0.
type Parts map[string]float64

// NewParts describes a split cost for the page.
func NewParts(dollars *breakdown.Dollars) Parts {
	parts := Parts{}
	for _, part := range dollars.Dearest() {
		parts[part.String()] = dollars[part]
	}
	return parts
}

// partWords has the words for all parts. Those of a context come first, in the order of its tokens.
func partWords() (words []breakdown.Words) {
	for part := range breakdown.Parts() {
		words = append(words, part.Words())
	}
	return words
}

// stepBreakdown is what a step has of the breakdown of its agent's cost.
type stepBreakdown struct {
	// These are for a model call. Returned has the IDs of the steps whose outputs it is the first to read, the largest first.
	Context     *breakdown.Context `json:"context,omitzero"`
	Returned    []string           `json:"returned,omitzero"`
	IsCompacted bool               `json:"is_compacted,omitzero"`
	Miss        *miss              `json:"miss,omitzero"`

	// Output is for a tool call.
	Output *output `json:"output,omitzero"`

	// These are for a turn, and are about its own calls alone. Read has the dearest outputs that those read, from whichever turn.
	Parts Parts    `json:"parts,omitzero"`
	Read  []output `json:"read,omitzero"`
}

type miss struct {
	Tokens int64   `json:"tokens"`
	USD    float64 `json:"usd"`
	After  string  `json:"after"`
}

type output struct {
	Step   string  `json:"step"`
	Tokens int64   `json:"tokens"`
	Split  bool    `json:"split,omitzero"`
	Reads  int     `json:"reads"`
	USD    float64 `json:"usd"`
}

const (
	outputsOfATurn = 3
	// What a turn read takes a walk over all of its agent's steps. So in a very long session, only the dearest turns have that.
	maxStepsWalked = 300_000
)

// agentBreakdown has the stepBreakdown of an agent's steps.
type agentBreakdown struct {
	ids    map[*agenttree.Step]string
	byStep map[*agenttree.Step]stepBreakdown
	byTurn map[agenttree.TurnKey]stepBreakdown
}

func newAgentBreakdown(splitter *breakdown.Splitter, agent *agenttree.Agent, split *breakdown.Agent) agentBreakdown {
	b := agentBreakdown{ids: stepIDs(agent), byStep: map[*agenttree.Step]stepBreakdown{}, byTurn: map[agenttree.TurnKey]stepBreakdown{}}
	for _, each := range split.Outputs {
		b.byStep[each.Tool] = stepBreakdown{Output: new(b.newOutput(each))}
	}

	turns := map[agenttree.TurnKey]breakdown.Dollars{}
	for i := range split.Calls {
		call := &split.Calls[i]
		if call.Step.Background {
			continue
		}
		b.byStep[call.Step] = b.ofCall(call)
		dollars := turns[call.Step.Turn()]
		dollars.Add(&call.Parts)
		turns[call.Step.Turn()] = dollars
	}

	for rank, turn := range dearestFirst(agent, turns) {
		of := stepBreakdown{Parts: NewParts(new(turns[turn]))}
		if rank*len(agent.Steps) < maxStepsWalked {
			isInTurn := func(call *agenttree.Step) bool { return call.Turn() == turn }
			of.Read = b.dearestOutputs(splitter.Agent(agent, isInTurn).Outputs)
		}
		b.byTurn[turn] = of
	}
	return b
}

func (b agentBreakdown) of(step *agenttree.Step) stepBreakdown {
	if step.Kind == agenttree.StepTurn {
		return b.byTurn[step.Turn()]
	}
	return b.byStep[step]
}

func (b agentBreakdown) ofCall(call *breakdown.Call) stepBreakdown {
	of := stepBreakdown{IsCompacted: call.Compacted}
	// The sum for several calls is no context.
	if !call.Step.Summed {
		of.Context = &call.Context
	}
	byTokens := func(a, b *breakdown.Output) int { return cmp.Compare(b.Tokens, a.Tokens) }
	for _, returned := range slices.SortedStableFunc(slices.Values(call.Returned), byTokens) {
		of.Returned = append(of.Returned, b.ids[returned.Tool])
	}
	if call.Miss.IsLarge() {
		of.Miss = &miss{Tokens: call.Miss.Tokens, USD: call.Parts[breakdown.CacheMisses], After: call.Miss.After.Words()}
	}
	return of
}

func (b agentBreakdown) newOutput(from *breakdown.Output) output {
	return output{Step: b.ids[from.Tool], Tokens: from.Tokens, Split: from.Split, Reads: from.Reads, USD: from.USD}
}

func (b agentBreakdown) dearestOutputs(outputs []*breakdown.Output) (dearest []output) {
	slices.SortStableFunc(outputs, func(a, b *breakdown.Output) int {
		return cmp.Or(cmp.Compare(b.USD, a.USD), cmp.Compare(b.Tokens, a.Tokens))
	})
	for _, each := range outputs[:min(len(outputs), outputsOfATurn)] {
		dearest = append(dearest, b.newOutput(each))
	}
	return dearest
}

// dearestFirst returns the agent's turns, and keeps the order of those that cost the same.
func dearestFirst(agent *agenttree.Agent, costs map[agenttree.TurnKey]breakdown.Dollars) (turns []agenttree.TurnKey) {
	for i := range agent.Steps {
		if step := &agent.Steps[i]; step.Kind == agenttree.StepTurn {
			turns = append(turns, step.Turn())
		}
	}
	slices.SortStableFunc(turns, func(a, b agenttree.TurnKey) int { return cmp.Compare(new(costs[b]).Sum(), new(costs[a]).Sum()) })
	return turns
}

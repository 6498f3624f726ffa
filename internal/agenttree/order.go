package agenttree

import (
	"cmp"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// sortSteps orders an agent's steps by start. Among those that start together, a turn comes first, and then the longer steps.
func (x *extras) sortSteps(agent lineage.AgentID, steps []Step) {
	sortByPointer(steps, func(a, b *Step) int {
		if a.Start.IsZero() && b.Start.IsZero() {
			return x.compareUntimed(agent, a, b)
		}
		if order := a.Start.Compare(b.Start); order != 0 {
			return order
		}
		return cmp.Or(
			cmp.Compare(kindOrder(a), kindOrder(b)),
			b.End.Compare(a.End),
			cmp.Compare(a.CallID, b.CallID),
			cmp.Compare(a.ChildID, b.ChildID),
			cmp.Compare(a.TurnID, b.TurnID),
		)
	})
}

// compareUntimed orders steps that have no times, as from bare hook payloads: turns by their IDs, and calls as they arrived.
func (x *extras) compareUntimed(agent lineage.AgentID, a, b *Step) int {
	return cmp.Or(
		cmp.Compare(a.TurnID, b.TurnID),
		cmp.Compare(kindOrder(a), kindOrder(b)),
		cmp.Compare(x.arrivalOf(agent, a), x.arrivalOf(agent, b)),
	)
}

func (x *extras) arrivalOf(agent lineage.AgentID, call *Step) int {
	return x.arrivals[callOfAgent{agent: agent, call: lineage.CallID(call.CallID)}]
}

// kindOrder puts a turn before its calls.
func kindOrder(step *Step) int {
	if step.Kind == StepTurn {
		return 0
	}
	return 1
}

// sortByPointer is a stable sort. A step is large, and the library's sort would copy it at each comparison and swap.
func sortByPointer(steps []Step, compare func(a, b *Step) int) {
	unsorted := slices.Clone(steps)
	order := make([]*Step, len(steps))
	for i := range unsorted {
		order[i] = &unsorted[i]
	}
	slices.SortStableFunc(order, compare)
	for i, step := range order {
		steps[i] = *step
	}
}

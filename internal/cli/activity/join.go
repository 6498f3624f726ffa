package activity

import (
	"fmt"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// joined tells which entries are the content of which steps.
type joined struct {
	own map[*agenttree.Step]*Entry
	// related has the entries that stand for other calls, by the IDs of those.
	related map[string][]*Entry
	// unjoined are the entries that are no step's own, in order.
	unjoined []*Entry
	// order has the place of each entry in the transcript.
	order map[*Entry]int
}

// sameID is the steps and the entries that have one call ID, each in order.
type sameID struct {
	steps   []*agenttree.Step
	entries []*Entry
}

func joinCalls(agent *agenttree.Agent, entries []Entry) joined {
	j := joined{own: map[*agenttree.Step]*Entry{}, related: map[string][]*Entry{}, order: map[*Entry]int{}}
	calls := map[string]sameID{}
	for i := range agent.Steps {
		step := &agent.Steps[i]
		if id := joinID(step.CallID, step.Name, step.End); id != "" {
			calls[id] = calls[id].withStep(step)
		}
	}
	for i := range entries {
		entry := &entries[i]
		j.order[entry] = i
		if id := joinID(string(entry.Call), entry.Tool, entry.At.Local()); id != "" {
			calls[id] = calls[id].withEntry(entry)
		}
		for _, other := range entry.Related {
			if len(calls[string(other)].steps) == 1 {
				j.related[string(other)] = append(j.related[string(other)], entry)
			}
		}
	}

	isJoined := map[*Entry]bool{}
	for _, call := range calls {
		for _, part := range call.split() {
			if !part.canBePaired() {
				continue
			}
			for i, step := range part.steps {
				j.own[step] = part.entries[i]
				isJoined[part.entries[i]] = true
			}
		}
	}
	for i := range entries {
		if !isJoined[&entries[i]] {
			j.unjoined = append(j.unjoined, &entries[i])
		}
	}
	return j
}

// joinID is a call's ID, if it has one. Older releases give none to a call that the service ran, such as a web search.
// Its step and its entry then come from one line of the transcript, and go by the time of that.
func joinID(call, tool string, at time.Time) string {
	if call == "" && (event.Tool{Name: tool}).IsHosted() {
		return fmt.Sprint(tool, "@", at.UnixMilli())
	}
	return call
}

func (j joined) itemOf(step *agenttree.Step) Item {
	if entry := j.own[step]; entry != nil {
		return Item{Step: step, Entry: entry}
	}
	return Item{Step: step, Related: j.related[step.CallID]}
}

func (c sameID) withStep(step *agenttree.Step) sameID {
	c.steps = append(c.steps, step)
	return c
}

func (c sameID) withEntry(entry *Entry) sameID {
	c.entries = append(c.entries, entry)
	return c
}

// split parts the calls by their turns if the ID is repeated, as it is by some providers.
func (c sameID) split() map[agenttree.TurnKey]sameID {
	if len(c.steps) <= 1 && len(c.entries) <= 1 {
		return map[agenttree.TurnKey]sameID{{}: c}
	}
	turns := map[agenttree.TurnKey]sameID{}
	for _, step := range c.steps {
		turns[step.Turn()] = turns[step.Turn()].withStep(step)
	}
	for _, entry := range c.entries {
		turns[entry.turn()] = turns[entry.turn()].withEntry(entry)
	}
	return turns
}

// canBePaired reports whether the nth step must be the nth entry: none is missing, and they ran one after another.
func (c sameID) canBePaired() bool {
	for i := 1; i < len(c.steps); i++ {
		if !c.steps[i].Start.After(c.steps[i-1].End) {
			return false
		}
	}
	return len(c.steps) == len(c.entries)
}

func (e Entry) turn() agenttree.TurnKey { return agenttree.TranscriptTurnKey(e.Turn, e.TurnStart) }

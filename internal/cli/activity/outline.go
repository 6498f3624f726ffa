package activity

import (
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// Outline is an agent's work by its turns: the steps, which have the figures, with the entries, which have the content.
//
// Each of the agent's calls and each entry is in exactly one Item. Either side may be missing, as when there is no transcript.
type Outline struct {
	// Turns are in order. What is in no known turn comes last, in a Turn with no Step.
	Turns []Turn
}

// Turn is what an agent did for one prompt.
type Turn struct {
	// Number counts the agent's turns from 1. It is 0, and Step is nil, for what is in no known turn.
	Number int
	Step   *agenttree.Step
	// Items are in order, with each script before its own calls.
	Items []Item
}

// Item is a call or a message. It has a Step, an Entry or both.
type Item struct {
	// Step is nil for a message, and for a call that only the transcript's content has.
	Step *agenttree.Step
	// Entry is nil for a model call, and for a call whose content is not known or is in Related.
	Entry *Entry
	// Related are the entries that stand for a call with none of its own: the calls of a script, or the command that a poll waited for.
	Related []*Entry
	// InScript marks a call that the last script before it made.
	InScript bool
}

// NewOutline joins an agent's steps to what it did. The Outline points into both. With the zero Activity it has the steps alone.
func NewOutline(agent *agenttree.Agent, did Activity) Outline {
	var outline Outline
	indexes := map[agenttree.TurnKey]int{}
	for i := range agent.Steps {
		if step := &agent.Steps[i]; step.Kind == agenttree.StepTurn {
			indexes[step.Turn()] = len(outline.Turns)
			outline.Turns = append(outline.Turns, Turn{Number: agent.FoldedTurns() + len(outline.Turns) + 1, Step: step})
		}
	}
	loose := len(outline.Turns)
	outline.Turns = append(outline.Turns, Turn{})
	indexOf := func(key agenttree.TurnKey) int {
		if index, isKnown := indexes[key]; isKnown {
			return index
		}
		return loose
	}

	content := joinCalls(agent, did.Entries)
	for _, group := range groupByScript(agent) {
		turn := &outline.Turns[indexOf(group[0].Turn())]
		for i, step := range group {
			item := content.itemOf(step)
			item.InScript = i > 0
			turn.Items = append(turn.Items, item)
		}
	}

	messages := make([][]*Entry, len(outline.Turns))
	for _, entry := range content.unjoined {
		index := indexOf(entry.turn())
		messages[index] = append(messages[index], entry)
	}
	for i := range outline.Turns {
		outline.Turns[i].insert(messages[i], content.order)
	}

	if len(outline.Turns[loose].Items) == 0 {
		outline.Turns = outline.Turns[:loose]
	}
	return outline
}

// groupByScript returns the agent's calls in order, each followed by those that it made as a script.
func groupByScript(agent *agenttree.Agent) (groups [][]*agenttree.Step) {
	byID := map[string][]*agenttree.Step{}
	for i := range agent.Steps {
		if step := &agent.Steps[i]; step.CallID != "" {
			byID[step.CallID] = append(byID[step.CallID], step)
		}
	}
	made := map[*agenttree.Step][]*agenttree.Step{}
	var outer []*agenttree.Step
	for i := range agent.Steps {
		step := &agent.Steps[i]
		// A script that is itself in a script could be in a circle, and Codex makes none.
		if scripts := byID[step.ScriptCallID]; len(scripts) == 1 && scripts[0].ScriptCallID == "" {
			made[scripts[0]] = append(made[scripts[0]], step)
		} else if step.Kind != agenttree.StepTurn {
			outer = append(outer, step)
		}
	}
	for _, step := range outer {
		groups = append(groups, append([]*agenttree.Step{step}, made[step]...))
	}
	return groups
}

// insert puts entries with no step among the turn's calls. order has each entry's place in the transcript.
func (t *Turn) insert(entries []*Entry, order map[*Entry]int) {
	comesBefore := func(entry *Entry, call Item, isFirst bool) bool {
		switch {
		case isFirst && entry.Kind == rollout.Task:
			// A turn's first model call begins a moment before its prompt is written.
			return true
		case call.InScript:
			return false
		case call.Entry != nil:
			return order[entry] < order[call.Entry]
		default:
			return entry.At.Local().Before(call.At())
		}
	}
	items := make([]Item, 0, len(t.Items)+len(entries))
	for _, call := range t.Items {
		for len(entries) > 0 && comesBefore(entries[0], call, len(items) == 0) {
			items = append(items, Item{Entry: entries[0]})
			entries = entries[1:]
		}
		items = append(items, call)
	}
	for _, entry := range entries {
		items = append(items, Item{Entry: entry})
	}
	t.Items = items
}

// Prompt returns the task that began the turn, or else the message from another agent that did. It is nil if there is neither.
func (t Turn) Prompt() *Entry {
	for _, kind := range []rollout.EntryKind{rollout.Task, rollout.Mail} {
		isOfKind := func(item Item) bool { return item.Entry != nil && item.Entry.Kind == kind }
		if i := slices.IndexFunc(t.Items, isOfKind); i >= 0 {
			return t.Items[i].Entry
		}
	}
	return nil
}

// At is when the item began, or the zero time if that is unknown.
func (i Item) At() time.Time {
	if i.Step != nil {
		return i.Step.Start
	}
	return i.Entry.At.Local()
}

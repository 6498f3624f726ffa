package page

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// All that this file reads is content, which only a live page asks for.

// Conversation is what an agent's transcript adds to its steps, short of the calls' whole inputs and outputs.
type Conversation struct {
	// Names has the prompt of a turn and the command of a call, by the step's ID.
	Names    map[string]string `json:"names"`
	Messages []message         `json:"messages"`
	Changes  []string          `json:"changes"`
	Notes    []string          `json:"notes"`
}

// message is an entry that is no step's own.
type message struct {
	ID string `json:"id"`
	// Turn is the ID of its turn's step, if that is known. Before is that of the next call in the turn, if there is one.
	Turn   string `json:"turn,omitzero"`
	Before string `json:"before,omitzero"`
	From   int64  `json:"from,omitzero"`

	Kind      rollout.EntryKind `json:"kind"`
	Heading   string            `json:"heading"`
	WentWrong bool              `json:"went_wrong,omitzero"`
	// Text is the start of what was said, or a call's name. IsCut means that its Content has more.
	Text  string `json:"text"`
	IsCut bool   `json:"is_cut,omitzero"`
}

// Content is the whole of one call or message. A script or a poll has the entries that stand for it.
type Content struct {
	Entries []entry  `json:"entries"`
	Notes   []string `json:"notes"`
}

type entry struct {
	Kind   rollout.EntryKind `json:"kind"`
	Text   string            `json:"text,omitzero"`
	Output string            `json:"output,omitzero"`
	Status rollout.Status    `json:"status,omitzero"`
}

// everyStart keeps each entry, and as much of a message as most have.
var everyStart = activity.Extent{Entries: math.MaxInt32, Lines: 16}

// ReadConversation reads an agent's transcript.
func ReadConversation(ctx context.Context, agent *agenttree.Agent, source activity.Source) Conversation {
	did := activity.ReadWithOutputsOf(ctx, agent, source).Shorten(everyStart)
	outline := activity.NewOutline(agent, did)
	ids := newItemIDs(agent, outline)
	conversation := Conversation{Names: map[string]string{}, Messages: []message{}, Changes: []string{}, Notes: orEmpty(did.Notes)}
	for _, turn := range outline.Turns {
		// What is in no known turn is then mostly in the turns that are left out.
		if turn.Step == nil && agent.FoldedTurns() > 0 {
			continue
		}
		conversation.addTurn(turn, ids)
	}
	for _, change := range did.Changes {
		conversation.Changes = append(conversation.Changes, change.Action+" "+change.Path)
	}
	return conversation
}

func (c *Conversation) addTurn(turn activity.Turn, ids itemIDs) {
	if name := turn.Name(); name != "" && turn.Step != nil {
		c.Names[ids.steps[turn.Step]] = name
	}
	firstUnplaced := len(c.Messages)
	for _, item := range turn.Items {
		id := ids.of(item)
		if item.Step == nil {
			c.Messages = append(c.Messages, newMessage(id, ids.steps[turn.Step], item.Entry))
			continue
		}
		for ; firstUnplaced < len(c.Messages); firstUnplaced++ {
			c.Messages[firstUnplaced].Before = id
		}
		if name := item.Name(); name != item.Step.Name {
			c.Names[id] = name
		}
	}
}

func newMessage(id, turn string, from *activity.Entry) message {
	m := message{
		ID:        id,
		Turn:      turn,
		From:      NewInterval(from.At.Local(), from.At.Local()).From,
		Kind:      from.Kind,
		Heading:   from.Heading(),
		WentWrong: from.WentWrong(),
		Text:      textOf(from),
		IsCut:     from.TextCut,
	}
	if from.Kind == rollout.Command || from.Kind == rollout.Call {
		m.Text = from.Name()
	}
	return m
}

func textOf(e *activity.Entry) string {
	if e.Encrypted {
		return activity.Ciphertext
	}
	return e.Text
}

// ReadContent reads the whole of the agent's call or message with an ID.
func ReadContent(ctx context.Context, agent *agenttree.Agent, source activity.Source, id string) Content {
	// Only the outputs that are needed are kept, so that a transcript of any size has room.
	// Which those are is known beforehand for a call with an entry of its own, and else only after a first read.
	var expected []lineage.CallID
	for step, stepID := range stepIDs(agent) {
		if stepID == id {
			expected = append(expected, lineage.CallID(step.CallID))
		}
	}
	entries, notes := readEntries(ctx, agent, source, id, expected)
	if needed := callsOf(entries); len(needed) > 0 && !slices.Equal(needed, expected) {
		entries, notes = readEntries(ctx, agent, source, id, needed)
	}

	content := Content{Entries: []entry{}, Notes: orEmpty(notes)}
	for _, e := range entries {
		whole := entry{Kind: e.Kind, Text: textOf(e), Output: e.Context + e.Output}
		// The step has any failure.
		if !e.WentWrong() {
			whole.Status = e.Status
		}
		content.Entries = append(content.Entries, whole)
	}
	if len(entries)+len(notes) == 0 {
		content.Notes = []string{"Its transcript has nothing of this."}
	}
	return content
}

func readEntries(
	ctx context.Context, agent *agenttree.Agent, source activity.Source, id string, outputs []lineage.CallID,
) (entries []*activity.Entry, notes []string) {
	did := activity.ReadWithOutputsOf(ctx, agent, source, outputs...)
	outline := activity.NewOutline(agent, did)
	ids := newItemIDs(agent, outline)
	for _, turn := range outline.Turns {
		for _, item := range turn.Items {
			switch {
			case ids.of(item) != id:
			case item.Entry != nil:
				return []*activity.Entry{item.Entry}, nil
			case len(item.Related) > 0:
				return item.Related, nil
			}
		}
	}
	return nil, did.Notes
}

func callsOf(entries []*activity.Entry) (calls []lineage.CallID) {
	for _, e := range entries {
		if e.Call != "" {
			calls = append(calls, e.Call)
		}
	}
	return calls
}

// itemIDs has an ID for each step of an agent, and for each entry that is no step's own.
type itemIDs struct {
	steps   map[*agenttree.Step]string
	entries map[*activity.Entry]string
}

func newItemIDs(agent *agenttree.Agent, outline activity.Outline) itemIDs {
	ids := itemIDs{steps: stepIDs(agent), entries: map[*activity.Entry]string{}}
	seen := repeats{}
	for _, turn := range outline.Turns {
		for _, item := range turn.Items {
			if item.Step == nil {
				ids.entries[item.Entry] = seen.number(fmt.Sprintf("entry.@%d", item.At().UnixMilli()))
			}
		}
	}
	return ids
}

func (ids itemIDs) of(item activity.Item) string {
	if item.Step != nil {
		return ids.steps[item.Step]
	}
	return ids.entries[item.Entry]
}

// orEmpty gives JSON a list in place of null.
func orEmpty(texts []string) []string { return append([]string{}, texts...) }

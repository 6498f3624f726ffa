package scripted

import (
	"slices"
	"time"
)

const (
	// deltas is how many pieces each item is streamed in. Codex makes about six
	// spans of each, which are most of what it exports.
	deltas     = 20
	deltaPause = 2 * time.Millisecond
)

// deltaEvents names the event that carries a piece of each type of item.
var deltaEvents = map[string]string{
	"reasoning":        "response.reasoning_summary_text.delta",
	"message":          "response.output_text.delta",
	"function_call":    "response.function_call_arguments.delta",
	"custom_tool_call": "response.custom_tool_call_input.delta",
}

// stream returns the events of one whole response.
func stream(used usage, items ...item) []event {
	used.Total = used.Input + used.Output
	begun := &response{ID: newID("resp")}
	events := []event{{Type: "response.created", Response: begun}, {Type: "response.in_progress", Response: begun}}
	for _, whole := range items {
		whole.ID = newID("item")
		events = append(events, event{Type: "response.output_item.added", Item: new(whole.emptied())})
		piece := event{Type: deltaEvents[whole.Type], ItemID: whole.ID, Delta: "word "}
		if whole.Summary != nil {
			piece.SummaryIndex = new(0)
		}
		events = append(events, slices.Repeat([]event{piece}, deltas)...)
		events = append(events, event{Type: "response.output_item.done", Item: &whole})
	}
	return append(events, event{Type: "response.completed", Response: &response{ID: begun.ID, Usage: &used}})
}

// emptied returns an item as it is announced, before its text.
func (i item) emptied() item {
	i.Content = i.Content[:0]
	i.Summary = i.Summary[:0]
	return i
}

// play sends events at the service's pace, until one cannot be sent.
func play(events []event, send func(event) error) error {
	for _, e := range events {
		if e.Delta != "" {
			time.Sleep(deltaPause)
		}
		if err := send(e); err != nil {
			return err
		}
	}
	return nil
}

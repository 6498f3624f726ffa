package breakdown

import (
	"cmp"
	"maps"
	"slices"
)

// Totals is what some calls add up to. The zero Totals is ready to be added to.
type Totals struct {
	// Parts add up to the cost of the calls. All other figures overlap with them.
	Parts Dollars
	// Polling and Waiting are the whole price of the calls that did nothing else.
	Polling, Waiting Amount
	// Compactions counts those that a call followed.
	Compactions int

	tools  map[string]ToolTotal
	misses map[Occasion]Amount
}

// Amount is some calls, and what they have of a cost.
type Amount struct {
	Calls int
	USD   float64
}

func (a Amount) plus(b Amount) Amount { return Amount{Calls: a.Calls + b.Calls, USD: a.USD + b.USD} }

// ToolTotal is the outputs of one tool. Those of all tools add up to ToolOutput.
type ToolTotal struct {
	Name   string
	Tokens int64
	Amount
}

// MissTotal is the large misses that had one thing before them. Its dollars are within CacheMisses.
type MissTotal struct {
	After Occasion
	Amount
}

func (t *Totals) addCall(call *Call) {
	t.Parts.Add(&call.Parts)
	whole := Amount{Calls: 1, USD: call.Parts.Sum()}
	switch call.Idling {
	case Polled:
		t.Polling = t.Polling.plus(whole)
	case Waited:
		t.Waiting = t.Waiting.plus(whole)
	}
	if call.Compacted {
		t.Compactions++
	}
	if call.Miss.IsLarge() {
		t.addMisses(call.Miss.After, Amount{Calls: 1, USD: call.Parts[CacheMisses]})
	}
}

func (t *Totals) addMisses(after Occasion, more Amount) {
	if t.misses == nil {
		t.misses = map[Occasion]Amount{}
	}
	t.misses[after] = t.misses[after].plus(more)
}

func (t *Totals) addOutput(output *Output) {
	t.addTool(ToolTotal{Name: output.Tool.Name, Tokens: output.Tokens, Amount: Amount{Calls: 1, USD: output.USD}})
}

func (t *Totals) addTool(more ToolTotal) {
	if t.tools == nil {
		t.tools = map[string]ToolTotal{}
	}
	known := t.tools[more.Name]
	t.tools[more.Name] = ToolTotal{Name: more.Name, Tokens: known.Tokens + more.Tokens, Amount: known.plus(more.Amount)}
}

// Add adds the totals of other calls.
func (t *Totals) Add(more *Totals) {
	t.Parts.Add(&more.Parts)
	t.Polling = t.Polling.plus(more.Polling)
	t.Waiting = t.Waiting.plus(more.Waiting)
	t.Compactions += more.Compactions
	for _, tool := range more.tools {
		t.addTool(tool)
	}
	for after, misses := range more.misses {
		t.addMisses(after, misses)
	}
}

// WaitingRemedy says what lowers Waiting, if that has a large share. It is empty otherwise.
func (t *Totals) WaitingRemedy() string {
	if t.Waiting.USD == 0 || t.Waiting.USD < largeShare*t.Parts.Sum() {
		return ""
	}
	return "A higher features.multi_agent_v2.min_wait_timeout_ms makes for fewer waits."
}

// Tools returns those whose outputs were read, dearest first.
func (t *Totals) Tools() []ToolTotal {
	return slices.SortedFunc(maps.Values(t.tools), func(a, b ToolTotal) int {
		return cmp.Or(cmp.Compare(b.USD, a.USD), cmp.Compare(b.Tokens, a.Tokens), cmp.Compare(a.Name, b.Name))
	})
}

// LargeMisses returns them by what came before, dearest first.
func (t *Totals) LargeMisses() (misses []MissTotal) {
	for after, amount := range t.misses {
		misses = append(misses, MissTotal{After: after, Amount: amount})
	}
	slices.SortFunc(misses, func(a, b MissTotal) int { return cmp.Or(cmp.Compare(b.USD, a.USD), cmp.Compare(a.After, b.After)) })
	return misses
}

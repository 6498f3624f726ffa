package breakdown

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
)

// Part is one of the things that a cost is split into.
type Part int

// The parts. Those up to Unexplained are also what a context consists of, in the order in which to stack them.
const (
	Start Part = iota
	Inherited
	Summary
	Prompts
	OwnOutput
	ToolOutput
	Unexplained

	ModelOutput
	CacheMisses
	Tier
	LongContext

	partCount        = LongContext + 1
	contextPartCount = Unexplained + 1
)

// Words is how a part is put to a user.
type Words struct {
	// Name is for programs, and is public interface.
	Name string `json:"name"`
	// Label heads a row or a legend, and Meaning explains it in one line.
	Label   string `json:"label"`
	Meaning string `json:"meaning"`
	// Remedy says what lowers the part, if anything does. It promises no saving, since the agent would have acted otherwise.
	Remedy string `json:"remedy,omitempty"`
}

var partWords = [partCount]Words{
	Start: {
		Name:    "start",
		Label:   "Start",
		Meaning: "instructions, tool definitions and the first prompt",
		Remedy:  "Fewer MCP tools (enabled_tools) and a shorter AGENTS.md lower it.",
	},
	Inherited: {
		Name:    "inherited",
		Label:   "Inherited",
		Meaning: "the context that forks took over from another thread",
		Remedy:  `Subagents fork by default. Asking in AGENTS.md for fork_turns "none" lowers it.`,
	},
	Summary: {Name: "summary", Label: "Summaries", Meaning: "what compactions left of the conversation"},
	Prompts: {Name: "prompts", Label: "Prompts", Meaning: "later prompts, and messages from other agents"},
	OwnOutput: {
		Name:    "own_output",
		Label:   "Own output",
		Meaning: "what the model wrote, as later calls read it",
		Remedy:  "A new session for each new task lowers it.",
	},
	ToolOutput: {
		Name:    "tool_output",
		Label:   "Tool output",
		Meaning: "what tools returned, as every later call read it",
		Remedy:  "A lower tool_output_token_limit or model_auto_compact_token_limit lowers it.",
	},
	Unexplained: {Name: "unexplained", Label: "Unexplained", Meaning: "usage that no single call shows, or after lost records"},
	ModelOutput: {
		Name:    "output",
		Label:   "Writing",
		Meaning: "the model's answers and reasoning, at the output rate",
		Remedy:  "A lower model_reasoning_effort lowers it.",
	},
	CacheMisses: {
		Name:    "cache_misses",
		Label:   "Cache misses",
		Meaning: "paid above the cached rate for what was sent before",
		Remedy:  "No setting lowers it. After a long pause, a new session has less to send again.",
	},
	Tier: {
		Name:    "tier",
		Label:   "Service tier",
		Meaning: "what Fast mode added, or flex took off",
		Remedy:  "Turning Fast mode off (service_tier in config.toml) lowers it.",
	},
	LongContext: {
		Name:    "long_context",
		Label:   "Long context",
		Meaning: "the higher rates for a very long context",
		Remedy:  "A lower model_auto_compact_token_limit keeps the context shorter.",
	},
}

// Words returns the part's name and meaning.
func (p Part) Words() Words { return partWords[p] }

// String returns the part's name.
func (p Part) String() string { return partWords[p].Name }

// MarshalText gives the part's name.
func (p Part) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// Parts yields them all.
func Parts() iter.Seq[Part] {
	return func(yield func(Part) bool) {
		for part := range partCount {
			if !yield(part) {
				return
			}
		}
	}
}

// Context is the tokens of one call's input, indexed by Part. None is negative.
type Context [contextPartCount]int64

// Sum is the call's input.
func (c *Context) Sum() (tokens int64) {
	for _, each := range c {
		tokens += each
	}
	return tokens
}

// Dollars is a cost, indexed by Part. Only Tier can be negative, unless a price list makes cached tokens the dearer.
type Dollars [partCount]float64

// Add adds each part of another cost.
func (d *Dollars) Add(more *Dollars) {
	for part, usd := range more {
		d[part] += usd
	}
}

// Sum is the whole cost.
func (d *Dollars) Sum() (usd float64) {
	for _, each := range d {
		usd += each
	}
	return usd
}

// Dearest returns the parts that are not 0, dearest first.
func (d *Dollars) Dearest() []Part {
	parts := slices.DeleteFunc(slices.Collect(Parts()), func(part Part) bool { return d[part] == 0 })
	slices.SortStableFunc(parts, func(a, b Part) int { return cmp.Compare(d[b], d[a]) })
	return parts
}

// largeShare is the share of a cost from which it is worth saying what lowers a part.
const largeShare = 0.15

// Remedy says what lowers a part, if that has a large share. It is empty otherwise.
func (d *Dollars) Remedy(part Part) string {
	if d[part] <= 0 || d[part] < largeShare*d.Sum() {
		return ""
	}
	return part.Words().Remedy
}

// MarshalJSON gives an object with every part, by its name.
func (d Dollars) MarshalJSON() ([]byte, error) {
	byName := make(map[Part]float64, len(d))
	for part := range Parts() {
		byName[part] = d[part]
	}
	return json.Marshal(byName)
}

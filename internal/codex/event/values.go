package event

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// TurnID is Codex's ID of a turn.
type TurnID string

// Time is nanoseconds since 1970 on Codex's clock, or 0 when unknown.
type Time uint64

// Local returns the zero time for an unknown one.
func (t Time) Local() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(t))
}

// Interval is when something ran.
type Interval struct {
	Start Time `json:"start,omitzero"`
	End   Time `json:"end,omitzero"`
}

// Instant returns an interval of no length.
func Instant(at Time) Interval { return Interval{at, at} }

// Cover grows the interval to include another's known ends.
func (i *Interval) Cover(other Interval) {
	for _, t := range [...]Time{other.Start, other.End} {
		if t != 0 && (i.Start == 0 || t < i.Start) {
			i.Start = t
		}
		i.End = max(i.End, t)
	}
}

// Duration returns the interval's length.
func (i Interval) Duration() Time { return i.End - i.Start }

// Contains includes both ends.
func (i Interval) Contains(t Time) bool { return i.Start <= t && t <= i.End }

// Tokens is a model's usage, and is zero when unknown. Input includes Cached
// and CacheWrite, and Output includes Reasoning.
type Tokens struct {
	Input      int64 `json:"input,omitzero"`
	Cached     int64 `json:"cached,omitzero"`
	CacheWrite int64 `json:"cache_write,omitzero"`
	Output     int64 `json:"output,omitzero"`
	Reasoning  int64 `json:"reasoning,omitzero"`
}

// Known is false for the zeros that stand in where a provider reports no usage.
func (t Tokens) Known() bool { return t.Input != 0 || t.Output != 0 }

// Plus returns the sum.
func (t Tokens) Plus(u Tokens) Tokens {
	return Tokens{t.Input + u.Input, t.Cached + u.Cached, t.CacheWrite + u.CacheWrite, t.Output + u.Output, t.Reasoning + u.Reasoning}
}

// Beyond returns what t has more than u.
func (t Tokens) Beyond(u Tokens) Tokens {
	return Tokens{
		max(0, t.Input-u.Input), max(0, t.Cached-u.Cached), max(0, t.CacheWrite-u.CacheWrite),
		max(0, t.Output-u.Output), max(0, t.Reasoning-u.Reasoning),
	}
}

// Clamped returns the usage with no part greater than what includes it.
func (t Tokens) Clamped() Tokens {
	t.Cached = min(t.Cached, t.Input)
	t.Reasoning = min(t.Reasoning, t.Output)
	t.CacheWrite = min(t.CacheWrite, t.Input-t.Cached)
	return t
}

// Call returns what the price of a model call with this usage depends on.
func (t Tokens) Call(model Model, at time.Time) price.Call {
	return price.Call{
		Model:      model.Name,
		Tier:       model.Tier,
		At:         at,
		Input:      t.Input,
		Cached:     t.Cached,
		CacheWrite: t.CacheWrite,
		Output:     t.Output,
	}
}

// Model is what a model call asked for. The standard tier is empty.
type Model struct {
	Name   string `json:"name,omitzero"`
	Tier   string `json:"tier,omitzero"`
	Effort string `json:"effort,omitzero"`
}

// Outcome is how a turn ended.
type Outcome string

// The outcomes.
const (
	Completed   Outcome = "completed"
	Failed      Outcome = "failed"
	Interrupted Outcome = "interrupted"
	Incomplete  Outcome = "incomplete"
)

// ToolKind marks the tools whose calls get special treatment, such as those that delegate.
type ToolKind string

// The kinds of tool. Any other has none.
const (
	SpawnTool ToolKind = "spawn"
	WaitTool  ToolKind = "wait"
	// TaskTool is any other that can start a turn of another agent.
	TaskTool ToolKind = "task"
)

// Tool identifies a tool call, as far as Codex does: call IDs repeat.
type Tool struct {
	Name string         `json:"name"`
	Kind ToolKind       `json:"kind,omitzero"`
	Call lineage.CallID `json:"call"`
	// Scripted marks a call from within a code-mode script.
	Scripted bool `json:"scripted,omitzero"`
	// Process is Codex's number for the command that the call left running, and Polled for the one that it asked about.
	Process int64 `json:"process,omitzero"`
	Polled  int64 `json:"polled,omitzero"`
}

// The tools that start a command, wait for more of its output, run a script, and wait for more of that.
const (
	CommandToolName    = "exec_command"
	PollToolName       = "write_stdin"
	ScriptToolName     = "exec"
	ScriptWaitToolName = "wait"
)

// IsScript reports whether the tool with a name runs a script, or waits for one.
func IsScript(tool string) bool { return tool == ScriptToolName || tool == ScriptWaitToolName }

// The names that we give to searches and drawings whose records in a transcript have none.
const (
	SearchToolName    = "web_search"
	DrawImageToolName = "image_generation"
)

// billedTools has each name also as hooks spell it.
var billedTools = map[string]bool{"image_gen__imagegen": true, "image_genimagegen": true, "web__run": true, "webrun": true}

// IsHosted reports whether the service runs the tool for a model, and adds it to that model's bill.
func (t Tool) IsHosted() bool { return t.Name == SearchToolName || t.Name == DrawImageToolName }

// IsBilled reports whether the service charges for the tool. Codex reports no usage for those.
func (t Tool) IsBilled() bool { return billedTools[t.Name] || t.IsHosted() }

// Verdict is a value of codex.approval.decision.
type Verdict string

// The verdicts.
const (
	Approve Verdict = "approved"
	Deny    Verdict = "denied"
)

// Decider is a value of codex.approval.by.
type Decider string

// The deciders.
const (
	ByUser     Decider = "user"
	ByReviewer Decider = "reviewer"
)

// Content is a prompt and an answer, or a tool's arguments and its result.
type Content struct {
	Input  string `json:"input,omitzero"`
	Output string `json:"output,omitzero"`
}

// SpawnToolName is the name of every SpawnTool.
const SpawnToolName = "spawn_agent"

// RootName is the name of every root agent.
const RootName = "/root"

// Side tells why Codex started a thread for itself.
type Side string

// The kinds of side thread.
const (
	Review     Side = "review"
	Guardian   Side = "guardian"
	Title      Side = "title"
	Background Side = "background"
)

// Traits describe an agent.
type Traits struct {
	Name     string `json:"name,omitzero"`
	Role     string `json:"role,omitzero"`
	Side     Side   `json:"side,omitzero"`
	Model    string `json:"model,omitzero"`
	Provider string `json:"provider,omitzero"`
	User     string `json:"user,omitzero"`
}

// Source is a set of the kinds of record that events come from.
type Source uint8

// The sources. The values are stored.
const (
	FromHook Source = 1 << iota
	FromSpan
	FromLog
)

// Has reports whether the set has any of some sources.
func (s Source) Has(some Source) bool { return s&some != 0 }

// Launch is what a launcher passed to Codex.
type Launch struct {
	Traceparent string `json:"traceparent,omitzero"`
	Seed        string `json:"seed,omitzero"`
}

// Origin is the process that sent a record.
type Origin struct {
	// Resource is opaque, and comes back on the agent spans.
	Resource string
	Launch   Launch
	// Embedded means that Codex's own front end makes the requests, so that
	// their parent can only be the process's TRACEPARENT.
	Embedded bool
	// Unattended means that the process never waits for a person.
	Unattended bool
}

package story

import (
	"crypto/sha256"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// TurnID is Codex's ID of a turn.
type TurnID string

// Time is nanoseconds since 1970 on Codex's clock, or 0 when unknown.
type Time uint64

// Interval is when something ran.
type Interval struct {
	Start Time `json:"start,omitzero"`
	End   Time `json:"end,omitzero"`
}

// Cover grows the interval to include another's known ends.
func (i *Interval) Cover(other Interval) {
	for _, t := range [...]Time{other.Start, other.End} {
		if t != 0 && (i.Start == 0 || t < i.Start) {
			i.Start = t
		}
		i.End = max(i.End, t)
	}
}

// Tokens is a model's usage. Input includes Cached, and Output includes Reasoning.
type Tokens struct {
	Input     int64 `json:"input,omitzero"`
	Cached    int64 `json:"cached,omitzero"`
	Output    int64 `json:"output,omitzero"`
	Reasoning int64 `json:"reasoning,omitzero"`
}

// Plus returns the sum.
func (t Tokens) Plus(u Tokens) Tokens {
	return Tokens{t.Input + u.Input, t.Cached + u.Cached, t.Output + u.Output, t.Reasoning + u.Reasoning}
}

// beyond returns what t has more than u.
func (t Tokens) beyond(u Tokens) Tokens {
	return Tokens{max(0, t.Input-u.Input), max(0, t.Cached-u.Cached), max(0, t.Output-u.Output), max(0, t.Reasoning-u.Reasoning)}
}

func (t Tokens) none() bool { return t.Input == 0 && t.Output == 0 }

// core leaves out the parts, which some releases put on logs only.
func (t Tokens) core() Tokens { return Tokens{Input: t.Input, Output: t.Output} }

// Outcome is how a turn ended.
type Outcome string

// The outcomes.
const (
	Completed   Outcome = "completed"
	Failed      Outcome = "failed"
	Interrupted Outcome = "interrupted"
	Incomplete  Outcome = "incomplete"
)

// ErrorType is a value of error.type.
type ErrorType string

// The error types.
const (
	ContextWindowExceeded ErrorType = "context_window_exceeded"
	QuotaExceeded         ErrorType = "quota_exceeded"
	BudgetExceeded        ErrorType = "budget_exceeded"
	Overloaded            ErrorType = "overloaded"
	PolicyRefused         ErrorType = "policy_refused"
	RateLimited           ErrorType = "rate_limited"
	Unauthorized          ErrorType = "unauthorized"
	BadRequest            ErrorType = "bad_request"
	ServerError           ErrorType = "server_error"
	ConnectionFailed      ErrorType = "connection_failed"
	StreamFailed          ErrorType = "stream_failed"
	SpawnRefused          ErrorType = "spawn_refused"
	Denied                ErrorType = "denied"
	ToolFailed            ErrorType = "tool_failed"
	ToolAborted           ErrorType = "tool_aborted"
	NonzeroExit           ErrorType = "nonzero_exit"
	OtherError            ErrorType = "_OTHER"
)

// Refusal is the reason for a SpawnRefused, and a value of codex.spawn_refusal.
type Refusal string

// The refusals.
const (
	DepthLimit   Refusal = "depth_limit"
	ThreadLimit  Refusal = "thread_limit"
	NameTaken    Refusal = "name_taken"
	UnknownModel Refusal = "unknown_model"
	UnknownRole  Refusal = "unknown_role"
	BadArguments Refusal = "bad_arguments"
	HookBlocked  Refusal = "hook_blocked"
)

// Cause explains a failure with no content. The zero Cause is no failure.
type Cause struct {
	Type       ErrorType `json:"type,omitzero"`
	HTTPStatus int64     `json:"http_status,omitzero"`
	ExitCode   int64     `json:"exit_code,omitzero"`
	Refusal    Refusal   `json:"refusal,omitzero"`
}

// ToolKind marks the tools that have a part in delegation.
type ToolKind string

// The kinds of tool. Any other has none.
const (
	SpawnTool ToolKind = "spawn"
	WaitTool  ToolKind = "wait"
)

// Tool identifies a tool call, as far as Codex does: call IDs repeat.
type Tool struct {
	Name string         `json:"name"`
	Kind ToolKind       `json:"kind,omitzero"`
	Call lineage.CallID `json:"call"`
	// Scripted marks a call from within a code-mode script.
	Scripted bool `json:"scripted,omitzero"`
}

// Content is a prompt and an answer, or a tool's arguments and its result.
type Content struct {
	Input  string `json:"input,omitzero"`
	Output string `json:"output,omitzero"`
}

// Roles of the threads that Codex starts by itself.
const (
	RoleReview   = "review"
	RoleGuardian = "guardian"
)

// RootName is the name of every root agent.
const RootName = "/root"

// Operation is a value of gen_ai.operation.name.
type Operation string

// The operations.
const (
	InvokeAgent Operation = "invoke_agent"
	Chat        Operation = "chat"
	ExecuteTool Operation = "execute_tool"
)

// Span is one span of the story.
type Span struct {
	Operation Operation
	lineage.Span
	Parent lineage.SpanID
	// Session is the trace's. It is empty in a launcher's trace, which is the launcher's to describe.
	Session lineage.AgentID
	Interval
	// Resource is an Origin's.
	Resource []byte

	Agent                             stamp.Emitter
	Name, Role, Model, Provider, User string

	Turn    TurnID
	Outcome Outcome
	Cause   Cause
	// Tokens is a model call's usage or a turn's total, if known.
	Tokens *Tokens
	Tool   Tool
	Spawn  stamp.Spawn
	// Link is the spawn call of a turn that is not under it.
	Link    lineage.Span
	Content Content
}

// digest makes the IDs that a replay gives again.
func digest(parts ...string) [sha256.Size]byte {
	return sha256.Sum256([]byte(strings.Join(parts, "\x00")))
}

func spanID(parts ...string) lineage.SpanID {
	sum := digest(parts...)
	return lineage.SpanID(sum[:])
}

func traceID(parts ...string) lineage.TraceID {
	sum := digest(parts...)
	return lineage.TraceID(sum[:])
}

func spanText(span lineage.Span) string { return string(span.Trace[:]) + string(span.ID[:]) }

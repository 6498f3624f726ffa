// Package event is the vocabulary in which package codex says what agents did.
// An event states what one record shows, in terms that do not change with
// Codex's releases. Any field may be empty unless its comment says otherwise.
package event

import (
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// Event is one of the types in this file.
type Event interface{ isEvent() }

// Sighting says that an agent emitted a record. It comes before that record's other events.
type Sighting struct {
	Emitter stamp.Emitter
	Source  Source
	Origin  *Origin
	During  Interval
	Traits  Traits
	// HookLaunch is on a hook's record. With Relaunched it stands even if it is empty.
	HookLaunch Launch
	Relaunched bool
	// Client is the program that runs the agent, by the name that it gave Codex. Only a log has it.
	Client string
	// SharedServer marks the TUI's background server.
	SharedServer bool
	// StartedUnder is the span that created the agent's thread.
	StartedUnder lineage.Span
}

// Logged is where a log was written. It has no trace if Codex exports no spans.
type Logged struct {
	Trace     lineage.TraceID `json:"trace,omitzero"`
	Unsampled bool            `json:"unsampled,omitzero"`
}

// Prompt is a person's input, or a v1 child's task. It names no turn.
type Prompt struct {
	Agent lineage.AgentID
	At    Time
	Model string
	Text  string
	Logged
}

// Attempt is one request to the model, or the failure of its stream.
type Attempt struct {
	Agent  lineage.AgentID
	Source Source
	Interval
	Model string
	Cause Cause
	// Billed marks a failure that is paid for: the model's answer was cut short. Only its turn's sum has its usage.
	Billed bool
	Logged
}

// Usage is the log of one model call. It names no turn and no span.
type Usage struct {
	Agent  lineage.AgentID
	At     Time
	Model  Model
	Tokens Tokens
	// Warmup marks a request that only opens a connection.
	Warmup bool
}

// ModelSpan is the span of one model call, which lasts through the tools that it starts. It always has a Turn.
type ModelSpan struct {
	Span       lineage.Span
	Turn       TurnID
	Agent      lineage.AgentID
	Model      string
	TraceState TraceState
	Interval
}

// ToolResult is the result of a tool call, from a log, a span or a hook.
type ToolResult struct {
	Agent  lineage.AgentID
	Source Source
	Tool   Tool
	// Span bears the result. Without it, Serial tells calls with one ID apart.
	Span   lineage.Span
	Serial string
	// Sequence counts the results of all the threads of one process, from 1.
	Sequence int64
	// ToolSpan is the call's own span, which a span's result knows, and Turn is known to hooks.
	ToolSpan lineage.Span
	Turn     TurnID
	Interval
	Cause     Cause
	TimedOut  bool
	Content   Content
	Unsampled bool

	// The rest is for spawns: spawn_link's stamp, what the result says of the child, and how the linker knows it.
	Spawn  stamp.Spawn
	Child  Traits
	Result lineage.Result
}

// ToolSpan is a tool call's own span. It begins when the call is queued, and comes even if no result does.
type ToolSpan struct {
	Span   lineage.Span
	Parent lineage.SpanID
	Agent  lineage.AgentID
	Turn   TurnID
	Tool   Tool
	Interval
	Aborted bool
}

// Decision is a person's or a reviewer's answer to a request for approval.
type Decision struct {
	Agent   lineage.AgentID
	Call    lineage.CallID
	At      Time
	Verdict Verdict
	By      Decider
}

// Task is a call's message that starts a turn, unless its receiver is busy. It always has a Turn.
type Task struct {
	Turn     TurnID
	Receiver lineage.AgentID
	// SentIn is the span that bears the call's result.
	SentIn lineage.Span
	At     Time
	// Initial marks a child's first task, which always starts a turn.
	Initial   bool
	Text      string
	Unsampled bool
}

// Idle says that an agent's turn has ended, and does not name it: a child's
// last message to its parent, the exit of its process, or its start in a new one.
type Idle struct {
	Agent lineage.AgentID
	At    Time
	// Outcome is set if the record itself shows that the turn did not complete.
	Outcome Outcome
}

// Sign is a kind of evidence about the end of a turn.
type Sign string

// The signs.
const (
	// Stopping means that the Stop hooks ran, any of which may continue the turn.
	Stopping Sign = "stopping"
	// Done means that the model has answered and no hook objected. Queued input may still continue the turn.
	Done Sign = "done"
	// Steered is more input for the turn, which a Done that follows may not have seen.
	Steered Sign = "steered"
	// Interrupt is a client's request to end the turn.
	Interrupt Sign = "interrupt"
	// Stated is Codex's word on how a child's turn ended.
	Stated Sign = "stated"
)

// TurnNote is what a record that names a turn says of it. It always has a Turn.
type TurnNote struct {
	Turn   TurnID
	Agent  lineage.AgentID
	Source Source
	During Interval
	// Initial marks a child's first turn.
	Initial bool
	// Sign was given at the end of During. Outcome and Cause come with Stated.
	Sign    Sign
	Outcome Outcome
	Cause   Cause
	Content Content
}

// Round is one pass of a turn's loop: a model call, with its retries and tools. It always has a Turn.
type Round struct {
	Turn       TurnID
	Agent      lineage.AgentID
	Trace      lineage.TraceID
	TraceState TraceState
	// Loop is the span above all of the turn's rounds. Only the span of a whole round knows it.
	Loop lineage.SpanID
	Interval
}

// LoopSign is a sign that names its turn only by the span above it.
type LoopSign struct {
	Loop lineage.Span
	Sign Sign
	At   Time
}

// TurnKind tells what a turn was for.
type TurnKind string

// The kinds of turn. An ordinary one has none.
const (
	ReviewTurn TurnKind = "review"
	// ChoreTurn is a compaction or a user's own command, which ends with no answer.
	ChoreTurn TurnKind = "chore"
	// SampleTurn answers a one-off request. Codex ends it as it would an interrupted one, so nothing shows its outcome.
	SampleTurn TurnKind = "sample"
)

// TurnSpan is a turn's own span, which Codex may hold back for hours. It always has a Turn and an Agent.
type TurnSpan struct {
	Span       lineage.Span
	Parent     lineage.SpanID
	Turn       TurnID
	Agent      lineage.AgentID
	Kind       TurnKind
	Model      string
	Origin     *Origin
	TraceState TraceState
	Interval
	// Sum is missing from an interrupted turn.
	Sum *Tokens
}

// Transport is how a request reached the App Server.
type Transport string

// The transports that matter. Any other is a client's own connection.
const (
	// InProcess requests can only have the process's TRACEPARENT as their parent.
	InProcess Transport = "in_process"
	// SharedSocket leads to a server that keeps the environment of its first launch.
	SharedSocket Transport = "shared_socket"
	// SharedTUI is the TUI on such a socket. Any parent is that first launch's.
	SharedTUI Transport = "shared_tui"
)

// Request is an App Server request. It names the turn that it starts or steers, if it knows it.
type Request struct {
	Span       lineage.Span
	Parent     lineage.SpanID
	Turn       TurnID
	Start      Time
	Transport  Transport
	Launch     Launch
	TraceState TraceState
	// OneOff marks a helper's request for one answer of the model, which Codex gets from a thread that it then discards.
	OneOff bool
}

// NodeKind is the part that a span plays in leading from one record to another.
type NodeKind string

// The kinds of node.
const (
	// LinkNode only leads to its parent.
	LinkNode NodeKind = "link"
	// CallerNode is a request to the model, which names its agent, or lies between one and its model call.
	CallerNode NodeKind = "caller"
	// StreamNode is a model's response, and UsageNode its last event.
	StreamNode NodeKind = "stream"
	UsageNode  NodeKind = "usage"
	// UnansweredNode ran a tool call that gave no result.
	UnansweredNode NodeKind = "unanswered"
	// ScriptNode is a code-mode script, and CellNode the way from it to one of its calls.
	ScriptNode NodeKind = "script"
	CellNode   NodeKind = "cell"
	// GuardianNode is the review of an agent's request for approval.
	GuardianNode NodeKind = "guardian"
	// AddresseeNode names the agent that the request above it is for.
	AddresseeNode NodeKind = "addressee"
	// DetachedNode created a thread that no request and no call asked for.
	DetachedNode NodeKind = "detached"
)

// Node is a span that matters only for the spans that it connects.
type Node struct {
	Kind   NodeKind
	Span   lineage.Span
	Parent lineage.SpanID
	Detail Detail
}

// Detail is what some kinds of node say beside their parent.
type Detail struct {
	Agent  lineage.AgentID `json:"agent,omitzero"`
	Turn   TurnID          `json:"turn,omitzero"`
	Call   lineage.CallID  `json:"call,omitzero"`
	Cell   string          `json:"cell,omitzero"`
	At     Time            `json:"at,omitzero"`
	Tokens Tokens          `json:"tokens,omitzero"`
	Effort string          `json:"effort,omitzero"`
}

// Project is where an agent, or a turn's agent, works.
type Project struct {
	Agent lineage.AgentID
	Turn  TurnID
	// Name is what redaction leaves of Directory.
	Name, Directory string
}

// TurnCost is Codex's own estimate for a turn. It comes minutes later, and is no activity.
type TurnCost struct {
	Agent lineage.AgentID
	Turn  TurnID
	USD   float64
}

// UnknownSpan is a span of a shape that no known release sends.
type UnknownSpan struct {
	Name string
}

func (*Sighting) isEvent()   {}
func (*ToolResult) isEvent() {}
func (Prompt) isEvent()      {}
func (Attempt) isEvent()     {}
func (Usage) isEvent()       {}
func (ModelSpan) isEvent()   {}
func (ToolSpan) isEvent()    {}
func (Decision) isEvent()    {}
func (Task) isEvent()        {}
func (Idle) isEvent()        {}
func (TurnNote) isEvent()    {}
func (Round) isEvent()       {}
func (LoopSign) isEvent()    {}
func (TurnSpan) isEvent()    {}
func (Request) isEvent()     {}
func (Node) isEvent()        {}
func (Project) isEvent()     {}
func (TurnCost) isEvent()    {}
func (UnknownSpan) isEvent() {}

// IsThreadStart reports whether the agent is idle because its thread has just been started or resumed.
func (i Idle) IsThreadStart() bool { return i.Outcome == Incomplete }

// Package agenttree turns finished telemetry into the tree that the commands
// show. It runs the same linker as spawn_link and the same story as
// agent_trace, with no waiting.
package agenttree

import "time"

// Tree is everything that some telemetry says about its agents.
type Tree struct {
	// Sessions are ordered newest first.
	Sessions []*Session
}

// Session is a root and the agents that belong to it. Agents whose session is
// unknown are each in a Session of their own, with no ID.
type Session struct {
	ID         string
	Start, End time.Time
	// Title marks the thread in which the TUI names a conversation.
	Title bool
	// Tops are the agents with no proven parent: the root first, then the
	// unlinked ones.
	Tops []*Agent
}

// Agent is one Codex thread. Fields that nothing proves are empty.
type Agent struct {
	ID, SessionID, ParentID, SpawnCallID string
	// Scope is root, spawn, parent, session or unlinked.
	Scope string
	// Evidence is the kind that proves the edge.
	Evidence string
	// Gap says why the agent has no exact edge.
	Gap Gap
	// Depth is 0 for a root and -1 when unknown.
	Depth             int
	Name, Role, Model string
	// Outcome is that of the last turn: completed, failed, interrupted or incomplete.
	Outcome    string
	Cause      Cause
	Start, End time.Time
	// Own is the agent's usage, Total adds its descendants', and Warmup is in neither.
	Own, Total, Warmup Tokens
	// Steps are ordered by start.
	Steps []Step
	// Children are ordered by start.
	Children []*Agent
}

// Gap is the reason for a missing edge.
type Gap string

// The gaps. A root, and an agent with an exact edge, have none.
const (
	// GapInternal is a review or guardian thread: no spawn call made it, so nothing is missing.
	GapInternal Gap = "internal"
	// GapConflict means that records disagree about the agent's origin.
	GapConflict Gap = "conflict"
	// GapCallUnproven means that Codex named the parent, and no ID leads to the call.
	GapCallUnproven Gap = "call_unproven"
	// GapNoEvidence means that the agent is some session's child, and no ID leads to its parent.
	GapNoEvidence Gap = "no_evidence"
	// GapUnknownOrigin means that nothing shows whether the agent is a root or a child.
	GapUnknownOrigin Gap = "unknown_origin"
)

// Tokens is a model's usage. Input includes Cached, and Output includes Reasoning.
type Tokens struct {
	Input, Cached, Output, Reasoning int64
}

// Cause explains a failure without content. Type is an error.type value, and
// is empty when nothing failed.
type Cause struct {
	Type       string
	HTTPStatus int64
	ExitCode   int64
}

// StepKind tells what an agent was doing.
type StepKind string

// The kinds of step.
const (
	StepTurn  StepKind = "turn"
	StepModel StepKind = "model"
	StepTool  StepKind = "tool"
	StepSpawn StepKind = "spawn"
	StepWait  StepKind = "wait"
)

// Step is a turn, a model call or a tool call.
type Step struct {
	Kind StepKind
	// Name is the tool's or the model's.
	Name           string
	CallID, TurnID string
	// Start and End are zero when the input has no times, as bare hook payloads do.
	Start, End time.Time
	Tokens     Tokens
	// Outcome is set on turns.
	Outcome string
	Cause   Cause
	// SpawnStatus is linked, unlinked or failed on a spawn, and ChildID comes with linked.
	SpawnStatus, ChildID string
}

package agenttree

import (
	"encoding/binary"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// StepKind tells what an agent was doing.
type StepKind string

// The kinds of step. Every kind but StepTurn and StepModel is a tool call.
const (
	StepTurn  StepKind = "turn"
	StepModel StepKind = "model"
	StepTool  StepKind = "tool"
	StepSpawn StepKind = "spawn"
	StepWait  StepKind = "wait"
)

// The outcomes of a turn, as Step.Outcome and Agent.Outcome hold them.
const (
	outcomeCompleted   = string(event.Completed)
	outcomeFailed      = string(event.Failed)
	outcomeInterrupted = string(event.Interrupted)
	outcomeIncomplete  = string(event.Incomplete)
)

// The values of Step.SpawnStatus.
const (
	spawnLinked   = string(stamp.Linked)
	spawnUnlinked = string(stamp.Unlinked)
	spawnFailed   = string(stamp.Failed)
)

// Step is a turn, a model call or a tool call.
//
// A turn and its calls are separate Steps with the same Turn(). A turn's Tokens and Cost repeat those of its calls,
// so a sum must take either turns or calls. A field that does not apply to the step's Kind is zero.
//
// A Step is large. Loops over many steps take pointers into the slice.
type Step struct {
	Kind StepKind
	// Name is the tool's or the model's.
	Name           string
	CallID, TurnID string
	// TurnSpan tells the turns that have no ID apart.
	TurnSpan lineage.SpanID
	// Start and End are zero when the input has no times, as with bare hook payloads.
	Start, End time.Time
	Cause      event.Cause

	// Tokens is a model call's usage or a turn's total, if UsageKnown.
	Tokens     event.Tokens
	UsageKnown bool
	// Unmetered marks a model call or a paid tool for which Codex gave no usage.
	Unmetered bool
	// HostModel is the model for which the service ran a hosted tool.
	HostModel string
	// Estimated marks usage that no log has shown. Summed marks usage that is known only from Codex's sum for the turn.
	Estimated, Summed bool
	// Cost is that of a call, or the sum for a turn's calls. Derive sets it.
	Cost Cost

	// Outcome is set on turns.
	Outcome string
	// Open marks a turn that may still go on: nothing shows its end, and no later turn has begun.
	Open bool
	// Reconciled marks a turn whose recorded calls make up Codex's own sum.
	// It is always set on a transcript's turn. Whether telemetry has such a turn whole is for telemetryLacksTurn to say.
	Reconciled bool
	// Sender is the call that started a follow-up turn, where IDs prove it.
	Sender Sender
	// RootTurnID is the first turn in the chain of work that led to a turn, where a transcript names one.
	RootTurnID string
	// Project and Branch are where a turn ran.
	Project project.Key
	Branch  string

	// Tier and Effort are set on model calls. The standard tier is empty.
	Tier, Effort string
	// Answered is when a model call's answer was complete. It is set only where End comes after the tools that the model called.
	Answered time.Time
	// Prelude is what a transcript has between the previous model call and this one.
	Prelude rollout.Prelude
	// Retried has the causes of the requests that failed before a model call's last request.
	Retried []event.Cause
	// Background marks a model call that summarises an old session, and is not the agent's own work.
	Background bool

	// ScriptCallID is the call of the code-mode script that made this tool call.
	ScriptCallID string
	// Scripted, Process and Polled mean the same as in event.Tool.
	Scripted        bool
	Process, Polled int64
	// Approval is set where the call waited for a person or a reviewer. A transcript does not say which of the two decided.
	Approval Approval
	// Queued is the first part of a call's time, in which it waited behind other calls.
	Queued time.Duration
	// OutputBytes is the size of what a tool gave the model. Only a transcript has it.
	OutputBytes int64
	// TimedOut marks a wait that returned nothing.
	TimedOut bool
	// SpawnStatus is linked, unlinked or failed on a spawn. ChildID is set on a linked one.
	SpawnStatus, ChildID string
}

func (s *Step) isToolCall() bool { return s.Kind != StepTurn && s.Kind != StepModel }

// isOwnModelCall reports whether the step is a model call whose usage counts as the agent's own work.
func (s *Step) isOwnModelCall() bool { return s.Kind == StepModel && !s.Background }

// isSummedCall reports whether the step stands for the model calls that are known only from Codex's sum for the turn.
func (s *Step) isSummedCall() bool { return s.Kind == StepModel && s.Summed }

// hasCause reports whether the step failed, was denied or was interrupted, for a known reason.
func (s *Step) hasCause() bool { return s.Cause.Type != "" }

// TurnKey is the same for a turn and its calls. It tells the turns of one agent apart.
type TurnKey struct {
	id   string
	span lineage.SpanID
}

// TranscriptTurnKey returns the key of a transcript's turn. A turn with no ID is known by its start.
func TranscriptTurnKey(id event.TurnID, start event.Time) TurnKey {
	key := TurnKey{id: string(id)}
	if id == "" {
		// Adding one keeps a turn with neither ID nor start apart from the zero key.
		binary.BigEndian.PutUint64(key.span[:], uint64(start)+1)
	}
	return key
}

// Turn returns the key of the turn that the step is, or is in.
func (s *Step) Turn() TurnKey { return TurnKey{id: s.TurnID, span: s.TurnSpan} }

// SetTurn puts the step in a turn.
func (s *Step) SetTurn(turn TurnKey) {
	s.TurnID = turn.id
	s.TurnSpan = turn.span
}

// Sender is an agent's call that gave another agent a task.
type Sender struct {
	AgentID, CallID string
}

// Approval is a decision on a tool call. The zero Approval is none.
type Approval struct {
	Decision event.Verdict
	By       event.Decider
	// Wait is the part of the call's time from the end of Queued until the decision.
	Wait time.Duration
}

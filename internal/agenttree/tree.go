// Package agenttree turns telemetry and transcripts into the tree that the
// commands show. It runs the same linker as spawn_link and makes the same spans
// as agent_trace, with no waiting.
//
// An Agent and its Steps hold what the records say. Arrange puts agents into a
// Tree, and Tree.Derive works out every figure from them.
package agenttree

import (
	"encoding/binary"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// Tree is everything that some records say about its agents.
type Tree struct {
	// Sessions are ordered newest first.
	Sessions []*Session
}

// Session is a root and the agents that belong to it. Agents whose session is
// unknown are each in a Session of their own, with no ID.
type Session struct {
	ID         string
	Start, End time.Time
	// Catalog has the projects in which its turns ran, as its records name them, and FirstProject is one of its keys.
	Catalog      project.Catalog
	FirstProject project.Key
	// Projects has what each of those stands for, and Project is the name of the first. NameProjects sets both.
	Projects map[project.Key]project.Key
	Project  string
	// Partial means that some of its records are known to be missing, and nothing says how much they had.
	Partial bool
	// Tops are the agents with no proven parent: the root first, then the
	// unlinked ones.
	Tops []*Agent

	SessionFigures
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
	Depth      int
	Name, Role string
	// Model is the configured one, until Derive finds a model call.
	Model string
	// Side is set on a thread that Codex started for itself.
	Side event.Side
	// OneOff marks requests that a helper sent to a model under an ID of their own, with no thread.
	OneOff bool
	// Unattended marks an agent of `codex exec`, which never waits for a person.
	Unattended bool
	// Client is the program that ran it, by the name that it gave Codex, such as codex-tui.
	Client string
	// Opening is what the context of its first recorded model call was.
	Opening Opening
	// ServesID is the agent that a side thread works for, where IDs prove it.
	ServesID string
	// Project is where it began.
	Project project.Key
	// Plans are the latest readings that it got of the account's limits.
	Plans rollout.Plans
	// remotes has that of its project.
	remotes project.Catalog
	// Transcribed means that its transcript has all of its turns, whatever telemetry lacks.
	Transcribed bool
	coverage    coverage
	// Lacking means that some of its work may be in neither source.
	Lacking bool
	// answered is by a transcript's word.
	answered bool
	// Outcome is that of the last turn: completed, failed, interrupted or incomplete.
	Outcome    string
	Cause      event.Cause
	Start, End time.Time
	// LastHeard is the time of its last activity, on Codex's clock.
	LastHeard time.Time
	// Asking is when it sent a request to the model that has had no answer yet. It is zero if there is none.
	Asking time.Time
	// Warmup is the usage of opening connections, which is in no other figure.
	Warmup event.Tokens
	// ReportedUSD is the sum of Codex's own estimates for its turns, or nil if it logged none.
	ReportedUSD *float64
	// Steps are ordered by start. Their model calls hold all of the agent's usage, but for what Builder.Update has folded into earlier.
	Steps   []Step
	earlier Tally

	// Children are the agents that it spawned and the side threads that serve it, ordered by start.
	Children []*Agent

	Figures
}

// Opening is how an agent's recorded calls begin. The values are stored in the history's index.
type Opening uint8

// The openings.
const (
	// OpensUnseen is for an agent with no transcript. Telemetry does not tell the next two apart.
	OpensUnseen Opening = iota
	// OpensFresh is with instructions and a prompt.
	OpensFresh
	// OpensForked is with the context of another thread.
	OpensForked
	// OpensMidway is at some point after the thread's start, which no record has.
	OpensMidway
)

// Gap is the reason for a missing edge.
type Gap string

// The gaps. A root, and an agent with an exact edge, have none.
const (
	// GapInternal is a side thread: no spawn call made it, so nothing is missing.
	GapInternal Gap = "internal"
	// GapClient is a thread whose first turn a client asked for, as after a fork or a resume: no spawn call is missing.
	GapClient Gap = "client"
	// GapConflict means that records disagree about the agent's origin.
	GapConflict Gap = "conflict"
	// GapCallUnproven means that Codex named the parent, and no ID leads to the call.
	GapCallUnproven Gap = "call_unproven"
	// GapNoEvidence means that the agent is some session's child, and no ID leads to its parent.
	GapNoEvidence Gap = "no_evidence"
	// GapUnknownOrigin means that nothing shows whether the agent is a root or a child.
	GapUnknownOrigin Gap = "unknown_origin"
)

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
	// TurnSpan tells the turns that have no ID apart.
	TurnSpan lineage.SpanID
	// Start and End are zero when the input has no times, as bare hook payloads do.
	Start, End time.Time
	Cause      event.Cause

	// Tokens is a model call's usage or a turn's total, if UsageKnown.
	Tokens     event.Tokens
	UsageKnown bool
	// Unmetered marks a model call or a paid tool for which Codex gave no usage.
	Unmetered bool
	// HostModel is the model for which the service ran a hosted tool.
	HostModel string
	// Estimated marks usage that no log has shown, and Summed that which only a turn's sum has.
	Estimated, Summed bool
	// Cost is a call's, or the sum for a turn's. Derive sets it.
	Cost Cost

	// Outcome is set on turns.
	Outcome string
	// Open marks a turn that may still go on: nothing shows its end, and no later turn has begun.
	Open bool
	// Reconciled marks a turn whose recorded calls make up Codex's own sum.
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
	// Answered is when a model call's answer was complete, if its End is only after the tools that it called.
	Answered time.Time
	// Prelude is what a transcript has between the last model call and this one.
	Prelude rollout.Prelude
	// Retried has the causes of the requests that failed before a model call's last.
	Retried []event.Cause
	// Background marks a model call that summarises an old session, and is not the agent's own work.
	Background bool

	// ScriptCallID is the call of the code-mode script that made this tool call.
	ScriptCallID string
	// Scripted, Process and Polled are as its event.Tool has them.
	Scripted        bool
	Process, Polled int64
	// Approval is set where the call waited for a person or a reviewer. A transcript does not say which.
	Approval Approval
	// Queued is the first part of a call's time, in which it waited behind other calls.
	Queued time.Duration
	// OutputBytes is the size of what a tool gave the model. Only a transcript has it.
	OutputBytes int64
	// TimedOut marks a wait that returned nothing.
	TimedOut bool
	// SpawnStatus is linked, unlinked or failed on a spawn, and ChildID comes with linked.
	SpawnStatus, ChildID string
}

// TurnKey is the same for a turn and its calls.
type TurnKey struct {
	id   string
	span lineage.SpanID
}

// WrittenTurn names a transcript's turn. One with no ID goes by its start.
func WrittenTurn(id event.TurnID, start event.Time) TurnKey {
	key := TurnKey{id: string(id)}
	if id == "" {
		binary.BigEndian.PutUint64(key.span[:], uint64(start)+1)
	}
	return key
}

// Turn names the turn that the step is, or is in.
func (s *Step) Turn() TurnKey { return TurnKey{s.TurnID, s.TurnSpan} }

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

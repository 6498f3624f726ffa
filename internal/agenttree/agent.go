package agenttree

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// Agent is one Codex thread.
//
// A field that no record proves is empty. In particular, SessionID, ParentID and SpawnCallID come from the linker's verdict alone.
// All of the agent's usage is in the calls among its Steps or in its folded tally, and none is in both.
// Figures is worked out from the other fields, and Derive replaces it whole.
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
	// Client is the program that ran the agent, by the name that the program gave Codex, such as codex-tui.
	Client string
	// Opening says what the context of the agent's first recorded model call was.
	Opening Opening
	// ServesID is the agent that a side thread works for, where IDs prove it.
	ServesID string
	// Project is where the agent began.
	Project project.Key
	// Plans are the agent's latest readings of the account's limits.
	Plans rollout.Plans
	// remotes has the remote repository of the project that the transcript's header names.
	remotes project.Catalog
	// Transcribed means that the agent's transcript has all of its turns, whatever telemetry lacks.
	Transcribed bool
	coverage    coverage
	// Lacking means that some of the agent's work may be in neither source.
	Lacking bool
	// answeredInTranscript means that the transcript shows an answer from a model, with or without its usage.
	answeredInTranscript bool
	// Outcome is that of the last turn: completed, failed, interrupted or incomplete.
	Outcome    string
	Cause      event.Cause
	Start, End time.Time
	// LastSeen is the time of the agent's last activity, on Codex's clock.
	LastSeen time.Time
	// AwaitsModelSince is when the agent sent a request to the model that has had no answer yet. It is zero if there is none.
	AwaitsModelSince time.Time
	// Warmup is the usage of opening connections, which is in no other figure.
	Warmup event.Tokens
	// ReportedUSD is the sum of Codex's own estimates for the agent's turns, or nil if Codex logged none.
	ReportedUSD *float64
	// Steps are ordered by start. They leave out the steps that Builder.Update has folded.
	Steps []Step
	// folded is what the folded steps add up to. It shares memory with the Builder, so only a clone may be added to.
	folded Tally

	// Children are the agents that this one spawned and the side threads that serve it, ordered by start.
	Children []*Agent

	Figures
}

// Opening is how an agent's recorded calls begin. The values are stored in the history's index.
type Opening uint8

// The openings.
const (
	// OpensUnseen is for an agent with no transcript. Telemetry does not tell a fresh thread from a forked one.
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

// LacksEdge reports whether the agent should have an exact edge and has none.
func (a *Agent) LacksEdge() bool {
	switch a.Gap {
	case "", GapInternal, GapClient:
		return false
	}
	return !a.Idle()
}

// Idle reports whether the agent is a thread of unknown origin that did nothing at all.
// An interrupt in the middle of a spawn leaves such a thread. Had the spawn succeeded, its call would show that a child is missing.
func (a *Agent) Idle() bool {
	return a.Gap == GapUnknownOrigin && !a.Lacking && a.showsNoWork()
}

// Unused reports whether the agent is a side thread that Codex prepared and never gave work.
func (a *Agent) Unused() bool { return a.Side != "" && a.showsNoWork() }

func (a *Agent) showsNoWork() bool {
	return a.Outcome == "" && len(a.Steps) == 0 && len(a.Children) == 0
}

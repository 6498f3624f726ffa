package agentspan

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// session is the agents that are examined together, and whose silence is measured together.
// An agent whose session is unknown has a session of its own.
//
// Invariants:
//   - A session has at least one agent, and each agent's session field points back here.
//   - Between examinations, a session is in the schedule at its position.
//
// The session of Assembler.unowned is the exception to both: it lists no agent, and is never in the schedule.
type session struct {
	id     lineage.AgentID
	agents []*agent
	// sources are the kinds of record that any of the agents has sent.
	sources event.Source
	state   sessionState
	// spanRole is worked out anew at each examination.
	spanRole spanRole

	// These times are on the caller's clock.
	lastSeen time.Time
	examined time.Time
	due      time.Time
	// position is the session's place in the schedule, from 1. It is 0 outside the schedule.
	position int
}

type sessionState uint8

const (
	// listening sessions wait for the records that are still to come. Every new record returns a session to this state.
	listening sessionState = iota
	// timedOut sessions wait for nothing more, except for a person.
	timedOut
	// closed sessions wait for nothing at all. This state lasts for one examination.
	closed
)

func (s *session) hasOpenWork() bool { return slices.ContainsFunc(s.agents, (*agent).hasOpenWork) }

// agent is one of Codex's threads.
//
// Invariants:
//   - session and launch are never nil.
//   - turns is in order of start, so a turn's start changes through turn.extend.
//   - Every turn, prompt, chat and call in the lists has this agent as its own.
//   - chats and calls hold exactly the agent's entries of Assembler.chats and Assembler.calls.
type agent struct {
	tracking
	session *session
	lineage stamp.Emitter
	traits  event.Traits
	// sources are the kinds of record that the agent itself has sent.
	sources event.Source
	// launch is that of the agent's latest log, or else of its latest span or hook.
	launch *launch
	// hookLaunch is what the session's hooks last passed. Only the session's root has it.
	hookLaunch event.Launch
	// sharedServer means that the agent runs in the TUI's background server.
	sharedServer bool
	// unsampled means that some of the agent's logs were unsampled, since the session last timed out.
	unsampled bool
	// startedUnder is the span that created the agent's thread.
	startedUnder lineage.Span
	// serves is the agent that a side thread works for.
	serves lineage.AgentID
	// active covers the agent's logs and hooks, on Codex's clock.
	active event.Interval
	// firstSeen and lastSeen are on the caller's clock.
	firstSeen time.Time
	lastSeen  time.Time

	timeline timeline
	usage    ledger
	credit   credit
	// spannedUsage covers the ends of the model calls whose usage the agent's spans have shown.
	spannedUsage event.Interval

	turns []*turn
	// prompts, chats and calls are the work that has not been emitted.
	prompts []*prompt
	chats   []*chat
	calls   []*call
	// delegations are calls that have been emitted, and are kept for the turns that they start.
	delegations []*call
}

func (a *agent) id() lineage.AgentID { return a.lineage.Agent }

func (a *agent) sessionID() lineage.AgentID { return cmp.Or(a.lineage.Session, a.id()) }

func (a *agent) hasOpenWork() bool {
	if len(a.prompts) > 0 || len(a.chats) > 0 || len(a.calls) > 0 {
		return true
	}
	return slices.ContainsFunc(a.turns, func(t *turn) bool { return t.state == running })
}

// turnsAfter returns the turns that started after a time.
func (a *agent) turnsAfter(at event.Time) []*turn {
	first := sort.Search(len(a.turns), func(i int) bool { return a.turns[i].Start > at })
	return a.turns[first:]
}

// turnsUntil returns the turns that started at a time, or before it.
func (a *agent) turnsUntil(at event.Time) []*turn {
	return a.turns[:len(a.turns)-len(a.turnsAfter(at))]
}

func (a *agent) insertTurn(t *turn) {
	a.turns = slices.Insert(a.turns, len(a.turnsUntil(t.Start)), t)
}

// description returns the agent's traits, corrected by its lineage.
func (a *agent) description() event.Traits {
	traits := a.traits
	isRoot := a.lineage.Scope == lineage.ScopeRoot
	if isRoot {
		traits.Name = cmp.Or(traits.Name, event.RootName)
	}
	// A spawned agent is no side thread. Nor is a root, unless it writes a title.
	wasSpawned := a.lineage.Parent != ""
	if wasSpawned || (isRoot && traits.Side != event.Title) {
		traits.Side = ""
	}
	return traits
}

// isHeldBack reports whether only other agents' records have named the agent so far, while spawn_link holds its own.
func (a *agent) isHeldBack() bool { return a.sources == 0 && a.session.state == listening }

// isDescribed reports whether the agent's name and lineage are known, which every span of the agent bears.
func (a *agent) isDescribed() bool { return a.description().Name != "" && a.lineage.Scope != "" }

// launch is the process that did some work, and what the session's hooks passed at the time.
type launch struct {
	event.Origin
	hook event.Launch
}

package agentspan

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// work is what prompts, model calls and tool calls share: each belongs in a turn.
//
// Invariants:
//   - agent and launch are never nil.
//   - turn is nil until the work is placed in one of its agent's turns. Work is placed once.
type work struct {
	tracking
	agent *agent
	// named is the turn that a record of the work names, if any does.
	named event.TurnID
	turn  *turn
	event.Interval
	event.Logged
	launch *launch
	// arrived is when the work's first record came, on the caller's clock.
	arrived time.Time
}

func (as *Assembler) newWork(a *agent, during event.Interval) work {
	return work{agent: a, Interval: during, launch: a.launch, arrived: as.now}
}

// prompt is input to an agent. It has no span of its own, and is dropped once its turn has taken it.
type prompt struct {
	work
	model string
	text  string
}

// chatBasis is the record that a chat comes from.
type chatBasis string

const (
	byLog  chatBasis = "log"
	bySpan chatBasis = "span"
	// bySum is a turn's whole usage. What it has above the turn's other chats stands for calls whose records are lost or never were.
	bySum chatBasis = "sum"
)

// chat is one model call, as one record shows it. A call's log and its span are two chats, of which at most one counts.
type chat struct {
	work
	id    lineage.SpanID
	basis chatBasis
	// span is Codex's span of the call. Only a chat by span has one.
	span   lineage.Span
	model  event.Model
	tokens event.Tokens
}

// lastAttempt returns the last request, or failure, within the call's time.
func (c *chat) lastAttempt() attempt {
	return c.agent.timeline.lastAttempt(c.Interval, func(attempt) bool { return true })
}

type callState string

const (
	// provisional calls are known only from a hook or from their own span. A result may yet replace them.
	provisional callState = "provisional"
	confirmed   callState = "confirmed"
	emittedCall callState = "emitted"
)

// call is one tool call, as all its records show it.
//
// Invariants:
//   - A provisional call is neither placed nor emitted. It is first confirmed, or else dropped.
//   - callFacts is nil exactly when the state is emittedCall. The call is then among its agent's delegations.
//   - Assembler.index follows every change to resultSpan, toolSpan, spawn or returned.
type call struct {
	work
	id    lineage.SpanID
	state callState
	tool  event.Tool
	// resultSpan is Codex's span that bears the result.
	resultSpan lineage.Span
	// toolSpan is Codex's span of the call itself, above resultSpan.
	toolSpan lineage.Span
	spawn    stamp.Spawn
	// returned is the child's ID or path, as a spawn's result gives it.
	returned string

	*callFacts
}

// callFacts is what a call needs only until it is emitted.
type callFacts struct {
	// sources are the kinds of record that have shown the call's result.
	sources event.Source
	// queued is the start of toolSpan. It is 0 until that span comes, and unknownTime if the span has no start.
	queued event.Time
	// codexParent is the parent of toolSpan.
	codexParent lineage.SpanID
	aborted     bool
	cause       event.Cause
	timedOut    bool
	// child is what a spawn says of the agent that it made.
	child   event.Traits
	content event.Content
}

// unknownTime stands for the time of a record that has none, in a field where 0 means that no record has come.
const unknownTime event.Time = 1

// spawnKey finds a spawn by what it made: the child's ID, or its path.
type spawnKey struct {
	caller lineage.AgentID
	child  string
}

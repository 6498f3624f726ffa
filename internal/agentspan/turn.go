package agentspan

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// destination is the trace that a turn and its work go to.
type destination struct {
	trace lineage.TraceID
	// session is empty if a launcher owns the trace.
	session lineage.AgentID
	// dropped spans are not exported.
	dropped bool
}

type turnState string

const (
	// mentioned turns are named only by a message or a hook, and may never have run.
	mentioned turnState = "mentioned"
	running   turnState = "running"
	// emitted turns keep only what places the work that comes late.
	emitted turnState = "emitted"
)

// turn is one turn of an agent. Work that fits none of the turns that Codex names gets a turn with no name.
//
// A turn moves one way: mentioned, running, routed (running, with a destination), emitted.
//
// Invariants:
//   - A turn is both in Assembler.turns and in its agent's turns.
//   - turnFacts is nil exactly when the state is emitted.
//   - An emitted turn has a destination, and an agent other than Assembler.unowned.
//   - destination, spanID and traceState never change once the turn is routed. No span names the turn before that.
type turn struct {
	tracking
	// id is the turn's key. The turn is exported under spanID.
	id    lineage.SpanID
	name  event.TurnID
	agent *agent
	kind  event.TurnKind
	state turnState
	// Interval covers what is known of the turn.
	event.Interval
	// trace is the one that Codex's own spans of the turn are in.
	trace  lineage.TraceID
	models []string
	// launch is nil until some work or the turn's span shows it.
	launch *launch

	// opened means that the log of the turn's prompt or task has come.
	opened bool

	// destination is nil until the turn is routed.
	destination *destination
	// hangsFrom is the turn that this one was routed with, or was emitted under. It is nil at the top of a trace.
	hangsFrom  *turn
	spanID     lineage.SpanID
	traceState event.TraceState

	// parent and outcome are set when the turn is emitted.
	parent  lineage.SpanID
	outcome event.Outcome

	// sum is Codex's own figure for the turn's usage, or nil.
	sum *event.Tokens
	// spent is the usage of the model calls that were emitted.
	spent event.Tokens
	// summed means that the rest of the sum was emitted, in place of the calls that no record showed.
	summed bool
	// spanned is the usage on the turn's spans, whether the spans were counted or their logs were.
	spanned event.Tokens

	*turnFacts
}

// extend grows the turn to include an interval, and keeps its agent's turns in order.
func (t *turn) extend(during event.Interval) {
	oldStart := t.Start
	t.Cover(during)
	if t.Start != oldStart {
		t.agent.turns = without(t.agent.turns, t)
		t.agent.insertTurn(t)
	}
}

// hasSpans reports whether any of Codex's spans of the turn has come.
func (t *turn) hasSpans() bool { return t.trace != lineage.TraceID{} }

func (t *turn) isRouted() bool { return t.destination != nil }

// turnFacts is what a turn needs only until it is emitted.
type turnFacts struct {
	// arrived is when the turn's first record came, on the caller's clock.
	arrived time.Time
	content event.Content
	claim   claim

	// codexParent, sentIn and request each lead to what may have started the turn.

	// codexParent is the parent of Codex's span of the turn.
	codexParent lineage.SpanID
	// sentIn is the span in which another agent sent the turn's task.
	sentIn lineage.Span
	// request is the earliest that names the turn.
	request *event.Request
	// initial marks a child's first turn, which its spawn started.
	initial bool

	// loop is the span above the turn's model calls, by which signs name the turn.
	loop     lineage.Span
	progress progress
}

// claim is how firmly a turn is its agent's.
type claim string

const (
	// byHook yields to any other record, since a review's hooks name the wrong agent.
	byHook   claim = "hook"
	byRecord claim = "record"
	// contested means that another agent has a turn with the same ID.
	contested claim = "contested"
)

func (t *turn) claimedBy(c claim) bool { return t.turnFacts != nil && t.claim == c }

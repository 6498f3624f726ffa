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

// session is the agents that are examined together, and whose silence is
// measured together. An agent whose session is unknown has one of its own.
type session struct {
	id      lineage.AgentID
	agents  []*agent
	sources event.Source
	state   sessionState
	// spans is worked out anew at each examination.
	spans spanRole

	heard, examined, due time.Time
	// position is the session's place in the schedule, from 1. It is 0 outside it.
	position int
}

type sessionState uint8

const (
	listening sessionState = iota
	// timedOut sessions wait for nothing more, except for a person.
	timedOut
	// closed sessions wait for nothing at all.
	closed
)

func (s *session) hasOpenWork() bool { return slices.ContainsFunc(s.agents, (*agent).hasOpenWork) }

type agent struct {
	entry
	session *session
	lineage stamp.Emitter
	traits  event.Traits
	sources event.Source
	// launch is that of its latest log, or else of its latest span or hook.
	launch *launch
	// hookLaunch is kept on the session's root.
	hookLaunch   event.Launch
	sharedServer bool
	// unsampled means that some of its logs were, since the session last timed out.
	unsampled         bool
	startedUnder      lineage.Span
	serves            lineage.AgentID
	active            event.Interval
	firstHeard, heard time.Time

	timeline timeline
	usage    ledger
	// spannedUsage covers the ends of the model calls whose usage its spans have shown.
	spannedUsage event.Interval

	// turns are in order of their start.
	turns []*turn
	// The work that has not been emitted.
	prompts []*prompt
	chats   []*chat
	calls   []*call
	// delegations have been emitted, and are kept for the turns that they start.
	delegations []*call
}

func (a *agent) id() lineage.AgentID { return a.lineage.Agent }

func (a *agent) sessionID() lineage.AgentID { return cmp.Or(a.lineage.Session, a.id()) }

func (a *agent) hasOpenWork() bool {
	return len(a.prompts)+len(a.chats)+len(a.calls) > 0 || slices.ContainsFunc(a.turns, func(t *turn) bool { return t.state == running })
}

// turnsAfter returns the turns that started after a time.
func (a *agent) turnsAfter(at event.Time) []*turn {
	return a.turns[sort.Search(len(a.turns), func(i int) bool { return a.turns[i].Start > at }):]
}

// turnsUntil returns the others.
func (a *agent) turnsUntil(at event.Time) []*turn {
	return a.turns[:len(a.turns)-len(a.turnsAfter(at))]
}

func (a *agent) insertTurn(t *turn) {
	a.turns = slices.Insert(a.turns, len(a.turnsUntil(t.Start)), t)
}

// description corrects the traits by the lineage: what was spawned is no side thread.
func (a *agent) description() event.Traits {
	traits := a.traits
	if a.lineage.Scope == lineage.ScopeRoot {
		traits.Name = cmp.Or(traits.Name, event.RootName)
	}
	if a.lineage.Parent != "" || (a.lineage.Scope == lineage.ScopeRoot && traits.Side != event.Title) {
		traits.Side = ""
	}
	return traits
}

// isHeldBack reports whether only others have named the agent so far, while spawn_link holds its own records.
func (a *agent) isHeldBack() bool { return a.sources == 0 && a.session.state == listening }

// described reports whether an agent's spans have all that they will say of it.
func (a *agent) described() bool { return a.description().Name != "" && a.lineage.Scope != "" }

// launch is the process that did some work, and what the session's hooks passed at the time.
type launch struct {
	event.Origin
	hook event.Launch
}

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

// turn is one turn of an agent. Work that fits none of the turns that Codex
// names gets a turn with no name.
type turn struct {
	entry
	id    lineage.SpanID
	name  event.TurnID
	agent *agent
	kind  event.TurnKind
	state turnState
	// Interval spans what is known of the turn, and trace is Codex's.
	event.Interval
	trace  lineage.TraceID
	models []string
	launch *launch

	// opened means that the log of its prompt or its task has come.
	opened bool

	// to is nil until the turn is routed. from is the turn that it was routed with or hangs from.
	to   *destination
	from *turn
	// spanID is set, and traceState is final, once it is routed. No span names the turn before that.
	spanID     lineage.SpanID
	traceState event.TraceState

	// These are set when it is emitted.
	parent  lineage.SpanID
	outcome event.Outcome

	// sum is Codex's own figure, and spent that of the model calls that were emitted.
	// With summed, the sum has made up for any others.
	sum    *event.Tokens
	spent  event.Tokens
	summed bool
	// spanned is the usage of its spans, whether they were counted or their logs were.
	spanned event.Tokens

	// turnFacts is nil once the turn has been emitted.
	*turnFacts
}

// extend grows the turn to include an interval.
func (t *turn) extend(during event.Interval) {
	start := t.Start
	if t.Cover(during); t.Start != start {
		t.agent.turns = without(t.agent.turns, t)
		t.agent.insertTurn(t)
	}
}

// hasSpans reports whether any of Codex's spans of the turn has come.
func (t *turn) hasSpans() bool { return t.trace != lineage.TraceID{} }

type turnFacts struct {
	came    time.Time
	content event.Content
	claim   claim

	// What may have started the turn: the parent of its span, a call's message, and its first request.
	above   lineage.SpanID
	sentIn  lineage.Span
	request *event.Request
	initial bool

	// loop is the span above its model calls, by which signs name it.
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

// work is what prompts, model calls and tool calls share: each belongs in a turn.
type work struct {
	entry
	agent *agent
	// named is the turn that a record names, and turn is set once the work is placed.
	named event.TurnID
	turn  *turn
	event.Interval
	event.Logged
	launch *launch
	came   time.Time
}

type prompt struct {
	work
	model, text string
}

// chatBasis is the record that a chat comes from.
type chatBasis string

const (
	byLog  chatBasis = "log"
	bySpan chatBasis = "span"
	// bySum is a turn's whole usage. What it has beyond the other records is a call that they lost, or never had.
	bySum chatBasis = "sum"
)

// chat is one model call, as one record shows it.
type chat struct {
	work
	id     lineage.SpanID
	basis  chatBasis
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

type call struct {
	work
	id    lineage.SpanID
	state callState
	tool  event.Tool
	// resultSpan bears the result, and toolSpan is the call's own span above it.
	resultSpan, toolSpan lineage.Span
	spawn                stamp.Spawn
	// returned is the child's ID or path, as a spawn's result gives it.
	returned string

	// callFacts is nil once the call has been emitted.
	*callFacts
}

type callFacts struct {
	// sources are those of its result.
	sources event.Source
	// queued and above come with its own span: the start of that span, and its parent.
	queued   event.Time
	above    lineage.SpanID
	aborted  bool
	cause    event.Cause
	timedOut bool
	child    event.Traits
	content  event.Content
}

// spawnKey finds a spawn by what it made: the child's ID, or its path.
type spawnKey struct {
	caller lineage.AgentID
	child  string
}

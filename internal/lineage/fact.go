package lineage

import (
	"fmt"
	"slices"
	"strings"
)

// MaxIDBytes is the length past which an ID or a name proves nothing.
const MaxIDBytes = 256

// AgentID is a Codex thread ID. A session's ID is its root's AgentID.
type AgentID string

// CallID is a tool call's ID. It is not unique, even within one agent.
type CallID string

// Tenant separates evidence: facts of different tenants never meet.
type Tenant string

// TraceID is a W3C trace ID.
type TraceID [16]byte

// SpanID is a W3C span ID.
type SpanID [8]byte

// Span identifies a span. The zero Span is a missing identity.
type Span struct {
	Trace TraceID `json:"trace"`
	ID    SpanID  `json:"id"`
}

// NewSpan returns the zero Span unless both IDs are set.
func NewSpan(trace TraceID, id SpanID) Span {
	if trace == (TraceID{}) || id == (SpanID{}) {
		return Span{}
	}
	return Span{trace, id}
}

// IsZero reports a missing identity.
func (s Span) IsZero() bool { return s == Span{} }

// Evidence is a set of the ways in which an edge can be proven.
type Evidence uint8

// The kinds of evidence, strongest first. The values are stored.
const (
	Declared Evidence = 1 << iota
	SharedSpan
	ToolOutput
	SpanParent
	AgentPath
	Transcript

	// TelemetryEvidence is all that a collector can have.
	TelemetryEvidence = Declared | SharedSpan | ToolOutput | SpanParent | AgentPath
	AllEvidence       = TelemetryEvidence | Transcript
)

var evidenceNames = [...]string{"declared", "shared_span", "tool_output", "span_parent", "agent_path", "transcript"}

// Names lists the kinds in the set, strongest first.
func (e Evidence) Names() []string {
	var names []string
	for i, name := range evidenceNames {
		if e&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// String names the strongest kind in the set.
func (e Evidence) String() string {
	for i, name := range evidenceNames {
		if e&(1<<i) != 0 {
			return name
		}
	}
	return ""
}

// Parse returns the set of the named kinds, which must be among these.
func (e Evidence) Parse(names ...string) (Evidence, error) {
	var set Evidence
	for _, name := range names {
		i := slices.Index(evidenceNames[:], name)
		if i < 0 || e&(1<<i) == 0 {
			return 0, fmt.Errorf("unknown kind of evidence %q: use %s", name, strings.Join(e.Names(), ", "))
		}
		set |= 1 << i
	}
	return set, nil
}

// Kind tells what a Fact states, and which of its fields it uses.
type Kind uint8

// The kinds of fact. The values are stored: append, and never renumber.
const (
	// Seen: Agent emitted a record.
	Seen Kind = iota + 1
	// Member: Agent belongs to the session of the root Other, which may be itself.
	Member
	// Declares: Agent says that Call spawned it.
	Declares
	// Named: Agent has the task path Path.
	Named
	// Called: Span bears the result of Agent's spawn call Call.
	Called
	// ReturnedChild: Agent's spawn call Call, on Span if known, named the child
	// Other, in the way that Evidence gives (Declared or ToolOutput).
	ReturnedChild
	// ReturnedPath: Agent's spawn call Call, on Span if known, made the task path Path.
	ReturnedPath
	// Announced: Agent spawned Other, within Span if known.
	Announced
	// TurnUnder: a turn of Agent hangs from Span.
	TurnUnder
	// TurnHop: Span only passes a turn's input on, and hangs from Above.
	TurnHop
	// Unanswered: Span ran the tool call of the span Above, and bears no result.
	Unanswered
	// Aborted: Span is that of the interrupted spawn call Call, by Agent if known.
	Aborted
	// StartedUnder: the start of Agent's thread hangs from Span.
	StartedUnder
	// StartHop: Span only starts a thread, and hangs from Above.
	StartHop
	// Fork: Span is a request to fork a thread into a new root.
	Fork
	// Proven: Evidence proved that Agent's call Call, on Span if known, spawned
	// Other.
	Proven
	// Begun: Span will bear the result of Agent's call Call, which may be of any
	// tool. There are too many to store, so one is never news: only its proof is.
	Begun

	lastKind = Proven
)

// Fact is one statement that a record makes.
type Fact struct {
	Kind     Kind
	Evidence Evidence
	Agent    AgentID
	Other    AgentID
	Call     CallID
	Path     string
	Span     Span
	Above    SpanID
}

// complete reports whether the fact has every ID that its kind joins on.
func (f Fact) complete() bool {
	agent := f.Agent != ""
	other := f.Other != ""
	call := f.Call != ""
	span := f.Span.ID != SpanID{}
	switch f.Kind {
	case Seen:
		return agent
	case Member, Announced:
		return agent && other
	case Declares:
		return agent && call
	case Named:
		return agent && f.Path != ""
	case Called, Begun:
		return agent && call && span
	case ReturnedChild:
		namesChild := f.Evidence == Declared || f.Evidence == ToolOutput
		return agent && call && other && namesChild
	case ReturnedPath:
		return agent && call && f.Path != ""
	case TurnUnder, StartedUnder:
		return agent && span
	case TurnHop, Unanswered, StartHop:
		return span && f.Above != SpanID{}
	case Aborted:
		return span && call
	case Fork:
		return span
	case Proven:
		return agent && other && call
	}
	return false
}

// serves returns the kinds of evidence for which the fact is of use.
func (f Fact) serves() Evidence {
	switch f.Kind {
	case Declares:
		return Declared
	case Named, ReturnedPath:
		return AgentPath
	case Called:
		return SharedSpan | SpanParent
	case Announced:
		return AllEvidence &^ Declared
	case TurnUnder, TurnHop:
		return SpanParent
	case Unanswered, Aborted, Begun:
		return SharedSpan
	case ReturnedChild, Proven:
		return f.Evidence
	}
	return AllEvidence
}

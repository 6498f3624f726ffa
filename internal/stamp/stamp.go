// Package stamp writes lineage as attributes and reads it back. These names
// are the public interface between spawn_link and all that follows it.
package stamp

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// The attributes that describe the agent that emitted a record.
const (
	KeyAgent    = "codex.agent_id"
	KeySession  = "codex.session_id"
	KeyParent   = "codex.parent_agent_id"
	KeyCall     = "codex.spawn_tool_use_id"
	KeyDepth    = "codex.agent_depth"
	KeyScope    = "codex.correlation_scope"
	KeyEvidence = "codex.correlation_evidence"
	KeyReason   = "codex.unlinked_reason"
)

// The attributes that describe the child that a spawn's result created.
const (
	KeyStatus = "codex.spawn_status"
	KeyChild  = "codex.spawned_agent_id"
)

// TextKeys are all of these attributes but KeyDepth, which is a number.
var TextKeys = []string{KeyAgent, KeySession, KeyParent, KeyCall, KeyScope, KeyEvidence, KeyReason, KeyStatus, KeyChild}

// IsKey reports whether an attribute is one that spawn_link writes.
func IsKey(name string) bool { return name == KeyDepth || slices.Contains(TextKeys, name) }

const (
	keyLinkType = "codex.link_type"
	linkSpawn   = "spawn"
	// emitterKeys is how many attributes a linked child has.
	emitterKeys = 7
)

// Reason is why a record left with less than full lineage.
type Reason string

// The reasons.
const (
	TTL      Reason = "ttl"
	Conflict Reason = "conflict"
	Overflow Reason = "overflow"
	Shutdown Reason = "shutdown"
)

// Status is what became of a spawn call.
type Status string

// The statuses.
const (
	Linked   Status = "linked"
	Unlinked Status = "unlinked"
	Failed   Status = "failed"
)

// Emitter is the lineage of the agent that emitted a record.
type Emitter struct {
	lineage.Verdict
	Reason Reason `json:"reason,omitzero"`
}

// Unknown returns an agent with no lineage at all.
func Unknown(agent lineage.AgentID) Emitter {
	return Emitter{Verdict: lineage.Verdict{Agent: agent, Depth: lineage.UnknownDepth}}
}

// Spawn is the fate of a spawn call.
type Spawn struct {
	Status Status          `json:"status,omitzero"`
	Child  lineage.AgentID `json:"child,omitzero"`
	Reason Reason          `json:"reason,omitzero"`
}

// PutText sets an attribute unless the text is empty.
func PutText[T ~string](to pcommon.Map, key string, text T) {
	if text != "" {
		to.PutStr(key, string(text))
	}
}

// Write adds what is proven.
func (e Emitter) Write(to pcommon.Map) {
	to.EnsureCapacity(to.Len() + emitterKeys)
	PutText(to, KeyAgent, e.Agent)
	PutText(to, KeySession, e.Session)
	PutText(to, KeyParent, e.Parent)
	PutText(to, KeyCall, e.Call)
	if e.Depth != lineage.UnknownDepth {
		to.PutInt(KeyDepth, int64(e.Depth))
	}
	PutText(to, KeyScope, e.Scope)
	PutText(to, KeyEvidence, e.Evidence.String())
	PutText(to, KeyReason, e.Reason)
}

// Write adds the fate, if there is one.
func (s Spawn) Write(to pcommon.Map) {
	PutText(to, KeyStatus, s.Status)
	PutText(to, KeyChild, s.Child)
	PutText(to, KeyReason, s.Reason)
}

// Link adds a span link to a spawn.
func Link(from ptrace.Span, spawn lineage.Span) {
	link := from.Links().AppendEmpty()
	link.SetTraceID(pcommon.TraceID(spawn.Trace))
	link.SetSpanID(pcommon.SpanID(spawn.ID))
	link.Attributes().PutStr(keyLinkType, linkSpawn)
}

// ReadLink returns the span that Link has linked to, if any.
func ReadLink(from ptrace.Span) lineage.Span {
	for _, link := range from.Links().All() {
		if kind, ok := link.Attributes().Get(keyLinkType); ok && kind.Str() == linkSpawn {
			return lineage.NewSpan(lineage.TraceID(link.TraceID()), lineage.SpanID(link.SpanID()))
		}
	}
	return lineage.Span{}
}

// Strip removes an emitter's lineage.
func Strip(from pcommon.Map) {
	from.RemoveIf(func(key string, _ pcommon.Value) bool {
		switch key {
		case KeyAgent, KeySession, KeyParent, KeyCall, KeyDepth, KeyScope, KeyEvidence, KeyReason:
			return true
		}
		return false
	})
}

// Read returns the stamps on a record or a resource. The Emitter has no Agent
// if there is none.
func Read(from pcommon.Map) (Emitter, Spawn) {
	e := Unknown("")
	s := Spawn{}
	for key, v := range from.All() {
		text := v.Str()
		if len(text) > lineage.MaxIDBytes {
			continue
		}
		switch key {
		case KeyAgent:
			e.Agent = lineage.AgentID(text)
		case KeySession:
			e.Session = lineage.AgentID(text)
		case KeyParent:
			e.Parent = lineage.AgentID(text)
		case KeyCall:
			e.Call = lineage.CallID(text)
		case KeyDepth:
			if v.Type() == pcommon.ValueTypeInt && v.Int() >= 0 {
				e.Depth = int(v.Int())
			}
		case KeyScope:
			e.Scope = lineage.Scope(text)
		case KeyEvidence:
			e.Evidence, _ = lineage.TelemetryEvidence.Parse(text) // an unknown kind is no evidence
		case KeyReason:
			e.Reason = Reason(text)
		case KeyStatus:
			s.Status = Status(text)
		case KeyChild:
			s.Child = lineage.AgentID(text)
		}
	}
	// On an unlinked spawn's result the one reason is about the child.
	if s.Status == Unlinked {
		s.Reason = e.Reason
		e.Reason = ""
	}
	e.Conflict = e.Reason == Conflict
	return e, s
}

// AppendFacts appends what an earlier linker proved, for a later one that may
// never see the evidence.
func (e Emitter) AppendFacts(facts []lineage.Fact) []lineage.Fact {
	if e.Session != "" {
		facts = append(facts, lineage.Fact{Kind: lineage.Member, Agent: e.Agent, Other: e.Session})
	}
	switch e.Scope {
	case lineage.ScopeSpawn:
		facts = append(facts, lineage.Fact{Kind: lineage.Proven, Evidence: e.Evidence, Agent: e.Parent, Other: e.Agent, Call: e.Call})
	case lineage.ScopeParent:
		facts = append(facts, lineage.Fact{Kind: lineage.Announced, Agent: e.Parent, Other: e.Agent})
	}
	return facts
}

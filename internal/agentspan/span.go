package agentspan

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// Operation is a value of gen_ai.operation.name.
type Operation string

// The operations.
const (
	InvokeAgent Operation = "invoke_agent"
	Chat        Operation = "chat"
	ExecuteTool Operation = "execute_tool"
)

// Span is an agent span: a turn, a model call or a tool call.
type Span struct {
	Operation Operation
	lineage.Span
	Parent lineage.SpanID
	// Session is the trace's. It is empty in a launcher's trace, which is the launcher's to describe.
	Session lineage.AgentID
	event.Interval
	// Resource is an event.Origin's.
	Resource string
	// Unsampled spans count in metrics, and are not to be exported. One may have no trace.
	Unsampled bool

	Agent stamp.Emitter
	// Traits are the agent's. Side is also set on a model call that is not the agent's own work.
	Traits event.Traits
	// Turn is empty if no record gives the turn's ID. TurnSpan, which the spans of one turn share, never is.
	Turn     event.TurnID
	TurnSpan lineage.SpanID
	// TraceState is that of the request that the work is for.
	TraceState event.TraceState
	Cause      event.Cause
	Content    event.Content

	// Model is a model call's or a turn's, and Tokens its usage.
	Model  event.Model
	Tokens event.Tokens
	// Estimated marks usage that no log has shown, so that its tier is not known.
	Estimated bool
	// Background marks a call that is not the agent's own work.
	Background bool
	// Summed marks what a turn's sum has beyond its known calls. It stands for any number of calls.
	Summed bool

	// Outcome is a turn's. It is empty if the turn has no ID and nothing shows its end.
	Outcome event.Outcome
	// Reconciled marks a turn whose recorded calls make up Codex's own sum.
	Reconciled bool
	// Partial marks a turn that the collector did not see begin. Another may have its first part.
	Partial bool
	// Open marks a turn that may yet go on.
	Open bool
	// Sender started a turn that is not its agent's first. Link is the spawn of a turn that is not under it.
	Sender Sender
	Link   lineage.Span

	Tool     event.Tool
	Spawn    stamp.Spawn
	Approval Approval
	// Script is the call of the code-mode script that made this call.
	Script lineage.CallID
	// Queued is the first part of the call's time, in which it waited behind other calls.
	Queued time.Duration
	// TimedOut tells whether a wait returned nothing. It is nil if no log says.
	TimedOut *bool
}

// Call returns what the price of a model call depends on.
func (s *Span) Call() price.Call {
	call := s.Tokens.Call(s.Model, time.Time{})
	if call.Several = s.Summed; s.End != 0 {
		call.At = time.Unix(0, int64(s.End))
	}
	return call
}

// Unmetered reports whether the span is paid work for which Codex gave no usage. A call that failed is taken to be free.
func (s *Span) Unmetered() bool {
	return s.Cause.Type == "" && (s.Tool.IsBilled() || (s.Operation == Chat && !s.Tokens.Known()))
}

// Sender is a call that gave another agent a task.
type Sender struct {
	Agent lineage.AgentID
	Call  lineage.CallID
}

// Approval is a decision on a tool call. The zero Approval is none.
type Approval struct {
	Verdict event.Verdict
	By      event.Decider
	Wait    time.Duration
}

// IDs are digests of Codex's own, so a replay gives them again and a span can
// name a parent that has not been emitted. Stored tombstones rely on these formulas.

func digest(parts ...string) [sha256.Size]byte {
	return sha256.Sum256([]byte(strings.Join(parts, "\x00")))
}

func spanID(parts ...string) lineage.SpanID {
	sum := digest(parts...)
	return lineage.SpanID(sum[:])
}

func spanText(span lineage.Span) string { return string(span.Trace[:]) + string(span.ID[:]) }

func turnID(name event.TurnID) lineage.SpanID { return spanID("turn", string(name)) }

// turnSpanID is the ID under which a turn is exported. Collectors that each have a part of one turn know it from
// different records, and so from different times. Each part gets an ID of its own, and no ID has two outcomes.
func turnSpanID(turn lineage.SpanID, knownFrom event.Time) lineage.SpanID {
	return spanID("part", string(turn[:]), fmt.Sprint(knownFrom))
}

// rivalTurnID is for a second agent that has a turn with the same name.
func rivalTurnID(name event.TurnID, agent lineage.AgentID) lineage.SpanID {
	return spanID("turn", string(name), string(agent))
}

// ownTrace is the trace of a turn that can use none of Codex's.
func ownTrace(turn lineage.SpanID) lineage.TraceID {
	sum := digest("trace", string(turn[:]))
	return lineage.TraceID(sum[:])
}

// callID takes whatever tells the call from others with its Codex ID.
func callID(agent lineage.AgentID, call lineage.CallID, identity string) lineage.SpanID {
	return spanID("call", string(agent), string(call), identity)
}

func toolSpanID(span lineage.Span) lineage.SpanID { return spanID("stand-in", spanText(span)) }

func modelSpanID(span lineage.Span) lineage.SpanID { return spanID("chat", spanText(span)) }

func sumID(turn lineage.SpanID) lineage.SpanID { return spanID("sum", string(turn[:])) }

func missingUsageID(turnSpan lineage.SpanID) lineage.SpanID {
	return spanID("missing usage", string(turnSpan[:]))
}

func usageID(agent lineage.AgentID, at event.Time, t event.Tokens) lineage.SpanID {
	return spanID("logged", string(agent), fmt.Sprintf("%d {%d %d %d %d}", at, t.Input, t.Cached, t.Output, t.Reasoning))
}

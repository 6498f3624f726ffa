package agentspan

import (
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
	call.Several = s.Summed
	if s.End != 0 {
		call.At = time.Unix(0, int64(s.End))
	}
	return call
}

// Unmetered reports whether the span is paid work for which Codex gave no usage. A call that failed is taken to be free.
func (s *Span) Unmetered() bool {
	if s.Cause.Type != "" {
		return false
	}
	lacksUsage := s.Operation == Chat && !s.Tokens.Known()
	return lacksUsage || s.Tool.IsBilled()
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

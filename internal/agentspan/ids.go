package agentspan

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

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

// resultID is the ID of the call that a result shows. A result's log and its span give the same ID, and its hook another.
func resultID(e *event.ToolResult) lineage.SpanID {
	switch {
	case e.Source == event.FromHook:
		return callID(e.Agent, e.Tool.Call, fmt.Sprint("hook ", e.Turn, " ", e.Spawn.Child, " ", e.End))
	case e.Span.IsZero():
		return callID(e.Agent, e.Tool.Call, e.Serial)
	}
	return callID(e.Agent, e.Tool.Call, spanText(e.Span))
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

package view

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/breakdown"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// Why is the breakdown of a cost, with what was asked about.
type Why struct {
	*breakdown.Report
	// Total is the cost that the parts add up to, with the marks that `usage` gives it.
	Total agenttree.Cost
	// Unpriced names the models that lack a price, and Missing has a sentence for each reason why calls may be missing.
	Unpriced, Missing []string
	// Limit is the report's.
	Limit int

	// Since, Until, Project and Turn are zero where the user chose none.
	Since, Until time.Time
	Project      string
	Turn         *WhyTurn
	// Plans are set if the period is the plan's current window.
	Plans []rollout.Plan

	// Prompts and Commands are content, and only for text. Any may be missing.
	Prompts  map[TurnOf]string
	Commands map[CallOf]string
}

// WhyTurn is the one turn that a Why is about.
type WhyTurn struct {
	Agent  breakdown.AgentRef
	Number int
}

// TurnOf names an agent's turn.
type TurnOf struct {
	AgentID string
	Number  int
}

// CallOf names an agent's tool call. It has the start, in nanoseconds, because some providers repeat call IDs.
type CallOf struct {
	AgentID, CallID string
	Start           int64
}

// dearestTools returns as many as the other lists have.
func (w *Why) dearestTools() []breakdown.ToolTotal { return firstOf(w.Tools(), w.Limit) }

// firstOf takes all if the limit is 0.
func firstOf[T any](items []T, limit int) []T {
	if limit > 0 {
		return items[:min(len(items), limit)]
	}
	return items
}

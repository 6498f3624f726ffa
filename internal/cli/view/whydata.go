package view

import (
	"io"
	"maps"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/breakdown"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// The types of this file are public interface.

type whyDocument struct {
	markedCost
	ModelCalls   int                        `json:"model_calls"`
	SessionCount int                        `json:"session_count"`
	Since        *time.Time                 `json:"since"`
	Until        *time.Time                 `json:"until"`
	Parts        map[breakdown.Part]float64 `json:"parts"`
	// Remedies has those of the large parts, and that of waiting if it is large.
	Remedies    map[string]string `json:"remedies"`
	Polling     whyAmount         `json:"polling"`
	Waiting     whyAmount         `json:"waiting"`
	LargeMisses []whyMisses       `json:"large_cache_misses"`
	Compactions int               `json:"compactions"`
	Sessions    []whySession      `json:"sessions"`
	Tools       []whyTool         `json:"tools"`
	Turns       []whyTurn         `json:"turns"`
	Outputs     []whyOutput       `json:"outputs"`
}

// markedCost has the fields that a cost has in `usage`.
type markedCost struct {
	CostUSD       *float64 `json:"cost_usd"`
	CostEstimated bool     `json:"cost_estimated"`
	UnpricedCalls int      `json:"unpriced_calls"`
	Partial       bool     `json:"partial"`
}

func newMarkedCost(cost agenttree.Cost) markedCost {
	spend := newSpend(event.Tokens{}, cost)
	return markedCost{spend.CostUSD, spend.CostEstimated, spend.UnpricedCalls, cost.Partial}
}

type whyAmount struct {
	Calls   int     `json:"calls"`
	CostUSD float64 `json:"cost_usd"`
}

func newWhyAmount(amount breakdown.Amount) whyAmount {
	return whyAmount{amount.Calls, *roundUSD(&amount.USD)}
}

type whyMisses struct {
	After breakdown.Occasion `json:"after"`
	whyAmount
}

type whyTool struct {
	Tool   string `json:"tool"`
	Tokens int64  `json:"tokens"`
	whyAmount
}

type whySession struct {
	SessionID string     `json:"session_id"`
	Project   *string    `json:"project"`
	Started   *time.Time `json:"started"`
	markedCost
}

type whyAgent struct {
	SessionID string  `json:"session_id"`
	AgentID   string  `json:"agent_id"`
	Name      *string `json:"name"`
}

func newWhyAgent(agent breakdown.AgentRef) whyAgent {
	return whyAgent{agent.Session, agent.ID, orNull(agent.Name)}
}

type whyTurn struct {
	whyAgent
	Turn    int        `json:"turn"`
	TurnID  *string    `json:"turn_id"`
	Started *time.Time `json:"started"`
	markedCost
	OwnCostUSD *float64      `json:"own_cost_usd"`
	Subagents  []whySubagent `json:"subagents"`
}

type whySubagent struct {
	whyAgent
	markedCost
}

type whyOutput struct {
	whyAgent
	Turn      *int    `json:"turn"`
	ToolUseID string  `json:"tool_use_id"`
	Tool      string  `json:"tool"`
	Tokens    int64   `json:"tokens"`
	Reads     int     `json:"reads"`
	CostUSD   float64 `json:"cost_usd"`
	Split     bool    `json:"split"`
}

// WhyJSON writes the parts of a cost and the dearest things in it. It has no content.
func WhyJSON(w io.Writer, why *Why) error {
	document := whyDocument{
		markedCost:   newMarkedCost(why.Total),
		ModelCalls:   why.Total.Calls(),
		SessionCount: why.SessionCount,
		Since:        orNull(why.Since.UTC()),
		Until:        orNull(why.Until.UTC()),
		Parts:        map[breakdown.Part]float64{},
		Remedies:     map[string]string{"waiting": why.WaitingRemedy()},
		Polling:      newWhyAmount(why.Polling),
		Waiting:      newWhyAmount(why.Waiting),
		Compactions:  why.Compactions,
		LargeMisses:  mapAll(why.LargeMisses(), newWhyMisses),
		Sessions:     mapAll(why.Sessions(), newWhySession),
		Tools:        mapAll(why.dearestTools(), newWhyTool),
		Turns:        mapAll(why.Turns(), newWhyTurn),
		Outputs:      mapAll(why.Outputs(), newWhyOutput),
	}
	for part := range breakdown.Parts() {
		document.Parts[part] = *roundUSD(&why.Parts[part])
		document.Remedies[part.String()] = why.Parts.Remedy(part)
	}
	maps.DeleteFunc(document.Remedies, func(_, remedy string) bool { return remedy == "" })
	return writeJSON(w, document)
}

// mapAll never returns nil, which would be null in JSON.
func mapAll[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func newWhyMisses(misses breakdown.MissTotal) whyMisses {
	return whyMisses{misses.After, newWhyAmount(misses.Amount)}
}

func newWhyTool(tool breakdown.ToolTotal) whyTool {
	return whyTool{tool.Name, tool.Tokens, newWhyAmount(tool.Amount)}
}

func newWhySession(session breakdown.SessionCost) whySession {
	return whySession{session.Key, orNull(session.Project), orNull(session.Start.UTC()), newMarkedCost(session.Cost)}
}

func newWhyTurn(turn breakdown.TurnCost) whyTurn {
	return whyTurn{
		whyAgent:   newWhyAgent(turn.Agent),
		Turn:       turn.Turn.Number,
		TurnID:     orNull(turn.Turn.ID),
		Started:    orNull(turn.Start.UTC()),
		markedCost: newMarkedCost(turn.Cost),
		OwnCostUSD: newMarkedCost(turn.Own).CostUSD,
		Subagents: mapAll(turn.Subagents, func(subagent breakdown.AgentCost) whySubagent {
			return whySubagent{newWhyAgent(subagent.Agent), newMarkedCost(subagent.Cost)}
		}),
	}
}

func newWhyOutput(output breakdown.OutputCost) whyOutput {
	return whyOutput{
		whyAgent:  newWhyAgent(output.Agent),
		Turn:      orNull(output.Turn.Number),
		ToolUseID: output.CallID,
		Tool:      output.Tool,
		Tokens:    output.Tokens,
		Reads:     output.Reads,
		CostUSD:   *roundUSD(&output.USD),
		Split:     output.Split,
	}
}

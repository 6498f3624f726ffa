package agenttree

import (
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file says why an agent has no exact edge. It gives no agent a parent or a session.

func gapOf(verdict lineage.Verdict, side event.Side) Gap {
	switch {
	case verdict.Conflict:
		return GapConflict
	case verdict.Scope == lineage.ScopeRoot || verdict.Scope == lineage.ScopeSpawn:
		return ""
	case verdict.Scope == lineage.ScopeParent:
		return GapCallUnproven
	case side != "":
		return GapInternal
	case verdict.Scope == lineage.ScopeSession:
		return GapNoEvidence
	}
	return GapUnknownOrigin
}

// explainOrigin replaces GapUnknownOrigin where telemetry shows that no spawn call made the agent. The steps must be in order.
func (x *extras) explainOrigin(a *Agent) {
	isUnexplained := a.Gap == GapUnknownOrigin && a.Name == ""
	if !isUnexplained || len(a.Steps) == 0 {
		return
	}
	extra := x.of(lineage.AgentID(a.ID))
	firstTurn := event.TurnID(a.Steps[0].TurnID)
	switch {
	case extra.hasThreadStart && x.clientTurns[firstTurn]:
		a.Gap = GapClient
	case !extra.hasThreadStart && !extra.hasPrompt && !hasTurnOrCallID(a.Steps):
		a.markOneOff()
	}
}

func hasTurnOrCallID(steps []Step) bool {
	for i := range steps {
		if steps[i].TurnID != "" || steps[i].CallID != "" {
			return true
		}
	}
	return false
}

// markOneOff records that the agent is only some requests to a model. With no thread there is no turn to end, and so no outcome.
func (a *Agent) markOneOff() {
	a.OneOff = true
	a.Gap = GapInternal
	a.Side = event.Background
	a.Outcome = ""
	a.Cause = event.Cause{}
	for i := range a.Steps {
		a.Steps[i].Open = false
		a.Steps[i].Outcome = ""
	}
}

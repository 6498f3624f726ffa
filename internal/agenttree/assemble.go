package agenttree

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// draft is an agent whose parts are still being gathered.
type draft struct {
	*Agent
	during event.Interval
}

func assemble(verdicts map[lineage.AgentID]lineage.Verdict, profiles []agentspan.Profile, spans []agentspan.Span, asides *asides) *Tree {
	drafts := make(map[lineage.AgentID]*draft, len(profiles))
	for _, profile := range profiles {
		v := verdicts[profile.ID]
		drafts[profile.ID] = &draft{during: profile.Active, Agent: &Agent{
			ID: string(profile.ID), SessionID: string(v.Session), ParentID: string(v.Parent), SpawnCallID: string(v.Call),
			Scope: string(v.Scope), Evidence: v.Evidence.String(), Gap: gap(v, profile.Side), Depth: v.Depth,
			Name: profile.Name, Role: profile.Role, Model: profile.Model, Side: profile.Side, ServesID: string(profile.Serves),
			Asking: toTime(profile.Asked),
		}}
	}
	for i := range spans {
		d := drafts[spans[i].Agent.Agent]
		d.during.Cover(spans[i].Interval)
		d.Steps = append(d.Steps, toStep(&spans[i], d.Side))
	}
	for usage := range asides.warmups {
		if d := drafts[usage.Agent]; d != nil {
			d.Warmup = d.Warmup.Plus(usage.Tokens)
		}
	}
	// In a fixed order, as a sum of floats depends on it.
	for _, key := range slices.SortedFunc(maps.Keys(asides.turnCosts), func(a, b turnOfAgent) int { return cmp.Compare(a.turn, b.turn) }) {
		if d := drafts[key.agent]; d != nil {
			d.ReportedUSD = cmp.Or(d.ReportedUSD, new(float64))
			*d.ReportedUSD += asides.turnCosts[key]
		}
	}
	agents := make([]*Agent, 0, len(drafts))
	for _, d := range drafts {
		d.finish(asides)
		agents = append(agents, d.Agent)
	}
	tree := Arrange(agents)
	tree.Derive(price.Table{}, time.Time{})
	return tree
}

var stepKinds = map[event.ToolKind]StepKind{event.SpawnTool: StepSpawn, event.WaitTool: StepWait}

func toStep(span *agentspan.Span, agentSide event.Side) Step {
	step := Step{
		Name: span.Model.Name, TurnID: string(span.Turn), Start: toTime(span.Start), End: toTime(span.End),
		Cause:  span.Cause,
		Tokens: span.Tokens, UsageKnown: span.Tokens.Known(), Unmetered: span.Unmetered(),
	}
	switch span.Operation {
	case agentspan.InvokeAgent:
		step.Kind, step.Outcome, step.Open = StepTurn, string(span.Outcome), span.Open
		step.Sender = Sender{string(span.Sender.Agent), string(span.Sender.Call)}
	case agentspan.Chat:
		step.Kind, step.Provider, step.Tier, step.Effort = StepModel, span.Traits.Provider, span.Model.Tier, span.Model.Effort
		step.Background = span.Traits.Side != agentSide
	case agentspan.ExecuteTool:
		step.Kind, step.Name, step.CallID = cmp.Or(stepKinds[span.Tool.Kind], StepTool), span.Tool.Name, string(span.Tool.Call)
		step.SpawnStatus, step.ChildID = string(span.Spawn.Status), string(span.Spawn.Child)
		step.ScriptCallID, step.Queued, step.TimedOut = string(span.Script), span.Queued, span.TimedOut != nil && *span.TimedOut
		step.Approval = Approval{span.Approval.Verdict, span.Approval.By, span.Approval.Wait}
	}
	return step
}

func (d *draft) finish(asides *asides) {
	d.Start, d.End = toTime(d.during.Start), toTime(d.during.End)
	d.LastHeard, d.Project = d.End, asides.projects[turnOfAgent{agent: lineage.AgentID(d.ID)}]
	// With no times, as in bare hook payloads, turn IDs give the order of turns, and the order of arrival that of calls.
	slices.SortStableFunc(d.Steps, func(a, b Step) int {
		if a.Start.IsZero() && b.Start.IsZero() {
			return cmp.Or(cmp.Compare(a.TurnID, b.TurnID), cmp.Compare(rank(a), rank(b)),
				cmp.Compare(asides.arrivals[Sender{d.ID, a.CallID}], asides.arrivals[Sender{d.ID, b.CallID}]))
		}
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(rank(a), rank(b)), b.End.Compare(a.End),
			cmp.Compare(a.CallID, b.CallID), cmp.Compare(a.ChildID, b.ChildID), cmp.Compare(a.TurnID, b.TurnID))
	})
	for _, step := range d.Steps {
		if over := step.Kind == StepModel || (step.Kind == StepTurn && !step.Open); over && !step.End.Before(d.Asking) {
			d.Asking = time.Time{}
		}
		if step.Kind != StepTurn {
			continue
		}
		d.Model, d.Project = cmp.Or(d.Model, step.Name), cmp.Or(d.Project, asides.projects[turnOfAgent{turn: event.TurnID(step.TurnID)}])
		// A turn with no ID and no outcome says nothing about one that has both.
		if step.Outcome != "" || d.Outcome != string(event.Completed) {
			d.Outcome, d.Cause = step.Outcome, step.Cause
		}
	}
}

// rank puts a turn before its work.
func rank(step Step) int {
	if step.Kind == StepTurn {
		return 0
	}
	return 1
}

func gap(v lineage.Verdict, side event.Side) Gap {
	switch {
	case v.Conflict:
		return GapConflict
	case v.Scope == lineage.ScopeRoot || v.Scope == lineage.ScopeSpawn:
		return ""
	case v.Scope == lineage.ScopeParent:
		return GapCallUnproven
	case side != "":
		return GapInternal
	case v.Scope == lineage.ScopeSession:
		return GapNoEvidence
	}
	return GapUnknownOrigin
}

func toTime(t event.Time) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return pcommon.Timestamp(t).AsTime()
}

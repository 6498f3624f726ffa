package agenttree

import (
	"cmp"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/story"
)

// draft is an agent whose parts are still being gathered.
type draft struct {
	*Agent
	profile  story.Profile
	during   story.Interval
	lastTurn *story.Span
	// looseFailure is the cause of a failure that no turn shows.
	looseFailure story.Cause
}

var stepKinds = map[story.ToolKind]StepKind{"": StepTool, story.SpawnTool: StepSpawn, story.WaitTool: StepWait}

func assemble(verdicts map[lineage.AgentID]lineage.Verdict, profiles []story.Profile, spans []story.Span) *Tree {
	drafts := make(map[lineage.AgentID]*draft, len(profiles))
	for _, profile := range profiles {
		v := verdicts[profile.ID]
		drafts[profile.ID] = &draft{profile: profile, during: profile.Active, Agent: &Agent{
			ID: string(profile.ID), SessionID: string(v.Session), ParentID: string(v.Parent), SpawnCallID: string(v.Call),
			Scope: string(v.Scope), Evidence: v.Evidence.String(), Depth: v.Depth,
			Name: profile.Name, Role: profile.Role, Model: profile.Model, Warmup: toTokens(profile.Warmup),
		}}
	}
	for i := range spans {
		drafts[spans[i].Agent.Agent].add(&spans[i])
	}
	agents := make([]*Agent, 0, len(drafts))
	for id, d := range drafts {
		d.finish(verdicts[id])
		agents = append(agents, d.Agent)
	}
	tree := Arrange(agents)
	tree.Derive(price.Table{}, time.Time{})
	return tree
}

func (d *draft) add(span *story.Span) {
	d.during.Cover(span.Interval)
	d.Name, d.Role = cmp.Or(d.Name, span.Name), cmp.Or(d.Role, span.Role)
	step := Step{
		TurnID: string(span.Turn), Start: toTime(span.Start), End: toTime(span.End),
		Outcome: string(span.Outcome), Cause: toCause(span.Cause),
	}
	if span.Tokens != nil {
		step.Tokens, step.UsageKnown = toTokens(*span.Tokens), true
	}
	switch span.Operation {
	case story.InvokeAgent:
		if span.Turn == "" {
			d.looseFailure = cmp.Or(span.Cause, d.looseFailure)
			return
		}
		step.Kind, step.Name, d.Model = StepTurn, span.Model, cmp.Or(d.Model, span.Model)
		if d.lastTurn == nil || cmp.Or(cmp.Compare(span.Start, d.lastTurn.Start), cmp.Compare(span.Turn, d.lastTurn.Turn)) > 0 {
			d.lastTurn = span
		}
	case story.Chat:
		step.Kind, step.Name, step.Provider = StepModel, span.Model, span.Provider
	case story.ExecuteTool:
		step.Kind = stepKinds[span.Tool.Kind]
		step.Name, step.CallID = span.Tool.Name, string(span.Tool.Call)
		step.SpawnStatus, step.ChildID = string(span.Spawn.Status), string(span.Spawn.Child)
	}
	d.Steps = append(d.Steps, step)
}

func (d *draft) finish(v lineage.Verdict) {
	d.Start, d.End = toTime(d.during.Start), toTime(d.during.End)
	d.LastHeard = d.End
	switch {
	case d.profile.Title:
		d.Side = SideTitle
	case d.Role == story.RoleReview || d.Role == story.RoleGuardian:
		d.Side = SideKind(d.Role)
	}
	slices.SortFunc(d.Steps, func(a, b Step) int {
		return cmp.Or(a.Start.Compare(b.Start), b.End.Compare(a.End), cmp.Compare(a.CallID, b.CallID), cmp.Compare(a.ChildID, b.ChildID), cmp.Compare(a.TurnID, b.TurnID))
	})
	d.Gap = d.gap(v)
	switch {
	case d.looseFailure.Type != "":
		d.Outcome, d.Cause = string(story.Failed), toCause(d.looseFailure)
	case d.lastTurn != nil:
		d.Outcome, d.Cause = string(d.lastTurn.Outcome), toCause(d.lastTurn.Cause)
	case d.profile.Answered:
		d.Outcome = string(story.Completed)
	}
}

func (d *draft) gap(v lineage.Verdict) Gap {
	switch {
	case v.Conflict:
		return GapConflict
	case v.Scope == lineage.ScopeRoot || v.Scope == lineage.ScopeSpawn:
		return ""
	case v.Scope == lineage.ScopeParent:
		return GapCallUnproven
	case v.Scope == lineage.ScopeSession:
		return GapNoEvidence
	case d.Side != "":
		return GapInternal
	}
	return GapUnknownOrigin
}

func toTokens(t story.Tokens) Tokens {
	return Tokens{Input: t.Input, Cached: t.Cached, Output: t.Output, Reasoning: t.Reasoning}
}

func toCause(c story.Cause) Cause {
	return Cause{Type: string(c.Type), HTTPStatus: c.HTTPStatus, ExitCode: c.ExitCode, Refusal: string(c.Refusal)}
}

func toTime(t story.Time) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return pcommon.Timestamp(t).AsTime()
}

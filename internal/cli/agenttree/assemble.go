package agenttree

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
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
			Name: profile.Name, Role: profile.Role, Model: profile.Model, Warmup: Tokens(profile.Warmup),
		}}
	}
	for i := range spans {
		drafts[spans[i].Agent.Agent].add(&spans[i])
	}
	for id, d := range drafts {
		d.finish(verdicts[id])
	}
	return arrange(drafts)
}

func (d *draft) add(span *story.Span) {
	d.during.Cover(span.Interval)
	d.Name, d.Role = cmp.Or(d.Name, span.Name), cmp.Or(d.Role, span.Role)
	step := Step{
		TurnID: string(span.Turn), Start: toTime(span.Start), End: toTime(span.End),
		Outcome: string(span.Outcome), Cause: toCause(span.Cause),
	}
	if span.Tokens != nil {
		step.Tokens = Tokens(*span.Tokens)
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
		step.Kind, step.Name = StepModel, span.Model
		d.Own = d.Own.plus(step.Tokens)
	case story.ExecuteTool:
		step.Kind = stepKinds[span.Tool.Kind]
		step.Name, step.CallID = span.Tool.Name, string(span.Tool.Call)
		step.SpawnStatus, step.ChildID = string(span.Spawn.Status), string(span.Spawn.Child)
	}
	d.Steps = append(d.Steps, step)
}

func (d *draft) finish(v lineage.Verdict) {
	d.Start, d.End = toTime(d.during.Start), toTime(d.during.End)
	if d.profile.Logged != (story.Tokens{}) {
		d.Own = Tokens(d.profile.Logged)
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
	case d.Role == story.RoleReview || d.Role == story.RoleGuardian:
		return GapInternal
	}
	return GapUnknownOrigin
}

// arrange puts each agent under its parent, or at the top of its session.
func arrange(drafts map[lineage.AgentID]*draft) *Tree {
	tree := &Tree{}
	sessions := map[string]*Session{}
	for _, d := range slices.SortedFunc(maps.Values(drafts), func(a, b *draft) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ID, b.ID))
	}) {
		if parent := drafts[lineage.AgentID(d.ParentID)]; parent != nil {
			parent.Children = append(parent.Children, d.Agent)
			continue
		}
		session := sessions[d.SessionID]
		if session == nil || d.SessionID == "" {
			session = &Session{ID: d.SessionID}
			sessions[d.SessionID] = session
			tree.Sessions = append(tree.Sessions, session)
		}
		if d.ID == d.SessionID {
			session.Tops, session.Title = slices.Insert(session.Tops, 0, d.Agent), d.profile.Title
		} else {
			session.Tops = append(session.Tops, d.Agent)
		}
	}
	for _, session := range tree.Sessions {
		var during story.Interval
		for _, top := range session.Tops {
			addUp(top, drafts, &during)
		}
		session.Start, session.End = toTime(during.Start), toTime(during.End)
	}
	slices.SortStableFunc(tree.Sessions, func(a, b *Session) int { return b.Start.Compare(a.Start) })
	return tree
}

func addUp(a *Agent, drafts map[lineage.AgentID]*draft, during *story.Interval) {
	during.Cover(drafts[lineage.AgentID(a.ID)].during)
	a.Total = a.Own
	for _, child := range a.Children {
		addUp(child, drafts, during)
		a.Total = a.Total.plus(child.Total)
	}
}

func (t Tokens) plus(u Tokens) Tokens { return Tokens(story.Tokens(t).Plus(story.Tokens(u))) }

func toCause(c story.Cause) Cause { return Cause{string(c.Type), c.HTTPStatus, c.ExitCode} }

func toTime(t story.Time) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return pcommon.Timestamp(t).AsTime()
}

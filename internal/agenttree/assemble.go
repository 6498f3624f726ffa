package agenttree

import (
	"cmp"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// draft is the steps of an agent that the assembler has emitted.
type draft struct {
	during event.Interval
	steps  []Step
	// earlier is what the steps that were folded away add up to.
	earlier Tally
	// folded is when the last of those ended, if a transcript had a part in them.
	folded time.Time
	// foldedTurns counts the transcript's own turns that had ended by then.
	foldedTurns int
}

// addSteps adds spans to the drafts of their agents.
func addSteps(drafts map[lineage.AgentID]draft, spans []agentspan.Span) {
	for i := range spans {
		d := drafts[spans[i].Agent.Agent]
		d.during.Cover(spans[i].Interval)
		d.steps = append(d.steps, toStep(&spans[i]))
		drafts[spans[i].Agent.Agent] = d
	}
}

// assemble makes a tree of the drafts, whose steps it takes for its own.
func (b *Builder) assemble(verdicts map[lineage.AgentID]lineage.Verdict, drafts map[lineage.AgentID]draft) *Tree {
	var agents []*Agent
	named := b.transcripts.named()
	b.elsewhere.findOwnTurns()
	childTraits := b.transcripts.childTraits()
	for _, profile := range b.assembler.Profiles() {
		v, d, extra := verdicts[profile.ID], drafts[profile.ID], b.extras.of(profile.ID)
		d.during.Cover(profile.Active)
		if other := b.elsewhere[profile.ID]; other != nil {
			here := b.transcripts[profile.ID]
			if here == nil && !named[profile.ID] {
				continue // The agent is the other home's alone.
			}
			d = other.takeFrom(d, here)
		}
		b.extras.locateTurns(d.steps)
		agent := &Agent{
			ID: string(profile.ID), SessionID: string(v.Session), ParentID: string(v.Parent), SpawnCallID: string(v.Call),
			Scope: string(v.Scope), Evidence: v.Evidence.String(), Depth: v.Depth,
			Name: profile.Name, Role: profile.Role, Model: profile.Model, Side: profile.Side, ServesID: string(profile.Serves),
			Start: toTime(d.during.Start), End: toTime(d.during.End), LastHeard: toTime(d.during.End), Asking: toTime(profile.Asked),
			Client: extra.client, Unattended: profile.Unattended, Warmup: extra.warmup, Steps: d.steps, earlier: d.earlier,
		}
		if extra.reported != nil {
			agent.ReportedUSD = new(float64(*extra.reported) / 1e9)
		}
		agent.coverage.heardFromStart = extra.started
		if t := b.transcripts[profile.ID]; t != nil {
			t.describe(agent, d, verdicts)
		} else {
			agent.coverage.needsTelemetry = named[profile.ID]
		}
		agent.Name = cmp.Or(agent.Name, childTraits[profile.ID].Name)
		agent.Role = cmp.Or(agent.Role, childTraits[profile.ID].Role)
		agent.Gap = gap(v, agent.Side)
		b.extras.sortSteps(agent.ID, agent.Steps)
		placeFailures(agent.Steps, &agent.earlier)
		b.extras.finish(agent)
		extra.noteRetries(agent.Steps)
		agents = append(agents, agent)
	}
	tree := Arrange(agents)
	tree.markLacking()
	return tree
}

var stepKinds = map[event.ToolKind]StepKind{event.SpawnTool: StepSpawn, event.WaitTool: StepWait}

func toStep(span *agentspan.Span) Step {
	step := Step{
		Name: span.Model.Name, TurnID: string(span.Turn), TurnSpan: span.TurnSpan, Start: toTime(span.Start), End: toTime(span.End),
		Cause:  span.Cause,
		Tokens: span.Tokens, UsageKnown: span.Tokens.Known(), Unmetered: span.Unmetered(),
	}
	switch span.Operation {
	case agentspan.InvokeAgent:
		step.Kind, step.Outcome, step.Open, step.Reconciled = StepTurn, string(span.Outcome), span.Open, span.Reconciled
		step.Sender = Sender{string(span.Sender.Agent), string(span.Sender.Call)}
	case agentspan.Chat:
		step.Kind, step.Tier, step.Effort = StepModel, span.Model.Tier, span.Model.Effort
		step.Background, step.Estimated, step.Summed = span.Background, span.Estimated, span.Summed
	case agentspan.ExecuteTool:
		step.Kind, step.Name, step.CallID = cmp.Or(stepKinds[span.Tool.Kind], StepTool), span.Tool.Name, string(span.Tool.Call)
		step.SpawnStatus, step.ChildID = string(span.Spawn.Status), string(span.Spawn.Child)
		step.ScriptCallID, step.Queued, step.TimedOut = string(span.Script), span.Queued, span.TimedOut != nil && *span.TimedOut
		step.Approval = Approval{span.Approval.Verdict, span.Approval.By, span.Approval.Wait}
		step.describeTool(span.Tool)
	}
	return step
}

func (s *Step) describeTool(tool event.Tool) {
	s.Scripted = tool.Scripted
	s.Process = tool.Process
	s.Polled = tool.Polled
}

func (x *extras) sortSteps(agent string, steps []Step) {
	// With no times, as in bare hook payloads, turn IDs give the order of turns, and the order of arrival that of calls.
	sortByPointer(steps, func(a, b *Step) int {
		if a.Start.IsZero() && b.Start.IsZero() {
			return cmp.Or(cmp.Compare(a.TurnID, b.TurnID), cmp.Compare(rank(a), rank(b)),
				cmp.Compare(x.arrivals[Sender{agent, a.CallID}], x.arrivals[Sender{agent, b.CallID}]))
		}
		if order := a.Start.Compare(b.Start); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(rank(a), rank(b)), b.End.Compare(a.End),
			cmp.Compare(a.CallID, b.CallID), cmp.Compare(a.ChildID, b.ChildID), cmp.Compare(a.TurnID, b.TurnID))
	})
}

// sortByPointer is a stable sort. A step is large, and the library's sort would copy it at each comparison and swap.
func sortByPointer(steps []Step, compare func(a, b *Step) int) {
	unsorted := slices.Clone(steps)
	order := make([]*Step, len(steps))
	for i := range unsorted {
		order[i] = &unsorted[i]
	}
	slices.SortStableFunc(order, compare)
	for i, step := range order {
		steps[i] = *step
	}
}

func (x *extras) locateTurns(steps []Step) {
	for i := range steps {
		if step := &steps[i]; step.Kind == StepTurn {
			step.Project = x.projects[turnOfAgent{turn: event.TurnID(step.TurnID)}]
		}
	}
}

// finish fills in what the agent's steps show of it.
func (x *extras) finish(a *Agent) {
	var first project.Key
	if len(a.earlier.projects) > 0 {
		first = a.earlier.projects[0]
	}
	for _, step := range a.Steps {
		if over := step.Kind == StepModel || (step.Kind == StepTurn && !step.Open); over && !step.End.Before(a.Asking) {
			a.Asking = time.Time{}
		}
		if step.Kind != StepTurn {
			continue
		}
		a.Model, first = cmp.Or(a.Model, step.Name), cmp.Or(first, step.Project)
		// A turn with no ID and no outcome says nothing about one that has both.
		if step.Outcome != "" || a.Outcome != string(event.Completed) {
			a.Outcome, a.Cause = step.Outcome, step.Cause
		}
	}
	a.Project = cmp.Or(first, x.projects[turnOfAgent{agent: lineage.AgentID(a.ID)}], a.Project)
	if a.Gap == GapUnknownOrigin && a.Name == "" && len(a.Steps) > 0 {
		x.explainOrigin(a)
	}
}

// explainOrigin tells the threads that no spawn call made. It gives none of them a parent or a session.
func (x *extras) explainOrigin(a *Agent) {
	switch extra := x.of(lineage.AgentID(a.ID)); {
	case extra.started && x.requested[event.TurnID(a.Steps[0].TurnID)]:
		a.Gap = GapClient
	case !extra.started && !extra.prompted && !slices.ContainsFunc(a.Steps, func(step Step) bool { return step.TurnID != "" || step.CallID != "" }):
		// With no thread there is no turn to end.
		a.OneOff, a.Gap, a.Side, a.Outcome, a.Cause = true, GapInternal, event.Background, "", event.Cause{}
		for i := range a.Steps {
			a.Steps[i].Open, a.Steps[i].Outcome = false, ""
		}
	}
}

// rank puts a turn before its work.
func rank(step *Step) int {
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

func toTime(t event.Time) time.Time { return t.Local().UTC() }

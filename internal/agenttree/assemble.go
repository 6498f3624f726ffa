package agenttree

import (
	"cmp"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// This file makes each Agent from its verdict, its draft and its transcript.

// assemble makes a tree that has no figures yet. The tree takes over the drafts' steps, and changes them.
func (b *Builder) assemble(verdicts verdictsByAgent, drafts map[lineage.AgentID]draft) *Tree {
	expectsTranscript := b.transcripts.namedAgents()
	childTraits := b.transcripts.childTraits()
	b.elsewhere.findOwnTurns()

	var agents []*Agent
	// The assembler has a profile for every verdict, so an agent with only a transcript is among these too.
	for _, profile := range b.assembler.Profiles() {
		id := profile.ID
		t := b.transcripts[id]
		d := drafts[id]
		d.during.Cover(profile.Active)
		if inOtherHome := b.elsewhere[id]; inOtherHome != nil {
			if t == nil && !expectsTranscript[id] {
				continue // The agent is the other home's alone.
			}
			d = d.withoutTurnsOf(inOtherHome, t)
		}
		b.extras.setTurnProjects(d.steps)

		agent := newAgent(&profile, verdicts[id], d)
		b.extras.of(id).describe(agent)
		if t != nil {
			t.describe(agent, d, verdicts)
		} else {
			agent.coverage.needsTelemetry = expectsTranscript[id]
		}
		agent.Name = cmp.Or(agent.Name, childTraits[id].Name)
		agent.Role = cmp.Or(agent.Role, childTraits[id].Role)
		agent.Gap = gapOf(verdicts[id], agent.Side)
		b.finishAgent(agent)
		agents = append(agents, agent)
	}
	tree := Arrange(agents)
	tree.markLacking()
	return tree
}

// newAgent returns an agent as the linker and the assembler know it.
func newAgent(profile *agentspan.Profile, verdict lineage.Verdict, d draft) *Agent {
	return &Agent{
		ID:               string(profile.ID),
		SessionID:        string(verdict.Session),
		ParentID:         string(verdict.Parent),
		SpawnCallID:      string(verdict.Call),
		Scope:            string(verdict.Scope),
		Evidence:         verdict.Evidence.String(),
		Depth:            verdict.Depth,
		Name:             profile.Name,
		Role:             profile.Role,
		Model:            profile.Model,
		Side:             profile.Side,
		ServesID:         string(profile.Serves),
		Unattended:       profile.Unattended,
		AwaitsModelSince: toTime(profile.Asked),
		Start:            toTime(d.during.Start),
		End:              toTime(d.during.End),
		LastSeen:         toTime(d.during.End),
		Steps:            d.steps,
		folded:           d.folded,
	}
}

// finishAgent puts the agent's steps in order, and fills in what they show of the agent.
func (b *Builder) finishAgent(a *Agent) {
	id := lineage.AgentID(a.ID)
	b.extras.sortSteps(id, a.Steps)
	placeFailures(a.Steps, &a.folded)
	a.clearAnsweredRequest()
	a.setModelAndOutcome()
	a.Project = cmp.Or(a.firstTurnProject(), b.extras.projects[turnOfAgent{agent: id}], a.Project)
	b.extras.explainOrigin(a)
	b.extras.of(id).setRetries(a.Steps)
}

// clearAnsweredRequest clears AwaitsModelSince if a model call or a turn has ended since.
func (a *Agent) clearAnsweredRequest() {
	for i := range a.Steps {
		step := &a.Steps[i]
		endsRequest := step.Kind == StepModel || (step.Kind == StepTurn && !step.Open)
		if endsRequest && !step.End.Before(a.AwaitsModelSince) {
			a.AwaitsModelSince = time.Time{}
			return
		}
	}
}

// setModelAndOutcome gives the agent the outcome of its last turn and, if it has no model yet, the first that a turn names.
func (a *Agent) setModelAndOutcome() {
	for i := range a.Steps {
		turn := &a.Steps[i]
		if turn.Kind != StepTurn {
			continue
		}
		a.Model = cmp.Or(a.Model, turn.Name)
		// A turn with no outcome does not undo the completion of an earlier one.
		keepsCompleted := turn.Outcome == "" && a.Outcome == outcomeCompleted
		if !keepsCompleted {
			a.Outcome = turn.Outcome
			a.Cause = turn.Cause
		}
	}
}

// firstTurnProject returns the first project that any of the agent's turns names, folded or not.
func (a *Agent) firstTurnProject() project.Key {
	if len(a.folded.projects) > 0 {
		return a.folded.projects[0]
	}
	for i := range a.Steps {
		step := &a.Steps[i]
		if step.Kind == StepTurn && step.Project != "" {
			return step.Project
		}
	}
	return ""
}

// describe adds the transcript to what telemetry, if there is any, shows of its agent.
func (t *transcript) describe(a *Agent, fromTelemetry draft, verdicts verdictsByAgent) {
	steps, telemetryHasMore := t.merge(fromTelemetry, verdicts)
	a.Steps = steps
	t.describeCoverage(a, fromTelemetry.steps, verdicts)
	a.Transcribed = !a.coverage.needsTelemetry && !telemetryHasMore
	t.describeHeader(a)
	t.describeActivity(a, fromTelemetry.during)
}

func (t *transcript) describeHeader(a *Agent) {
	a.Name = cmp.Or(t.Traits.Name, a.Name)
	a.Role = cmp.Or(a.Role, t.Traits.Role)
	a.Side = cmp.Or(t.Traits.Side, a.Side)
	if t.Traits.Side != "" {
		a.ServesID = cmp.Or(string(t.Parent), a.ServesID)
	}
	a.Client = cmp.Or(t.Client, a.Client)
	a.Opening = t.opening()
	a.Project = t.Project
	a.remotes = project.Catalog{t.Project: t.Remote}
	a.Unattended = a.Unattended || t.Unattended
}

func (t *transcript) opening() Opening {
	switch {
	case t.Forked || t.Source != "":
		return OpensForked
	case !t.hasFirstLines:
		return OpensMidway
	}
	return OpensFresh
}

// describeActivity widens the agent's times to cover its own turns, and takes its latest state from them.
func (t *transcript) describeActivity(a *Agent, inTelemetry event.Interval) {
	during := inTelemetry
	for _, turn := range t.ownTurns {
		during.Cover(turn.Interval)
		a.answeredInTranscript = a.answeredInTranscript || turn.Answered
		a.Plans = a.Plans.With(turn.Plans)
		isAheadOfTelemetry := turn.End > inTelemetry.End
		if isAheadOfTelemetry {
			a.AwaitsModelSince = toTime(turn.Asking)
		}
	}
	during = cmp.Or(during, event.Instant(t.Start))
	a.Start = toTime(during.Start)
	a.End = toTime(during.End)
	a.LastSeen = a.End
}

package agenttree

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// This file makes Steps: from telemetry's spans, and from a transcript's turns and calls.

// toolStepKind gives the kind of a tool call, whichever source it comes from.
func toolStepKind(tool event.ToolKind) StepKind {
	switch tool {
	case event.SpawnTool:
		return StepSpawn
	case event.WaitTool:
		return StepWait
	}
	return StepTool
}

// setTool makes the step a call of a tool.
func (s *Step) setTool(tool event.Tool) {
	s.Kind = toolStepKind(tool.Kind)
	s.Name = tool.Name
	s.CallID = string(tool.Call)
	s.Scripted = tool.Scripted
	s.Process = tool.Process
	s.Polled = tool.Polled
}

func stepFromSpan(span *agentspan.Span) Step {
	step := Step{
		Name:       span.Model.Name,
		TurnID:     string(span.Turn),
		TurnSpan:   span.TurnSpan,
		Start:      toTime(span.Start),
		End:        toTime(span.End),
		Cause:      span.Cause,
		Tokens:     span.Tokens,
		UsageKnown: span.Tokens.Known(),
		Unmetered:  span.Unmetered(),
	}
	switch span.Operation {
	case agentspan.InvokeAgent:
		step.Kind = StepTurn
		step.Outcome = string(span.Outcome)
		step.Open = span.Open
		step.Reconciled = span.Reconciled
		step.Sender = Sender{AgentID: string(span.Sender.Agent), CallID: string(span.Sender.Call)}
	case agentspan.Chat:
		step.Kind = StepModel
		step.Tier = span.Model.Tier
		step.Effort = span.Model.Effort
		step.Background = span.Background
		step.Estimated = span.Estimated
		step.Summed = span.Summed
	case agentspan.ExecuteTool:
		step.setTool(span.Tool)
		step.SpawnStatus = string(span.Spawn.Status)
		step.ChildID = string(span.Spawn.Child)
		step.ScriptCallID = string(span.Script)
		step.Queued = span.Queued
		step.TimedOut = span.TimedOut != nil && *span.TimedOut
		step.Approval = Approval{Decision: span.Approval.Verdict, By: span.Approval.By, Wait: span.Approval.Wait}
	}
	return step
}

// newStep returns a step that has only its turn and its times.
func (turn *transcriptTurn) newStep(during event.Interval) Step {
	return Step{
		TurnID:   turn.key.id,
		TurnSpan: turn.key.span,
		Start:    toTime(during.Start),
		End:      toTime(during.End),
	}
}

// turnStep returns the turn itself, with the usage of the calls that were chosen for it. Only a thread's last turn can be open.
func (turn *transcriptTurn) turnStep(calls []Step, isLast bool) Step {
	step := turn.newStep(turn.Interval)
	step.Kind = StepTurn
	step.Name = turn.Model
	step.Project = turn.Project
	step.Branch = turn.Branch
	step.RootTurnID = string(turn.Root)
	step.Tokens = ownTokens(calls)
	step.UsageKnown = step.Tokens.Known()
	step.Reconciled = true
	step.Outcome = string(turn.Outcome)
	step.Cause = turn.Cause

	// Old files record neither the start of a turn nor its end, so a missing outcome says nothing there.
	recordsEnds := turn.Started || turn.ID != ""
	if turn.Outcome == "" && recordsEnds {
		step.Outcome = outcomeIncomplete
		step.Open = isLast
	}
	return step
}

func (turn *transcriptTurn) modelStep(call *rollout.ModelCall) Step {
	step := turn.newStep(call.Interval)
	step.Kind = StepModel
	step.Name = call.Model.Name
	step.Tier = call.Model.Tier
	step.Effort = call.Model.Effort
	step.Tokens = call.Tokens
	step.UsageKnown = call.Tokens.Known()
	step.Unmetered = !step.UsageKnown
	step.Estimated = call.Estimated
	step.Answered = toTime(call.Answered)
	step.Prelude = call.Prelude
	return step
}

func (turn *transcriptTurn) toolStep(call *rollout.ToolCall) Step {
	step := turn.newStep(call.Interval)
	step.setTool(call.Tool)
	step.Cause = call.Cause
	step.TimedOut = call.TimedOut
	step.ChildID = string(call.Child)
	step.Queued = call.Queued
	step.OutputBytes = call.OutputBytes
	step.Approval.Wait = time.Duration(call.Approval.Duration())
	step.Unmetered = call.Tool.IsBilled() && call.Cause.Type == ""
	if call.Tool.IsHosted() {
		step.HostModel = turn.Model
	}
	switch {
	case call.Declined || call.Cause.Type == event.Denied:
		step.Cause = event.Cause{Type: event.Denied}
		step.Approval.Decision = event.Deny
	case call.Cause.Type == event.SpawnRefused:
		step.SpawnStatus = spawnFailed
	case step.Kind == StepSpawn:
		// A spawn is unlinked until checkChild finds that the linker agrees.
		step.SpawnStatus = spawnUnlinked
	}
	return step
}

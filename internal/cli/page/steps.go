package page

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// noticeableQueue is more than the moment that it takes to start any call.
const noticeableQueue = 10 * time.Millisecond

type step struct {
	Interval
	stepBreakdown
	// ID is unique in its agent, and does not depend on the other steps, so that a link can name it.
	ID   string             `json:"id"`
	Kind agenttree.StepKind `json:"kind"`
	// Depth counts the turn and the scripts that it is part of.
	Depth   int                `json:"depth"`
	Name    string             `json:"name,omitzero"`
	CallID  string             `json:"call_id,omitzero"`
	TurnID  string             `json:"turn_id,omitzero"`
	Outcome string             `json:"outcome,omitzero"`
	Cause   string             `json:"cause,omitzero"`
	Tone    agenttree.Severity `json:"tone"`

	// Number counts an agent's turns from 1. WithSubagents is the cost of a turn that set others to work, with theirs.
	Number        int   `json:"number,omitzero"`
	WithSubagents *Cost `json:"with_subagents,omitzero"`
	// StartedTurns are the dearest of those that it started in other agents, and MoreStarted counts the rest.
	StartedTurns []startedTurn `json:"started_turns,omitzero"`
	MoreStarted  int           `json:"more_started,omitzero"`

	Usage      *usage `json:"usage,omitzero"`
	Cost       Cost   `json:"cost,omitzero"`
	Effort     string `json:"effort,omitzero"`
	Tier       string `json:"tier,omitzero"`
	Background bool   `json:"background,omitzero"`

	// SenderStep is the ID of the sender's step that started this turn, and Script that of the step that made this call.
	SenderID   string `json:"sender_id,omitzero"`
	SenderStep string `json:"sender_step,omitzero"`
	Script     string `json:"script,omitzero"`
	IsScript   bool   `json:"is_script,omitzero"`

	// A call waits behind others for QueuedMS, then for a decision for ApprovalMS, and only then runs.
	QueuedMS    int64         `json:"queued_ms,omitzero"`
	ApprovalMS  int64         `json:"approval_ms,omitzero"`
	Decision    event.Verdict `json:"decision,omitzero"`
	DecidedBy   event.Decider `json:"decided_by,omitzero"`
	Remark      string        `json:"remark,omitzero"`
	SpawnStatus string        `json:"spawn_status,omitzero"`
	ChildID     string        `json:"child_id,omitzero"`
}

type startedTurn struct {
	Agent string `json:"agent"`
	Step  string `json:"step"`
	Cost  Cost   `json:"cost"`
}

const maxStartedTurns = 6

func (s *step) addSubagents(work *agenttree.Work) {
	if work == nil || len(work.Started) == 0 {
		return
	}
	s.WithSubagents = new(Cost(work.Cost))
	dearestFirst := func(a, b *agenttree.Work) int { return cmp.Compare(b.Cost.USD, a.Cost.USD) }
	started := slices.SortedStableFunc(slices.Values(work.Started), dearestFirst)
	for _, each := range started[:min(len(started), maxStartedTurns)] {
		s.StartedTurns = append(s.StartedTurns, startedTurn{Agent: each.Agent.ID, Step: stepID(each.Turn), Cost: Cost(each.Cost)})
	}
	s.MoreStarted = len(started) - len(s.StartedTurns)
}

// callIndex has the step ID of each call of a session, by agent and call ID.
// Of several calls with the same IDs, as some providers give, it has none.
type callIndex map[agenttree.Sender]string

func newCallIndex(session *agenttree.Session) callIndex {
	calls := callIndex{}
	for agent := range session.Agents() {
		for i := range agent.Steps {
			call := agenttree.Sender{AgentID: agent.ID, CallID: agent.Steps[i].CallID}
			if _, repeated := calls[call]; repeated {
				calls[call] = ""
			} else if call.CallID != "" {
				calls[call] = stepID(&agent.Steps[i])
			}
		}
	}
	return calls
}

// stepID is what a step is known by, an @, and its time. A model call has no ID, and goes by its tokens.
// A later record can move the time a little, or give a turn its ID, and findStep in the page allows for both.
func stepID(s *agenttree.Step) string {
	switch s.Kind {
	case agenttree.StepTurn:
		return fmt.Sprintf("turn.%s@%d", s.TurnID, NewInterval(s.Start, s.End).From)
	case agenttree.StepModel:
		return fmt.Sprintf("model.%d.%d@%d", s.Tokens.Input, s.Tokens.Output, stepInterval(s).To)
	default:
		return fmt.Sprintf("call.%s@%d", s.CallID, NewInterval(s.Start, s.End).To)
	}
}

// stepInterval leaves the time of a model call's tools out of that call.
func stepInterval(s *agenttree.Step) Interval {
	if s.Answered.IsZero() {
		return NewInterval(s.Start, s.End)
	}
	return NewInterval(s.Start, s.Answered)
}

// approvalWait is for a script that of its calls.
func approvalWait(agent *agenttree.Agent, s *agenttree.Step) time.Duration {
	if event.IsScript(s.Name) {
		return agent.ApprovalWaitDuring(s.Start.Add(s.Queued), s.End)
	}
	return s.Approval.Wait
}

// repeats counts how often each ID has been given.
type repeats map[string]int

// number tells an ID from the same one given before.
func (r repeats) number(id string) string {
	r[id]++
	if r[id] == 1 {
		return id
	}
	return fmt.Sprintf("%s~%d", id, r[id])
}

// stepIDs numbers the few steps that are alike in all that stepID has.
func stepIDs(agent *agenttree.Agent) map[*agenttree.Step]string {
	ids := make(map[*agenttree.Step]string, len(agent.Steps))
	seen := repeats{}
	for i := range agent.Steps {
		step := &agent.Steps[i]
		ids[step] = seen.number(stepID(step))
	}
	return ids
}

// steps has each turn before its calls, and each script before its own. Calls that are in no known turn come last.
func (d describer) steps(agent *agenttree.Agent) []step {
	split := newAgentBreakdown(d.splitter, agent, d.split.Agents[agent.ID])
	steps := make([]step, 0, len(agent.Steps))
	for _, turn := range activity.NewOutline(agent, activity.Activity{}).Turns {
		depth := 0
		if turn.Step != nil {
			s := d.step(agent, turn.Step, split)
			s.Number = turn.Number
			s.addSubagents(d.works.Of(agent, turn.Step.Turn()))
			steps = append(steps, s)
			depth = 1
		}
		for i, item := range turn.Items {
			s := d.step(agent, item.Step, split)
			s.Depth = depth
			if item.InScript {
				s.Depth++
			} else {
				s.IsScript = i+1 < len(turn.Items) && turn.Items[i+1].InScript
			}
			steps = append(steps, s)
		}
	}
	return steps
}

func (d describer) step(agent *agenttree.Agent, from *agenttree.Step, split agentBreakdown) step {
	s := step{
		Interval:      stepInterval(from),
		stepBreakdown: split.of(from),
		ID:            split.ids[from],
		Kind:          from.Kind,
		Name:          from.Name,
		CallID:        from.CallID,
		TurnID:        from.TurnID,
		Outcome:       from.Outcome,
		Cause:         from.Cause.Describe(),
		Tone:          agent.Severity(from),
		Usage:         newUsage(from.Tokens, from.UsageKnown),
		Cost:          Cost(from.Cost),
		Effort:        from.Effort,
		Tier:          from.Tier,
		Background:    from.Background,
		SenderID:      from.Sender.AgentID,
		SenderStep:    d.calls[from.Sender],
		Script:        d.calls[agenttree.Sender{AgentID: agent.ID, CallID: from.ScriptCallID}],
		Decision:      from.Approval.Decision,
		DecidedBy:     from.Approval.By,
		Remark:        from.Remark(),
		SpawnStatus:   from.SpawnStatus,
		ChildID:       from.ChildID,
	}
	if from.Queued >= noticeableQueue {
		s.QueuedMS = min(from.Queued.Milliseconds(), s.To-s.From)
	}
	s.ApprovalMS = min(approvalWait(agent, from).Milliseconds(), s.To-s.From-s.QueuedMS)
	if from.Open && agent.State == agenttree.StateRunning {
		s.Outcome = agenttree.StateRunning
	}
	return s
}

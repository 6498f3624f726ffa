package page

import (
	"fmt"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// noticeableQueue is more than the moment that it takes to start any call.
const noticeableQueue = 10 * time.Millisecond

type step struct {
	Interval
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
	turn    agenttree.TurnKey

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

// callIndex has the step ID of each call of a session, by agent and call ID. Of several with the same IDs, as some providers give, it has none.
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

// stepIDs numbers the few steps that are alike in all of that.
func stepIDs(agent *agenttree.Agent) []string {
	ids, seen := make([]string, len(agent.Steps)), map[string]int{}
	for i := range agent.Steps {
		id := stepID(&agent.Steps[i])
		if seen[id]++; seen[id] > 1 {
			id = fmt.Sprintf("%s~%d", id, seen[id])
		}
		ids[i] = id
	}
	return ids
}

func newSteps(agent *agenttree.Agent, calls callIndex) []step {
	steps, ids := make([]step, len(agent.Steps)), stepIDs(agent)
	for i, from := range agent.Steps {
		s := step{
			Interval: stepInterval(&from), ID: ids[i], Kind: from.Kind, Name: from.Name,
			CallID: from.CallID, TurnID: from.TurnID, Outcome: from.Outcome, Cause: from.Cause.Describe(), Tone: agent.Severity(&from), turn: from.Turn(),
			Usage: newUsage(from.Tokens, from.UsageKnown), Cost: Cost(from.Cost), Effort: from.Effort, Tier: from.Tier, Background: from.Background,
			SenderID: from.Sender.AgentID, SenderStep: calls[from.Sender],
			Script:   calls[agenttree.Sender{AgentID: agent.ID, CallID: from.ScriptCallID}],
			Decision: from.Approval.Decision, DecidedBy: from.Approval.By,
			Remark: from.Remark(), SpawnStatus: from.SpawnStatus, ChildID: from.ChildID,
		}
		if from.Queued >= noticeableQueue {
			s.QueuedMS = min(from.Queued.Milliseconds(), s.To-s.From)
		}
		s.ApprovalMS = min(approvalWait(agent, &from).Milliseconds(), s.To-s.From-s.QueuedMS)
		if from.Open && agent.State == agenttree.StateRunning {
			s.Outcome = agenttree.StateRunning
		}
		steps[i] = s
	}
	return outline(steps)
}

// outline puts each turn before its calls and each script before its own.
// Calls that are in no known turn come last. Otherwise the order stays.
func outline(steps []step) []step {
	byID := make(map[string]*step, len(steps))
	byTurn := map[agenttree.TurnKey]*step{}
	for i := range steps {
		if byID[steps[i].ID] = &steps[i]; steps[i].Kind == agenttree.StepTurn {
			byTurn[steps[i].turn] = &steps[i]
		}
	}
	var turns, loose []*step
	below := map[*step][]*step{}
	for i := range steps {
		s := &steps[i]
		// A script that is itself in a script could be in a circle, and Codex makes none.
		if script := byID[s.Script]; script != nil && script.Script == "" {
			script.IsScript, below[script] = true, append(below[script], s)
		} else if s.Kind == agenttree.StepTurn {
			turns = append(turns, s)
		} else if turn := byTurn[s.turn]; turn != nil {
			below[turn] = append(below[turn], s)
		} else {
			loose = append(loose, s)
		}
	}
	ordered := make([]step, 0, len(steps))
	var add func([]*step, int)
	add = func(siblings []*step, depth int) {
		for _, s := range siblings {
			s.Depth = depth
			ordered = append(ordered, *s)
			add(below[s], depth+1)
		}
	}
	add(append(turns, loose...), 0)
	return ordered
}

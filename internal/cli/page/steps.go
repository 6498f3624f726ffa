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
	// ID is unique in its agent, and stays as the session grows, so that a link can name it.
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
	TimedOut    bool          `json:"timed_out,omitzero"`
	SpawnStatus string        `json:"spawn_status,omitzero"`
	ChildID     string        `json:"child_id,omitzero"`
}

// callIndex counts the calls of a session by agent and call ID, which some providers repeat.
type callIndex map[agenttree.Sender]int

func newCallIndex(session *agenttree.Session) callIndex {
	calls := callIndex{}
	for agent := range session.Agents() {
		for _, step := range agent.Steps {
			if step.CallID != "" {
				calls[agenttree.Sender{AgentID: agent.ID, CallID: step.CallID}]++
			}
		}
	}
	return calls
}

// stepID names the only call with these IDs. Of several, it picks none.
func (c callIndex) stepID(call agenttree.Sender) string {
	if c[call] != 1 {
		return ""
	}
	return stepID(stepName(agenttree.StepTool, "", call.CallID), 1)
}

// stepName is what a step is known by. Model calls have no ID, and share one name.
func stepName(kind agenttree.StepKind, turnID, callID string) string {
	switch kind {
	case agenttree.StepTurn:
		return "turn." + turnID
	case agenttree.StepModel:
		return "model"
	default:
		return "call." + callID
	}
}

// stepID names the nth step of one name.
func stepID(name string, n int) string { return fmt.Sprintf("%s.%d", name, n) }

func newSteps(agent *agenttree.Agent, calls callIndex) []step {
	steps := make([]step, len(agent.Steps))
	seen := map[string]int{}
	for i, from := range agent.Steps {
		name := stepName(from.Kind, from.TurnID, from.CallID)
		seen[name]++
		s := step{
			Interval: NewInterval(from.Start, from.End), ID: stepID(name, seen[name]), Kind: from.Kind, Name: from.Name,
			CallID: from.CallID, TurnID: from.TurnID, Outcome: from.Outcome, Cause: from.Cause.Describe(), Tone: agent.Severity(&from), turn: from.Turn(),
			Usage: newUsage(from.Tokens, from.UsageKnown), Cost: Cost(from.Cost), Effort: from.Effort, Tier: from.Tier, Background: from.Background,
			SenderID: from.Sender.AgentID, SenderStep: calls.stepID(from.Sender),
			Script:   calls.stepID(agenttree.Sender{AgentID: agent.ID, CallID: from.ScriptCallID}),
			Decision: from.Approval.Decision, DecidedBy: from.Approval.By,
			TimedOut: from.TimedOut, SpawnStatus: from.SpawnStatus, ChildID: from.ChildID,
		}
		if from.Queued >= noticeableQueue {
			s.QueuedMS = min(from.Queued.Milliseconds(), s.To-s.From)
		}
		s.ApprovalMS = min(from.Approval.Wait.Milliseconds(), s.To-s.From-s.QueuedMS)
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

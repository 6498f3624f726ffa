package view

import (
	"cmp"
	"io"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// The types of this file are public interface. Unlike any other JSON of ours, they have content.

type activityDocument struct {
	AgentID   string         `json:"agent_id"`
	SessionID string         `json:"session_id"`
	Name      *string        `json:"name"`
	Turns     []turnRecord   `json:"turns"`
	Changes   []changeRecord `json:"changes"`
	Notes     []string       `json:"notes"`
}

// turnRecord has the names that a turn has in `why`. Its cost includes its subagents.
type turnRecord struct {
	// Turn is null for what is in no known turn.
	Turn       *int       `json:"turn"`
	TurnID     *string    `json:"turn_id"`
	Prompt     *string    `json:"prompt"`
	Started    *time.Time `json:"started"`
	DurationMS *int64     `json:"duration_ms"`
	Outcome    *string    `json:"outcome"`
	Cause      *Cause     `json:"cause"`
	markedCost
	OwnCostUSD *float64         `json:"own_cost_usd"`
	Subagents  []subagentRecord `json:"subagents"`
	Steps      []stepRecord     `json:"steps"`
}

// subagentRecord is a turn that was started in another agent, with all that it started.
type subagentRecord struct {
	AgentID string  `json:"agent_id"`
	Name    *string `json:"name"`
	TurnID  *string `json:"turn_id"`
	markedCost
}

// stepRecord has only the fields that its kind has.
type stepRecord struct {
	Kind       string     `json:"kind"`
	Name       string     `json:"name"`
	Started    *time.Time `json:"started"`
	DurationMS *int64     `json:"duration_ms,omitzero"`
	Cause      *Cause     `json:"cause,omitzero"`
	*Spend

	Tool      string         `json:"tool,omitzero"`
	CallID    string         `json:"tool_use_id,omitzero"`
	ChildID   string         `json:"spawned_agent_id,omitzero"`
	Status    rollout.Status `json:"status,omitzero"`
	ExitCode  *int64         `json:"exit_code,omitzero"`
	Peer      string         `json:"peer,omitzero"`
	Text      string         `json:"text,omitzero"`
	Context   string         `json:"context,omitzero"`
	Output    string         `json:"output,omitzero"`
	Encrypted bool           `json:"encrypted,omitzero"`
	IsCut     bool           `json:"cut,omitzero"`
}

type changeRecord struct {
	Action string `json:"action"`
	Path   string `json:"path"`
}

// ActivityJSON writes an agent's turns, each with all of its steps.
func ActivityJSON(w io.Writer, story Story) error {
	did := story.chosen()
	if !story.All {
		did = did.Shorten(everyEntry)
	}
	document := activityDocument{
		AgentID:   story.Agent.ID,
		SessionID: story.Session.Key(),
		Name:      orNull(story.Agent.Name),
		Turns:     []turnRecord{},
		Changes:   mapAll(did.Changes, func(change rollout.Change) changeRecord { return changeRecord(change) }),
		Notes:     append([]string{}, did.Notes...),
	}
	works := story.Session.Works()
	for _, turn := range activity.NewOutline(story.Agent, did).Turns {
		if story.Turn != 0 && turn.Number != story.Turn {
			continue
		}
		record := turnRecord{Prompt: orNull(turn.Name()), Subagents: []subagentRecord{}, Steps: mapAll(turn.Items, newStepRecord)}
		if turn.Step != nil {
			record.addFigures(turn.Number, works.Of(story.Agent, turn.Step.Turn()))
		}
		document.Turns = append(document.Turns, record)
	}
	return writeJSON(w, document)
}

func (r *turnRecord) addFigures(number int, work *agenttree.Work) {
	turn := work.Turn
	r.Turn = &number
	r.TurnID = orNull(turn.TurnID)
	r.Started = orNull(turn.Start.UTC())
	r.DurationMS = newPeriod(turn.Start, turn.End, 0).DurationMS
	r.Outcome = orNull(turn.Outcome)
	r.Cause = newCause(turn.Cause)
	r.markedCost = workCost(work.Agent, work.Cost)
	r.OwnCostUSD = workCost(work.Agent, turn.Cost).CostUSD
	r.Subagents = mapAll(work.Started, func(started *agenttree.Work) subagentRecord {
		agent := started.Agent
		return subagentRecord{agent.ID, orNull(agent.Name), orNull(started.Turn.TurnID), workCost(agent, started.Cost)}
	})
}

// workCost has no dollars where the agent's usage is unknown.
func workCost(agent *agenttree.Agent, cost agenttree.Cost) markedCost {
	marked := newMarkedCost(cost)
	if agent.UsageUnknown && cost.Calls() == 0 {
		marked.CostUSD = nil
	}
	return marked
}

func newStepRecord(item activity.Item) stepRecord {
	record := stepRecord{Kind: string(rollout.Call), Name: item.Name(), Started: orNull(item.At().UTC())}
	if item.Step != nil {
		record.addStep(item.Step)
	}
	if item.Entry != nil {
		record.addEntry(item.Entry)
	}
	return record
}

func (r *stepRecord) addStep(step *agenttree.Step) {
	r.DurationMS = newPeriod(step.Start, step.End, 0).DurationMS
	r.Cause = newCause(step.Cause)
	if step.Kind != agenttree.StepModel {
		r.Tool = step.Name
		r.CallID = step.CallID
		r.ChildID = step.ChildID
		return
	}
	r.Kind = string(agenttree.StepModel)
	if step.UsageKnown {
		r.Spend = new(newSpend(step.Tokens, step.Cost))
	}
}

func (r *stepRecord) addEntry(e *activity.Entry) {
	r.Kind = string(e.Kind)
	r.Tool = cmp.Or(r.Tool, e.Tool)
	r.CallID = string(e.Call)
	r.Status = e.Status
	r.ExitCode = e.ExitCode
	r.Peer = e.Peer
	r.Text = e.Text
	r.Context = e.Context
	r.Output = e.Output
	r.Encrypted = e.Encrypted
	r.IsCut = e.IsCut()
}

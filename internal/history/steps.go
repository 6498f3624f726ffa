package history

import (
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/breakdown"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// This file keeps what a breakdown needs of each agent's steps, so that a query builds no session from its records.
// The index has no breakdown and no price: both are worked out when they are asked for, by the code that does so for a tree.

// storedStep is what a breakdown needs of an agenttree.Step.
// It and the types in it are stored by the order of their fields, so a change to any takes a new indexVersion.
type storedStep struct {
	_          struct{} `cbor:",toarray"`
	Kind       agenttree.StepKind
	Name       string
	Turn       agenttree.TurnKey
	Start, End int64
	// Charge is set on a step that costs money, Tool on a tool call, and Sender on a turn that a known call started.
	Charge *storedCharge
	Tool   *storedTool
	Sender *agenttree.Sender
	// RootTurnID is empty for a turn that is its own root.
	RootTurnID string
}

type storedCharge struct {
	_ struct{} `cbor:",toarray"`
	// Project is that of its row in model_call.
	Project                           project.Key
	Tier, Effort                      string
	Input, Cached, CacheWrite, Output int64
	Background, Estimated, Summed     bool
	Break                             rollout.Break
	MessageBytes                      int64
}

type storedTool struct {
	_                   struct{} `cbor:",toarray"`
	CallID, ChildID     string
	InScript            bool
	Polled, OutputBytes int64
}

func storeStep(step *agenttree.Step, placeOf func(agenttree.TurnKey) place) storedStep {
	stored := storedStep{
		Kind:  step.Kind,
		Name:  step.Name,
		Turn:  step.Turn(),
		Start: toNanos(step.Start),
		End:   toNanos(step.End),
	}
	if step.IsCharged() {
		stored.Charge = &storedCharge{
			Project:      placeOf(step.Turn()).project,
			Tier:         step.Tier,
			Effort:       step.Effort,
			Input:        step.Tokens.Input,
			Cached:       step.Tokens.Cached,
			CacheWrite:   step.Tokens.CacheWrite,
			Output:       step.Tokens.Output,
			Background:   step.Background,
			Estimated:    step.Estimated,
			Summed:       step.Summed,
			Break:        step.Prelude.Break,
			MessageBytes: step.Prelude.MessageBytes,
		}
	}
	isTool := step.Kind != agenttree.StepTurn && step.Kind != agenttree.StepModel
	if isTool {
		stored.Tool = &storedTool{
			CallID:      step.CallID,
			ChildID:     step.ChildID,
			InScript:    breakdown.IsInScript(step),
			Polled:      step.Polled,
			OutputBytes: step.OutputBytes,
		}
	}
	if step.Sender != (agenttree.Sender{}) {
		stored.Sender = &step.Sender
	}
	if step.RootTurnID != step.TurnID {
		stored.RootTurnID = step.RootTurnID
	}
	return stored
}

func (s *storedStep) restore() agenttree.Step {
	step := agenttree.Step{Kind: s.Kind, Name: s.Name, Start: fromNanos(s.Start), End: fromNanos(s.End)}
	step.SetTurn(s.Turn)
	step.RootTurnID = s.RootTurnID
	if s.Charge != nil {
		charge := s.Charge
		step.Project = charge.Project
		step.Tier = charge.Tier
		step.Effort = charge.Effort
		step.Tokens = event.Tokens{Input: charge.Input, Cached: charge.Cached, CacheWrite: charge.CacheWrite, Output: charge.Output}
		step.UsageKnown = step.Tokens.Known()
		step.Unmetered = !step.UsageKnown
		step.Background = charge.Background
		step.Estimated = charge.Estimated
		step.Summed = charge.Summed
		step.Prelude = rollout.Prelude{Break: charge.Break, MessageBytes: charge.MessageBytes}
	}
	if s.Tool != nil {
		tool := s.Tool
		step.CallID = tool.CallID
		step.ChildID = tool.ChildID
		step.Scripted = tool.InScript
		step.Polled = tool.Polled
		step.OutputBytes = tool.OutputBytes
	}
	if s.Sender != nil {
		step.Sender = *s.Sender
	}
	return step
}

func toNanos(at time.Time) int64 {
	if at.IsZero() {
		return 0
	}
	return at.UnixNano()
}

func fromNanos(nanos int64) time.Time { return event.Time(nanos).Local().UTC() }

func marshalSteps(steps []agenttree.Step, placeOf func(agenttree.TurnKey) place) []byte {
	stored := make([]storedStep, len(steps))
	for i := range steps {
		stored[i] = storeStep(&steps[i], placeOf)
	}
	encoded, _ := cbor.Marshal(stored) // Its types cannot fail.
	return encoded
}

// appendSteps appends the steps in a row of the table `steps`.
func appendSteps(steps []agenttree.Step, compressed []byte) ([]agenttree.Step, error) {
	encoded, err := decompress(compressed)
	if err != nil {
		return nil, err
	}
	var stored []storedStep
	if err := cborDecoder().Unmarshal(encoded, &stored); err != nil {
		return nil, err
	}
	steps = slices.Grow(steps, len(stored))
	for i := range stored {
		steps = append(steps, stored[i].restore())
	}
	return steps, nil
}

// writeSteps adds the agent's steps that have become final, and replaces the others.
func (w *rowWriter) writeSteps(agent int64, existing existingAgent, encoded encodedAgent, p *agentProgress) {
	if !p.hasWrittenSteps(encoded.open) {
		if existing.exists() {
			alsoFinal := !p.begun
			w.t.exec(`DELETE FROM steps WHERE agent = ? AND final <= ?`, agent, alsoFinal)
		}
		w.t.exec(`INSERT INTO steps VALUES (NULL, ?, false, ?)`, agent, encoded.open.compressed)
	}
	if encoded.final != nil {
		w.t.exec(`INSERT INTO steps VALUES (NULL, ?, true, ?)`, agent, encoded.final.compressed)
	}
}

package agenttree

import "github.com/spawnlink/otelcol-codex/internal/codex/event"

// ExplainInterrupts gives a cause to each of the agent's interrupted turns for which causeOf knows one.
// If a guard stopped the last turn, that becomes the cause of the agent too.
func (a *Agent) ExplainInterrupts(causeOf func(event.TurnID) event.Cause) {
	var last *Step
	for i := range a.Steps {
		step := &a.Steps[i]
		if step.Kind != StepTurn {
			continue
		}
		last = step
		isUnexplained := step.Outcome == outcomeInterrupted && !step.hasCause()
		if isUnexplained && step.TurnID != "" {
			step.Cause = causeOf(event.TurnID(step.TurnID))
		}
	}
	if last != nil && last.Cause.IsStop() {
		a.Cause = last.Cause
	}
}

// Stops returns the agent's turns that a guard has interrupted.
func (a *Agent) Stops() (turns []*Step) {
	for i := range a.Steps {
		step := &a.Steps[i]
		if step.Cause.IsStop() {
			turns = append(turns, step)
		}
	}
	return turns
}

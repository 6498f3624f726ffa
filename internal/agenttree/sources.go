package agenttree

import (
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// This file chooses between a transcript's model calls and telemetry's. No ID
// is in both, so a turn's calls come whole from one: the one that has more.
// The figure is then never below what either source gives alone, and never too high.

// comparison is how the two sources differ on some turns. Calls are told apart by their sizes.
type comparison struct {
	// onlyWritten and onlyTold count the calls that the other source lacks.
	onlyWritten, onlyTold int
	// writtenTokens and toldTokens add up the input and output of each one's calls.
	writtenTokens, toldTokens int64
	// summedTokens are those that telemetry has only from a turn's sum.
	summedTokens                    int64
	writtenEstimates, toldEstimates int
	// hasSum means that telemetry has Codex's own sum for a turn.
	hasSum bool
}

// size tells a turn's calls apart.
type size struct{ input, output int64 }

func compareCalls(written []rollout.ModelCall, told []Step) comparison {
	var c comparison
	unmatched := map[size]int{}
	for i := range told {
		switch step := &told[i]; {
		case step.Kind == StepTurn:
			c.hasSum = c.hasSum || step.Reconciled
		case step.Kind != StepModel || !step.UsageKnown || step.Background:
		case step.Summed:
			c.hasSum = true
			c.summedTokens += step.Tokens.Input + step.Tokens.Output
		default:
			unmatched[size{step.Tokens.Input, step.Tokens.Output}]++
			c.onlyTold++
			c.toldTokens += step.Tokens.Input + step.Tokens.Output
			if step.Estimated {
				c.toldEstimates++
			}
		}
	}
	for i := range written {
		call := &written[i]
		if !call.Tokens.Known() {
			continue
		}
		c.writtenTokens += call.Tokens.Input + call.Tokens.Output
		if call.Estimated {
			c.writtenEstimates++
		}
		own := size{call.Tokens.Input, call.Tokens.Output}
		if unmatched[own] > 0 {
			unmatched[own]--
			c.onlyTold--
		} else {
			c.onlyWritten++
		}
	}
	return c
}

// favoursTelemetry reports that it has more, or the same calls with no more estimates.
func (c comparison) favoursTelemetry() bool {
	if c.onlyWritten+c.onlyTold == 0 {
		return c.toldEstimates <= c.writtenEstimates
	}
	return c.toldTokens > c.writtenTokens
}

// bothLackCalls reports that neither source is whole, and that no sum makes up for it.
func (c comparison) bothLackCalls() bool { return c.onlyWritten > 0 && c.onlyTold > 0 && !c.hasSum }

// isBlurred reports a turn whose calls and times may not be its own alone, after damage or migration.
// Telemetry's steps then cannot be matched with it, as they may be the same calls under another turn.
func (t *transcript) isBlurred(turn *writtenTurn) bool {
	switch {
	case turn.Damaged, turn.ID == "" && t.damaged:
		return true
	case turn.ID != "" && !turn.Started:
		return turn.isMetered()
	}
	// Migration can give all of a file's lines one time.
	return len(turn.ModelCalls) > 0 && turn.ModelCalls[0].End == turn.Start
}

// blurredFavoursTelemetry chooses once for all of the blurred turns, and for the steps that are in no turn of the transcript.
func blurredFavoursTelemetry(blurred []*writtenTurn, placed map[*writtenTurn][]Step, unplaced []Step) bool {
	if len(blurred) == 0 {
		return true
	}
	var written []rollout.ModelCall
	told := append([]Step(nil), unplaced...)
	for _, turn := range blurred {
		written = append(written, turn.ModelCalls...)
		told = append(told, placed[turn]...)
	}
	c := compareCalls(written, told)
	return c.favoursTelemetry() || c.toldTokens+c.summedTokens > c.writtenTokens
}

// appendModelCalls adds a turn's calls from one source, and from the other those that the first cannot have.
// It leaves out what telemetry has only from a sum.
func appendModelCalls(steps []Step, turn *writtenTurn, told []Step, fromTelemetry bool) []Step {
	var logged *Step
	var charged int
	preludes := map[size]rollout.Prelude{}
	for i := 0; fromTelemetry && i < len(turn.ModelCalls); i++ {
		call := &turn.ModelCalls[i]
		preludes[size{call.Tokens.Input, call.Tokens.Output}] = call.Prelude
	}
	for i := range told {
		step := &told[i]
		switch {
		case step.Kind != StepModel || step.Summed:
		case fromTelemetry || !step.mayBeWritten():
			steps = append(steps, *step)
			steps[len(steps)-1].Prelude = preludes[size{step.Tokens.Input, step.Tokens.Output}]
			if step.IsCharged() && !step.Background {
				charged++
			}
		case step.UsageKnown && !step.Estimated:
			logged = step
		}
	}
	for i := range turn.ModelCalls {
		written := turn.underRoot(turn.ModelCalls[i])
		call := turn.modelStep(&written)
		if call.Estimated && logged != nil {
			call.Tier = logged.Tier
		}
		// No log shows a call that has no usage.
		if !fromTelemetry || (call.Unmetered && charged < len(turn.ModelCalls)) {
			steps = append(steps, call)
			charged++
		}
	}
	return steps
}

// mayBeWritten reports one of telemetry's model calls that a transcript can have too. It has no failed request.
func (s *Step) mayBeWritten() bool {
	hasFailed := s.Cause.Type != "" && !s.UsageKnown
	return s.Kind == StepModel && !s.Background && !hasFailed
}

// appendSummed adds what telemetry has only from a sum, as it is.
func appendSummed(steps, told []Step) []Step {
	for i := range told {
		if told[i].Kind == StepModel && told[i].Summed {
			steps = append(steps, told[i])
		}
	}
	return steps
}

// appendRest adds what Codex's sum for a turn has beyond the tokens that are counted. Only that sum has an answer that was cut off.
func appendRest(steps, told []Step, counted event.Tokens) []Step {
	var sum event.Tokens
	var rest Step
	for i := range told {
		switch step := &told[i]; {
		case step.Kind == StepTurn:
			sum = sum.Plus(step.Tokens)
		case step.Kind == StepModel && step.Summed:
			rest = *step
		}
	}
	rest.Tokens = sum.Beyond(counted).Clamped()
	if !rest.Summed || rest.Tokens.Input == 0 {
		return steps
	}
	return append(steps, rest)
}

func ownTokens(steps []Step) (sum event.Tokens) {
	for i := range steps {
		if steps[i].Kind == StepModel && !steps[i].Background {
			sum = sum.Plus(steps[i].Tokens)
		}
	}
	return sum
}

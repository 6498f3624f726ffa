package agenttree

import (
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// This file chooses between a transcript's model calls and telemetry's. No ID is in both, so all of a turn's calls
// come from one source: the one that has more. The figure is then never below what either source gives alone, and never too high.

// sourceChoice says which source a turn's model calls are taken from.
type sourceChoice uint8

const (
	useTranscript sourceChoice = iota
	useTelemetry
)

// callSize stands in for the ID that a model call lacks. Two calls of one turn with equal sizes are taken for the same call.
type callSize struct{ input, output int64 }

func sizeOf(tokens event.Tokens) callSize {
	return callSize{input: tokens.Input, output: tokens.Output}
}

func (s callSize) total() int64 { return s.input + s.output }

// comparison is how the two sources differ on the model calls of some turns.
type comparison struct {
	transcript, telemetry sourceCounts
	// summedTokens are the tokens that telemetry has only from Codex's sum for a turn. They are not in telemetry.tokens.
	summedTokens int64
	// hasSum means that telemetry has Codex's own sum for a turn.
	hasSum bool
}

// sourceCounts is about one source's calls that have usage.
type sourceCounts struct {
	// tokens adds up their input and output.
	tokens int64
	// unmatched counts the calls that the other source lacks.
	unmatched int
	// estimated counts the calls whose price is an estimate.
	estimated int
}

func (c *sourceCounts) add(size callSize, isEstimated bool) {
	c.tokens += size.total()
	c.unmatched++
	if isEstimated {
		c.estimated++
	}
}

func compareCalls(inTranscript []rollout.ModelCall, inTelemetry []Step) comparison {
	var c comparison
	unmatchedInTelemetry := map[callSize]int{}
	for i := range inTelemetry {
		step := &inTelemetry[i]
		if step.Kind == StepTurn && step.Reconciled {
			c.hasSum = true
		}
		if !step.isOwnModelCall() || !step.UsageKnown {
			continue
		}
		size := sizeOf(step.Tokens)
		if step.Summed {
			c.hasSum = true
			c.summedTokens += size.total()
			continue
		}
		c.telemetry.add(size, step.Estimated)
		unmatchedInTelemetry[size]++
	}
	for i := range inTranscript {
		call := &inTranscript[i]
		if !call.Tokens.Known() {
			continue
		}
		size := sizeOf(call.Tokens)
		c.transcript.add(size, call.Estimated)
		if unmatchedInTelemetry[size] > 0 {
			unmatchedInTelemetry[size]--
			c.telemetry.unmatched--
			c.transcript.unmatched--
		}
	}
	return c
}

// betterSource returns the source with more tokens or, if both have the same calls, the one with fewer estimates.
func (c comparison) betterSource() sourceChoice {
	haveSameCalls := c.transcript.unmatched == 0 && c.telemetry.unmatched == 0
	switch {
	case haveSameCalls && c.telemetry.estimated <= c.transcript.estimated:
		return useTelemetry
	case !haveSameCalls && c.telemetry.tokens > c.transcript.tokens:
		return useTelemetry
	}
	return useTranscript
}

// bothLackCalls reports that neither source is whole, and that no sum makes up for it.
func (c comparison) bothLackCalls() bool {
	return c.transcript.unmatched > 0 && c.telemetry.unmatched > 0 && !c.hasSum
}

// appendComparedModelCalls adds the model calls of a turn that both sources have, from the better source.
// It notes on the turn whether both sources lack calls.
func appendComparedModelCalls(steps []Step, turn *transcriptTurn, inTelemetry []Step, d *draft) []Step {
	compared := compareCalls(turn.ModelCalls, inTelemetry)
	// Once a turn is partly folded, the calls that showed a loss may be gone, so an earlier finding stands.
	keepsEarlierFinding := turn.bothLackCalls && isFolded(toTime(turn.Start), d.foldedUntil)
	turn.bothLackCalls = compared.bothLackCalls() || keepsEarlierFinding

	firstCall := len(steps)
	steps = appendModelCalls(steps, turn, inTelemetry, compared.betterSource())
	counted := ownTokens(steps[firstCall:]).Plus(d.folded.turnTokens[turn.key])
	return appendRestOfSum(steps, inTelemetry, counted)
}

// isBlurred reports whether a turn's calls and times may not be its own alone, after damage or Codex's migration of the file.
// Such a turn cannot be compared by itself, since telemetry may have the same calls under another turn.
func (t *transcript) isBlurred(turn *transcriptTurn) bool {
	mayHaveLostID := turn.ID == "" && t.damaged
	if turn.Damaged || mayHaveLostID {
		return true
	}
	if turn.lacksFirstLine() {
		return turn.hasUsage()
	}
	// Migration can give all of a file's lines one time.
	return len(turn.ModelCalls) > 0 && turn.ModelCalls[0].End == turn.Start
}

// chooseForBlurredTurns chooses one source for all of the blurred turns together with the unplaced steps.
func (t *transcript) chooseForBlurredTurns(turns []*transcriptTurn, placed placement) sourceChoice {
	if !slices.ContainsFunc(turns, t.isBlurred) {
		return useTelemetry
	}
	var inTranscript []rollout.ModelCall
	inTelemetry := slices.Clone(placed.unplaced)
	for _, turn := range turns {
		if t.isBlurred(turn) {
			inTranscript = append(inTranscript, turn.ModelCalls...)
			inTelemetry = append(inTelemetry, placed.inTurn[turn]...)
		}
	}
	compared := compareCalls(inTranscript, inTelemetry)
	telemetryHasMoreWithSums := compared.telemetry.tokens+compared.summedTokens > compared.transcript.tokens
	if telemetryHasMoreWithSums {
		return useTelemetry
	}
	return compared.betterSource()
}

// appendBlurredModelCalls adds a blurred turn's model calls. What telemetry has from a sum counts only with telemetry's calls.
func appendBlurredModelCalls(steps []Step, turn *transcriptTurn, inTelemetry []Step, source sourceChoice) []Step {
	steps = appendModelCalls(steps, turn, inTelemetry, source)
	if source == useTranscript {
		return steps
	}
	for i := range inTelemetry {
		if inTelemetry[i].isSummedCall() {
			steps = append(steps, inTelemetry[i])
		}
	}
	return steps
}

// appendModelCalls adds a turn's model calls from the chosen source, and from the other source the calls that the chosen one cannot have.
// It leaves out what telemetry has only from a sum.
func appendModelCalls(steps []Step, turn *transcriptTurn, inTelemetry []Step, source sourceChoice) []Step {
	// Only a transcript has preludes, so telemetry's calls get them from the calls of equal size.
	preludes := map[callSize]rollout.Prelude{}
	if source == useTelemetry {
		for i := range turn.ModelCalls {
			call := &turn.ModelCalls[i]
			preludes[sizeOf(call.Tokens)] = call.Prelude
		}
	}

	// lastLogged is the last of the calls left out whose tier a log has shown.
	var lastLogged *Step
	chargedCalls := 0
	for i := range inTelemetry {
		call := &inTelemetry[i]
		if call.Kind != StepModel || call.Summed {
			continue
		}
		if source == useTranscript && call.mayBeInTranscript() {
			if call.UsageKnown && !call.Estimated {
				lastLogged = call
			}
			continue
		}
		steps = append(steps, *call)
		steps[len(steps)-1].Prelude = preludes[sizeOf(call.Tokens)]
		if call.IsCharged() && !call.Background {
			chargedCalls++
		}
	}

	for i := range turn.ModelCalls {
		asSent := turn.withRootTier(turn.ModelCalls[i])
		call := turn.modelStep(&asSent)
		if call.Estimated && lastLogged != nil {
			call.Tier = lastLogged.Tier
		}
		// No log shows a call that has no usage, so such calls fill up what telemetry is short of the transcript's count.
		telemetryLacksIt := call.Unmetered && chargedCalls < len(turn.ModelCalls)
		if source == useTranscript || telemetryLacksIt {
			steps = append(steps, call)
			chargedCalls++
		}
	}
	return steps
}

// mayBeInTranscript reports whether a step from telemetry is a model call that a transcript can have too.
// A transcript has no background calls and no failed requests.
func (s *Step) mayBeInTranscript() bool {
	isFailedRequest := s.hasCause() && !s.UsageKnown
	return s.isOwnModelCall() && !isFailedRequest
}

// appendRestOfSum adds one step for what Codex's sum for a turn has beyond the counted tokens.
// The usage of an answer that was cut off is in that sum alone.
func appendRestOfSum(steps, inTelemetry []Step, counted event.Tokens) []Step {
	var sum event.Tokens
	var summedCall *Step
	for i := range inTelemetry {
		step := &inTelemetry[i]
		switch {
		case step.Kind == StepTurn:
			sum = sum.Plus(step.Tokens)
		case step.isSummedCall():
			summedCall = step
		}
	}
	uncounted := sum.Beyond(counted).Clamped()
	if summedCall == nil || uncounted.Input == 0 {
		return steps
	}
	rest := *summedCall
	rest.Tokens = uncounted
	return append(steps, rest)
}

// ownTokens adds up the usage of the model calls that are the agent's own work.
func ownTokens(steps []Step) (sum event.Tokens) {
	for i := range steps {
		if steps[i].isOwnModelCall() {
			sum = sum.Plus(steps[i].Tokens)
		}
	}
	return sum
}

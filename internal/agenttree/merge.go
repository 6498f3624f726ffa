package agenttree

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file merges an agent's transcript with its telemetry into one list of steps.
// Turns and tool calls are matched by their IDs. Model calls have none in common, and modelcalls.go chooses between them.

// placement is an agent's steps from telemetry, sorted into the own turns of its transcript.
// Each step that is not folded is in exactly one of the two fields.
type placement struct {
	// inTurn has the steps of each turn, which all carry that turn's key.
	inTurn map[*transcriptTurn][]Step
	// unplaced has the steps that are in no own turn of the transcript.
	unplaced []Step
}

// merge returns the agent's steps that are not folded, in no particular order.
// It also reports whether telemetry has work of a turn that the transcript lacks.
//
// What the comparison shows of each turn is noted on the turn, for describeCoverage.
func (t *transcript) merge(fromTelemetry draft, verdicts verdictsByAgent) (steps []Step, telemetryHasMore bool) {
	turns, stepCount := t.unfoldedTurns(fromTelemetry.foldedUntil)
	placed := t.placeSteps(fromTelemetry)
	sourceForBlurred := t.chooseForBlurredTurns(turns, placed)

	steps = make([]Step, 0, max(stepCount, len(fromTelemetry.steps)))
	for i := range placed.unplaced {
		step := &placed.unplaced[i]
		isWork := (step.IsCharged() && !step.Background) || step.CallID != ""
		telemetryHasMore = telemetryHasMore || isWork
		// An unplaced model call may be one that the transcript has in a blurred turn, and must not count twice.
		if sourceForBlurred == useTelemetry || !step.mayBeInTranscript() {
			steps = append(steps, *step)
		}
	}
	for _, turn := range turns {
		inTelemetry := placed.inTurn[turn]
		firstCall := len(steps)
		switch {
		case t.isBlurred(turn):
			steps = appendBlurredModelCalls(steps, turn, inTelemetry, sourceForBlurred)
		case len(inTelemetry) == 0:
			steps = appendModelCalls(steps, turn, nil, useTranscript)
		default:
			steps = appendComparedModelCalls(steps, turn, inTelemetry, &fromTelemetry)
		}
		steps = appendToolCalls(steps, turn, inTelemetry)

		calls := steps[firstCall:]
		for i := range calls {
			calls[i].checkChild(t.ID, verdicts)
		}
		turnStep := turn.turnStep(calls, turn == t.lastOwnTurn())
		turnStep.completeTurn(turn, inTelemetry)
		if !turnStep.isFoldedBy(fromTelemetry.foldedUntil) {
			steps = append(steps, turnStep)
		}
	}
	return steps, telemetryHasMore
}

// unfoldedTurns returns the own turns that are not wholly folded, and the number of steps that they make.
func (t *transcript) unfoldedTurns(foldedUntil time.Time) (turns []*transcriptTurn, stepCount int) {
	for _, turn := range t.ownTurns {
		calls := turn.callCount()
		if calls == 0 && isFolded(toTime(turn.End), foldedUntil) {
			continue
		}
		turns = append(turns, turn)
		stepCount += 1 + calls
	}
	return turns, stepCount
}

// placeSteps sorts telemetry's steps into the transcript's turns, and notes which of the turns telemetry has whole.
func (t *transcript) placeSteps(fromTelemetry draft) placement {
	placed := placement{inTurn: map[*transcriptTurn][]Step{}}
	for _, step := range fromTelemetry.steps {
		turn := t.turnOf(&step)
		if step.Kind == StepTurn && step.Reconciled {
			// A turn that was taken for a copy can be whole in telemetry too.
			whole := cmp.Or(turn, t.turnWithID(event.TurnID(step.TurnID)))
			if whole != nil {
				whole.isWholeInTelemetry = true
			}
		}
		switch {
		case step.isFoldedBy(fromTelemetry.foldedUntil):
			// Telemetry can repeat, or bring late, what has been folded.
		case turn == nil:
			placed.unplaced = append(placed.unplaced, step)
		default:
			step.SetTurn(turn.key)
			placed.inTurn[turn] = append(placed.inTurn[turn], step)
		}
	}
	return placed
}

// turnOf returns the own turn that one of telemetry's steps is, or is in. It returns nil if there is none.
func (t *transcript) turnOf(step *Step) *transcriptTurn {
	named := t.ownTurnNamedBy(step)
	// A model call's log names no turn, so the assembler inferred one from telemetry that may have gaps.
	// The transcript's times place such a call better.
	turnIsInferred := step.Kind == StepModel && !step.Summed
	if named != nil && !turnIsInferred {
		return named
	}
	// A transcript's times are in whole milliseconds.
	if turn := t.turnAt(step.End.Truncate(time.Millisecond), step); turn != nil {
		return turn
	}
	if turn := t.turnAt(step.Start, step); turn != nil {
		return turn
	}
	return named
}

func (t *transcript) ownTurnNamedBy(step *Step) *transcriptTurn {
	if step.TurnID == "" {
		return nil
	}
	turn := t.turnWithID(event.TurnID(step.TurnID))
	if turn == nil || !turn.isOwn {
		return nil
	}
	return turn
}

// turnAt returns the own turn that was under way at a time, unless the step's IDs rule that turn out.
func (t *transcript) turnAt(at time.Time, step *Step) *transcriptTurn {
	next := sort.Search(len(t.ownTurns), func(i int) bool { return toTime(t.ownTurns[i].Start).After(at) })
	if next == 0 {
		return nil
	}
	turn := t.ownTurns[next-1]
	namesAnotherTurn := step.TurnID != "" && turn.ID != "" && step.Kind != StepModel
	if namesAnotherTurn {
		return nil
	}
	isWithin := !at.After(toTime(turn.End))
	// A turn with no outcome may have gone on after its last line.
	mayFollowLastLine := turn.Outcome == "" && step.TurnID == ""
	if isWithin || mayFollowLastLine {
		return turn
	}
	return nil
}

// appendToolCalls adds each of a turn's tool calls once. A call that both sources have is telemetry's, which knows more of approvals.
func appendToolCalls(steps []Step, turn *transcriptTurn, inTelemetry []Step) []Step {
	// unmatched has the indexes in steps of telemetry's calls, by call ID. Some providers repeat call IDs.
	unmatched := map[string][]int{}
	for i := range inTelemetry {
		call := &inTelemetry[i]
		if call.isToolCall() {
			unmatched[call.CallID] = append(unmatched[call.CallID], len(steps))
			steps = append(steps, *call)
		}
	}
	for i := range turn.ToolCalls {
		call := turn.toolStep(&turn.ToolCalls[i])
		candidates := unmatched[call.CallID]
		match := matchByChild(steps, candidates, call.ChildID)
		if match < 0 {
			steps = append(steps, call)
			continue
		}
		steps[candidates[match]].completeToolCall(&call)
		unmatched[call.CallID] = slices.Delete(candidates, match, match+1)
	}
	return steps
}

// matchByChild chooses among the steps that share a call ID, and returns a position in candidates or -1.
// A step with the same child is best. Two calls that name different children are never the same call.
func matchByChild(steps []Step, candidates []int, childID string) int {
	exact := slices.IndexFunc(candidates, func(i int) bool { return steps[i].ChildID == childID })
	if exact >= 0 {
		return exact
	}
	return slices.IndexFunc(candidates, func(i int) bool { return steps[i].ChildID == "" || childID == "" })
}

// completeToolCall adds to a call from telemetry what only the transcript has of it.
func (s *Step) completeToolCall(fromTranscript *Step) {
	onlyTranscriptNamesChild := s.ChildID == "" && fromTranscript.ChildID != ""
	if onlyTranscriptNamesChild {
		*s = *fromTranscript
		return
	}
	s.OutputBytes = fromTranscript.OutputBytes
	s.Process = cmp.Or(s.Process, fromTranscript.Process)
	s.Polled = cmp.Or(s.Polled, fromTranscript.Polled)

	// No span has an exit code, and no log has the exit code of a command that nobody polled.
	onlyTranscriptHasExitCode := !s.hasCause() && fromTranscript.Cause.Type == event.NonzeroExit
	if onlyTranscriptHasExitCode || fromTranscript.Cause.Type == event.Denied {
		s.Cause = fromTranscript.Cause
	}

	onlyTranscriptHasApproval := s.Approval == (Approval{}) && fromTranscript.Approval != (Approval{})
	if onlyTranscriptHasApproval {
		s.Approval = fromTranscript.Approval
		askedAt := fromTranscript.Start.Add(fromTranscript.Queued)
		s.Queued = max(0, askedAt.Sub(s.Start))
	}
}

// checkChild lets a spawn keep its child only if the linker agrees.
func (s *Step) checkChild(caller lineage.AgentID, verdicts verdictsByAgent) {
	if s.ChildID == "" {
		return
	}
	verdict := verdicts[lineage.AgentID(s.ChildID)]
	linkerAgrees := verdict.Parent == caller && string(verdict.Call) == s.CallID
	if linkerAgrees {
		s.SpawnStatus = spawnLinked
		return
	}
	s.SpawnStatus = spawnUnlinked
	s.ChildID = ""
}

// completeTurn adds to the step of a transcript's turn what only telemetry has of that turn.
func (s *Step) completeTurn(turn *transcriptTurn, inTelemetry []Step) {
	for i := range inTelemetry {
		fromTelemetry := &inTelemetry[i]
		if fromTelemetry.Kind != StepTurn {
			continue
		}
		s.Sender = cmp.Or(s.Sender, fromTelemetry.Sender)
		if fromTelemetry.Project.IsPath() && !s.Project.IsPath() {
			s.Project = fromTelemetry.Project
		}
		s.completeOutcome(turn, fromTelemetry)
		if turn.Outcome == "" {
			s.End = latest(s.End, fromTelemetry.End)
		}
	}
}

// lastLineLag is how long after telemetry's end of a turn the turn's last line may be written.
const lastLineLag = time.Second

// completeOutcome keeps the transcript's outcome if that says how the turn ended, and else takes telemetry's.
// Telemetry's cause is preferred where it says the same in more detail.
func (s *Step) completeOutcome(turn *transcriptTurn, fromTelemetry *Step) {
	causesAgree := s.Cause.Type == event.OtherError || s.Cause.Type == fromTelemetry.Cause.Type
	telemetryHasEnd := fromTelemetry.Outcome != "" && !fromTelemetry.Open
	// If the transcript goes on well past telemetry's end, the turn did not end there.
	transcriptGoesOn := !fromTelemetry.End.Add(lastLineLag).After(s.End)
	switch {
	case s.Outcome == outcomeIncomplete:
		if telemetryHasEnd && !transcriptGoesOn {
			s.Outcome = fromTelemetry.Outcome
			s.Cause = fromTelemetry.Cause
			s.Open = false
		}
	case s.Outcome == outcomeFailed && causesAgree:
		s.Cause = cmp.Or(fromTelemetry.Cause, s.Cause)
		s.Cause.HTTPStatus = cmp.Or(s.Cause.HTTPStatus, turn.Cause.HTTPStatus)
	case s.Outcome == fromTelemetry.Outcome:
		s.Cause = cmp.Or(s.Cause, fromTelemetry.Cause)
	}
}

package agenttree

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// This file joins an agent's transcript with its telemetry. Turns and tool calls meet by their IDs. For model calls, see sources.go.

// describe adds a transcript to what telemetry, if there is any, has told of its agent.
func (t *transcript) describe(a *Agent, told draft, verdicts map[lineage.AgentID]lineage.Verdict) {
	steps, telemetryHasMore := t.merge(told, verdicts)
	a.Steps = steps
	a.coverage.needsTelemetry = t.isFlawed() || t.unproven || len(t.missed) > 0
	a.coverage.telemetryLacksTurn = t.telemetryLacksTurn(told.steps)
	a.coverage.knownShort = t.isShort() || t.hasUnknownChild(verdicts)
	a.Transcribed = !a.coverage.needsTelemetry && !telemetryHasMore

	a.Name = cmp.Or(t.Traits.Name, a.Name)
	a.Role = cmp.Or(a.Role, t.Traits.Role)
	a.Side = cmp.Or(t.Traits.Side, a.Side)
	if t.Traits.Side != "" {
		a.ServesID = cmp.Or(string(t.Parent), a.ServesID)
	}
	a.Client = cmp.Or(t.Client, a.Client)
	a.Opening = t.opening()
	a.Project = t.Project
	a.remotes = project.Catalog{t.Project: t.Remote}
	a.Unattended = a.Unattended || t.Unattended

	during := told.during
	for _, turn := range t.own {
		during.Cover(turn.Interval)
		a.answered = a.answered || turn.Answered
		a.Plans = a.Plans.With(turn.Plans)
		if turn.End > told.during.End {
			a.Asking = toTime(turn.Asking)
		}
	}
	during = cmp.Or(during, event.Instant(t.Start))
	a.Start = toTime(during.Start)
	a.End = toTime(during.End)
	a.LastHeard = a.End
}

func (t *transcript) opening() Opening {
	switch {
	case t.Forked || t.Source != "":
		return OpensForked
	case !t.begun:
		return OpensMidway
	}
	return OpensFresh
}

// merge returns the agent's steps that are not folded, and whether telemetry has work of a turn that the transcript lacks.
func (t *transcript) merge(told draft, verdicts map[lineage.AgentID]lineage.Verdict) (steps []Step, telemetryHasMore bool) {
	// A turn that has been folded whole costs no more work.
	var live, blurred []*writtenTurn
	size := 0
	for _, turn := range t.own {
		calls := len(turn.ModelCalls) + len(turn.ToolCalls)
		if calls == 0 && isFolded(toTime(turn.End), told.folded) {
			continue
		}
		live = append(live, turn)
		size += 1 + calls
		if t.isBlurred(turn) {
			blurred = append(blurred, turn)
		}
	}
	placed, unplaced := t.placeAll(told)
	blurredFromTelemetry := blurredFavoursTelemetry(blurred, placed, unplaced)

	steps = make([]Step, 0, max(size, len(told.steps)))
	for _, step := range unplaced {
		telemetryHasMore = telemetryHasMore || (step.IsCharged() && !step.Background) || step.CallID != ""
		if blurredFromTelemetry || !step.mayBeWritten() {
			steps = append(steps, step)
		}
	}
	for _, turn := range live {
		first := len(steps)
		switch inTelemetry := placed[turn]; {
		case t.isBlurred(turn) && blurredFromTelemetry:
			steps = appendSummed(appendModelCalls(steps, turn, inTelemetry, true), inTelemetry)
		case t.isBlurred(turn) || len(inTelemetry) == 0:
			steps = appendModelCalls(steps, turn, inTelemetry, false)
		default:
			calls := compareCalls(turn.ModelCalls, inTelemetry)
			// The calls that showed it may have been folded since.
			turn.isShort = calls.bothLackCalls() || (turn.isShort && isFolded(toTime(turn.Start), told.folded))
			steps = appendModelCalls(steps, turn, inTelemetry, calls.favoursTelemetry())
			steps = appendRest(steps, inTelemetry, ownTokens(steps[first:]).Plus(told.earlier.turnTokens[turn.key]))
		}
		steps = appendToolCalls(steps, turn, placed[turn])
		for i := first; i < len(steps); i++ {
			steps[i].checkChild(t.ID, verdicts)
		}
		step := turn.turnStep(steps[first:], placed[turn], turn == t.own[len(t.own)-1])
		if !step.isFoldedBy(told.folded) {
			steps = append(steps, step)
		}
	}
	return steps, telemetryHasMore
}

// placeAll sorts telemetry's steps into the transcript's turns, and notes which of those it has whole.
func (t *transcript) placeAll(told draft) (placed map[*writtenTurn][]Step, unplaced []Step) {
	placed = map[*writtenTurn][]Step{}
	for _, step := range told.steps {
		turn := t.place(&step)
		if step.Kind == StepTurn && step.Reconciled {
			if whole := cmp.Or(turn, t.byKey[TurnKey{id: step.TurnID}]); whole != nil {
				whole.confirmed = true
			}
		}
		switch {
		case step.isFoldedBy(told.folded):
			// Telemetry can repeat, or bring late, what has been folded.
		case turn == nil:
			unplaced = append(unplaced, step)
		default:
			step.SetTurn(turn.key)
			placed[turn] = append(placed[turn], step)
		}
	}
	return placed, unplaced
}

// place returns the turn that one of telemetry's steps is, or is in. A log names
// no turn, and the transcript's times place it better than telemetry that may have gaps.
func (t *transcript) place(step *Step) *writtenTurn {
	var named *writtenTurn
	if step.TurnID != "" {
		named = t.byKey[TurnKey{id: step.TurnID}]
	}
	if named != nil && !named.isOwn {
		named = nil
	}
	if named != nil && (step.Kind != StepModel || step.Summed) {
		return named
	}
	for _, at := range [...]time.Time{step.End.Truncate(time.Millisecond), step.Start} {
		begun := sort.Search(len(t.own), func(i int) bool { return toTime(t.own[i].Start).After(at) })
		if begun == 0 {
			continue
		}
		turn := t.own[begun-1]
		mayBe := step.TurnID == "" || turn.ID == "" || step.Kind == StepModel
		if mayBe && (!at.After(toTime(turn.End)) || (turn.Outcome == "" && step.TurnID == "")) {
			return turn
		}
	}
	return named
}

// appendToolCalls prefers telemetry's, which know of approvals, unless only the transcript names a spawn's child.
func appendToolCalls(steps []Step, turn *writtenTurn, told []Step) []Step {
	unmatched := map[string][]int{}
	for _, call := range told {
		if call.Kind != StepTurn && call.Kind != StepModel {
			unmatched[call.CallID], steps = append(unmatched[call.CallID], len(steps)), append(steps, call)
		}
	}
	for n := range turn.ToolCalls {
		call := turn.toolStep(&turn.ToolCalls[n])
		// Some providers repeat call IDs.
		twins := unmatched[call.CallID]
		i := slices.IndexFunc(twins, func(i int) bool { return steps[i].ChildID == call.ChildID })
		if i < 0 {
			i = slices.IndexFunc(twins, func(i int) bool { return steps[i].ChildID == "" || call.ChildID == "" })
		}
		if i < 0 {
			steps = append(steps, call)
			continue
		}
		steps[twins[i]].complete(call)
		unmatched[call.CallID] = slices.Delete(twins, i, i+1)
	}
	return steps
}

// complete adds to a call from telemetry what only the transcript has of it.
func (s *Step) complete(fromTranscript Step) {
	if s.ChildID == "" && fromTranscript.ChildID != "" {
		*s = fromTranscript
		return
	}
	s.OutputBytes = fromTranscript.OutputBytes
	s.Process = cmp.Or(s.Process, fromTranscript.Process)
	s.Polled = cmp.Or(s.Polled, fromTranscript.Polled)
	// No span has an exit code, and no log has that of a command which nobody polled.
	isLateOrPrinted := s.Cause.Type == "" && fromTranscript.Cause.Type == event.NonzeroExit
	if isLateOrPrinted || fromTranscript.Cause.Type == event.Denied {
		s.Cause = fromTranscript.Cause
	}
	if s.Approval == (Approval{}) && fromTranscript.Approval != (Approval{}) {
		s.Approval = fromTranscript.Approval
		s.Queued = max(0, fromTranscript.Start.Add(fromTranscript.Queued).Sub(s.Start))
	}
}

// checkChild leaves a spawn its child only if the linker agrees.
func (s *Step) checkChild(caller lineage.AgentID, verdicts map[lineage.AgentID]lineage.Verdict) {
	if s.ChildID == "" {
		return
	}
	if v := verdicts[lineage.AgentID(s.ChildID)]; v.Parent == caller && string(v.Call) == s.CallID {
		s.SpawnStatus = string(stamp.Linked)
	} else {
		s.SpawnStatus, s.ChildID = string(stamp.Unlinked), ""
	}
}

// lateWrite is how long after telemetry's end of a turn its last line may be written.
const lateWrite = time.Second

// turnStep takes the end from the transcript if that says how it was, and else from telemetry.
func (w *writtenTurn) turnStep(calls, told []Step, isLast bool) Step {
	step := w.step(StepTurn, w.Model, w.Interval)
	step.Project, step.Branch, step.Cause, step.Reconciled = w.Project, w.Branch, w.Cause, true
	step.RootTurnID = string(w.Root)
	step.Tokens = ownTokens(calls)
	step.UsageKnown = step.Tokens.Known()
	// Old files mark neither the start of a turn nor its end.
	if step.Outcome = string(w.Outcome); w.Outcome == "" && (w.Started || w.ID != "") {
		step.Outcome, step.Open = string(event.Incomplete), isLast
	}
	for i := range told {
		other := &told[i]
		if other.Kind != StepTurn {
			continue
		}
		if step.Sender = cmp.Or(step.Sender, other.Sender); other.Project.IsPath() && !step.Project.IsPath() {
			step.Project = other.Project
		}
		isCurrent := other.End.Add(lateWrite).After(step.End)
		switch {
		case step.Outcome == outcomeFailed && (step.Cause.Type == event.OtherError || step.Cause.Type == other.Cause.Type):
			step.Cause = cmp.Or(other.Cause, step.Cause)
			step.Cause.HTTPStatus = cmp.Or(step.Cause.HTTPStatus, w.Cause.HTTPStatus)
		case step.Outcome == other.Outcome && step.Outcome != string(event.Incomplete):
			step.Cause = cmp.Or(step.Cause, other.Cause)
		case step.Outcome == string(event.Incomplete) && other.Outcome != "" && !other.Open && isCurrent:
			step.Outcome, step.Cause, step.Open = other.Outcome, other.Cause, false
		}
		if w.Outcome == "" {
			step.End = latest(step.End, other.End)
		}
	}
	return step
}

func (w *writtenTurn) step(kind StepKind, name string, during event.Interval) Step {
	return Step{Kind: kind, Name: name, TurnID: w.key.id, TurnSpan: w.key.span, Start: toTime(during.Start), End: toTime(during.End)}
}

func (w *writtenTurn) modelStep(call *rollout.ModelCall) Step {
	step := w.step(StepModel, call.Model.Name, call.Interval)
	step.Tokens, step.UsageKnown, step.Unmetered = call.Tokens, call.Tokens.Known(), !call.Tokens.Known()
	step.Estimated, step.Tier, step.Effort = call.Estimated, call.Model.Tier, call.Model.Effort
	step.Answered = toTime(call.Answered)
	step.Prelude = call.Prelude
	return step
}

func (w *writtenTurn) toolStep(call *rollout.ToolCall) Step {
	step := w.step(cmp.Or(stepKinds[call.Tool.Kind], StepTool), call.Tool.Name, call.Interval)
	step.CallID, step.Cause, step.TimedOut, step.ChildID = string(call.Tool.Call), call.Cause, call.TimedOut, string(call.Child)
	step.Unmetered = call.Tool.IsBilled() && call.Cause.Type == ""
	step.describeTool(call.Tool)
	if call.Tool.IsHosted() {
		step.HostModel = w.Model
	}
	step.Queued = call.Queued
	step.OutputBytes = call.OutputBytes
	step.Approval.Wait = time.Duration(call.Approval.Duration())
	switch {
	case call.Declined || call.Cause.Type == event.Denied:
		step.Cause = event.Cause{Type: event.Denied}
		step.Approval.Decision = event.Deny
	case call.Cause.Type == event.SpawnRefused:
		step.SpawnStatus = string(stamp.Failed)
	case step.Kind == StepSpawn:
		step.SpawnStatus = string(stamp.Unlinked)
	}
	return step
}

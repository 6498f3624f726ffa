package rollout

import (
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// This file reads what led to a turn: another turn, a user's prompt, or a goal.

// goalContext begins the message with which some releases ask the model to go on with a goal, as it stands in a line.
const goalContext = `"<codex_internal_context source=\"goal\">`

// readRoot takes a line of the turn. Not every release names the root in a turn's first line, and some leave out a later turn's context.
func (r *Reader) readRoot(l line) {
	if r.Turn.Root == "" && r.Turn.ID != "" {
		r.Turn.Root = name[event.TurnID](l.getRare("root_turn_id"))
	}
}

// readUsageRoot takes a turn's usage, which names the turn itself also when Codex does not know what led to it.
func (r *Reader) readUsageRoot(l line) {
	if r.Turn.Root == "" && l.getRare("root_turn_id").Str != string(r.Turn.ID) {
		r.readRoot(l)
	}
}

// readOrigin takes a turn's first line.
func (r *Reader) readOrigin(l line) {
	r.readRoot(l)
	r.Turn.ForGoal = l.getRare("turn_attribution").Get("turn_trigger").Str == "goal"
	r.Turn.Asked = r.Turn.Asked || r.GoalJustSet
	r.GoalJustSet = false
}

// readGoalChange notes that a user has set or resumed a goal between two turns. Within a turn, the model may have.
func (r *Reader) readGoalChange(l line) {
	isInTurn := r.Turn.Started && r.Turn.Outcome == ""
	r.GoalJustSet = !isInTurn && l.get("payload.goal.status").Str == "active"
}

// readInput takes a message to the model.
func (r *Reader) readInput(l line) {
	if r.Turn.Outcome == "" && !r.Turn.Answered && strings.Contains(string(l.opening()), goalContext) {
		r.Turn.ForGoal = true
		r.changed = true
	}
}

// noteAsked reports no turn that has not started, as the files with no such line have prompts that lead to no work.
func (r *Reader) noteAsked() {
	if r.Turn.ForGoal {
		return // The user has typed into a turn that was running.
	}
	r.Turn.Asked = true
	r.changed = r.changed || r.Turn.Started
}

package guard

import (
	"errors"
	"fmt"
	"sync"

	"github.com/dustin/go-humanize/english"

	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/codex/appserver"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// maxRefusals is in how many rounds the server may say that a turn has ended, while its transcript does not.
const maxRefusals = 8

// runaway is an allowance that has passed a limit, with its open turns.
type runaway struct {
	root      lineage.AgentID
	allowance *allowance
	verdict   *limit.Verdict
	turns     []*turn
}

// attempt is what came of stopping one turn.
type attempt struct {
	isInterrupted, pausedGoal bool
	// failure is nil also if the turn had ended by itself.
	failure error
}

// stopAll interrupts all turns at once, so that no slow answer lets another turn go on.
// It returns a gap for each runaway that goes on, which the next round will try again.
func (w *watch) stopAll(runaways map[*allowance]*runaway) (gaps []string) {
	attempts := map[*runaway][]attempt{}
	var stopping sync.WaitGroup
	for _, found := range runaways {
		ofTurns := make([]attempt, len(found.turns))
		attempts[found] = ofTurns
		for i, open := range found.turns {
			stopping.Go(func() { ofTurns[i] = w.stopTurn(found, open) })
		}
	}
	stopping.Wait()

	for found, ofTurns := range attempts {
		w.logStop(found, ofTurns)
		for _, tried := range ofTurns {
			if tried.failure != nil {
				gap := fmt.Sprintf("session %s has passed %s, and is not stopped: %v", found.root, found.verdict.Flag, tried.failure)
				gaps = append(gaps, gap)
			}
		}
	}
	return gaps
}

func (w *watch) stopTurn(found *runaway, open *turn) (tried attempt) {
	// The cause comes first, so that whoever reads of the interrupt finds it.
	if err := w.noteStop(open.ID, causeOf(found.verdict)); err != nil {
		w.log(fmt.Sprintf("Warning: `tree` will not know why turn %s is interrupted: %v", open.ID, err))
	}
	// A goal that stayed active would go on after the user's next prompt. Codex lets no client pause every subagent's.
	if open.thread == found.root {
		tried.pausedGoal, tried.failure = w.server.PauseGoal(open.thread)
	}
	err := w.server.Interrupt(open.thread, open.ID)
	if appserver.IsTooLate(err) && open.reviewer != "" {
		// The server knows a turn of /review by the ID of its reviewer's.
		err = w.server.Interrupt(open.thread, open.reviewer)
	}
	tried.isInterrupted = err == nil
	if appserver.IsTooLate(err) && open.refusals < maxRefusals {
		open.refusals++
		return tried
	}
	tried.failure = errors.Join(tried.failure, err)
	return tried
}

func causeOf(verdict *limit.Verdict) event.Cause {
	cause := event.Cause{Type: event.OverMaxCost, Limit: verdict.Limit, Reached: verdict.Figure}
	if verdict.Flag == limit.PlanFlag {
		cause.Type = event.OverMaxPlan
	}
	return cause
}

func (w *watch) logStop(found *runaway, attempts []attempt) {
	interrupted := 0
	pausedGoal := false
	for _, tried := range attempts {
		if tried.isInterrupted {
			interrupted++
		}
		pausedGoal = pausedGoal || tried.pausedGoal
	}
	if interrupted == 0 && !pausedGoal {
		return
	}
	verb := "Stopped"
	if found.allowance.wasStopped {
		verb = "Stopped more of"
	}
	found.allowance.wasStopped = true
	line := fmt.Sprintf("%s a prompt's work in session %s: %s.", verb, found.root, found.verdict.Reason)
	if found.verdict.Flag != limit.CostFlag {
		line += fmt.Sprintf(" It had cost %s.", view.FormatUSD(found.allowance.tally.Work().USD))
	}
	switch turns := english.Plural(interrupted, "turn", ""); {
	case interrupted == 0:
		line += " Paused the goal."
	case pausedGoal:
		line += " Interrupted " + turns + ", and paused the goal."
	default:
		line += " Interrupted " + turns + "."
	}
	w.log(line)
}

package guard

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/codex/appserver"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// unwrittenLimit is how long a turn may be missing from the transcripts before that is worth a warning.
// The TUI makes up each session's title in a short turn that has none.
const unwrittenLimit = 30 * time.Second

// server is what a watch needs of an appserver.Client.
type server interface {
	Threads() map[lineage.AgentID]appserver.Thread
	Interrupt(thread lineage.AgentID, turn event.TurnID) error
	PauseGoal(thread lineage.AgentID) (bool, error)
	RateLimits() (json.RawMessage, error)
}

// watch holds the sessions of one server to the limits.
type watch struct {
	limits   limit.Limits
	server   server
	sessions *sessions
	account  account
	// noteStop keeps the cause of an interrupt for `tree`.
	noteStop func(event.TurnID, event.Cause) error
	log      func(line string)
}

// round is one look at the threads that are at work.
type round struct {
	runaways map[*allowance]*runaway
	// gaps say what is not guarded just now, in sentences that stay the same for as long as they hold.
	gaps []string
}

// check stops whatever has passed a limit, and returns what it cannot guard.
func (w *watch) check(prices limit.Prices, now time.Time) (gaps []string) {
	r := round{runaways: map[*allowance]*runaway{}}
	working, err := w.sessions.update(w.server.Threads(), prices, now)
	if err != nil {
		r.gaps = append(r.gaps, err.Error())
	}
	for _, thread := range working {
		if thread.IsActive {
			w.judge(thread, &r, now)
		}
	}
	if len(working) > 0 && isFull(w.sessions.home) {
		r.gaps = append(r.gaps, fmt.Sprintf("the disk of %s is full, so Codex cannot write what its work costs", w.sessions.home))
	}
	r.gaps = append(r.gaps, w.stopAll(r.runaways)...)
	slices.Sort(r.gaps)
	return slices.Compact(r.gaps)
}

func (w *watch) judge(thread atWork, r *round, now time.Time) {
	open := thread.open
	if open == nil {
		if now.Sub(thread.unwrittenSince()) > unwrittenLimit {
			r.gaps = append(r.gaps, fmt.Sprintf("thread %s is at work, and no transcript in %s has its turn. An ephemeral thread has none",
				thread.id, w.sessions.home))
		}
		return
	}
	if thread.isLost {
		r.gaps = append(r.gaps, fmt.Sprintf("thread %s is at work, and its transcript has been removed", thread.id))
	}
	ledger := thread.ledger
	if ledger.isAdrift(open) {
		r.gaps = append(r.gaps, fmt.Sprintf("in session %s, Codex does not say for which prompt a subagent works, "+
			"so each of its turns has an allowance to itself", ledger.root))
	}
	whole := open.allowance()
	switch verdict := w.verdictOn(open, now); {
	case verdict == nil:
	case verdict.IsUnknown:
		r.gaps = append(r.gaps, fmt.Sprintf("in session %s, %s", ledger.root, verdict.Reason))
	default:
		if r.runaways[whole] == nil {
			r.runaways[whole] = &runaway{root: ledger.root, allowance: whole, verdict: verdict}
		}
		r.runaways[whole].turns = append(r.runaways[whole].turns, open)
	}
}

// unwrittenSince takes all turns of a thread that has no transcript as one, since many short ones can run away too.
func (t atWork) unwrittenSince() time.Time {
	if t.ledger == nil {
		return t.FirstActive
	}
	return t.Since
}

func (w *watch) verdictOn(open *turn, now time.Time) *limit.Verdict {
	if w.limits.MaxPlan == 0 {
		return w.limits.Check(open.work(), nil, now)
	}
	readings, isAsking := w.account.complete(open.allowance().readings, w.server, now)
	verdict := w.limits.Check(open.work(), readings, now)
	planIsUnknown := verdict != nil && verdict.IsUnknown && verdict.Flag == limit.PlanFlag
	if planIsUnknown && isAsking {
		return nil
	}
	return verdict
}

func isFull(home string) bool {
	usage, err := disk.Usage(home)
	return err == nil && usage.Total > 0 && usage.Free == 0
}

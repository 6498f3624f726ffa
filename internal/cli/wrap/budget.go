package wrap

import (
	"context"
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

const (
	budgetPoll = 200 * time.Millisecond
	// silenceLimit is how long an exec may send nothing. It usually does within a second.
	silenceLimit = 20 * time.Second
)

// budget holds a run to its limits. All that it counts is in memory, so a full disk hides nothing from it.
// Only one goroutine uses it at a time.
type budget struct {
	limit.Limits
	command launch.Command
	run     *history.Memory
	threads *ownThreads
	plan    *planWatch
	prices  *price.Follower
	// counting are the prices as a limit counts them, as of an edition of prices.
	counting limit.Prices
	edition  int
}

// watch returns why the run must stop, or nil once ctx has ended.
func (b *budget) watch(ctx context.Context) *limit.Verdict {
	if !b.IsSet() && b.threads.unrecorded == "" {
		return nil
	}
	sessions := b.follow()
	expected := time.Now()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(budgetPoll):
		}
		// Codex may end meanwhile, and that is no reason to doubt the figures.
		steady := context.WithoutCancel(ctx)
		if verdict := b.checkLatest(steady, sessions); verdict != nil {
			return verdict
		}
		if b.awaitsPrompt() {
			expected = time.Now()
		}
		if time.Since(expected) > silenceLimit && b.isBlind(steady) {
			return b.silent()
		}
	}
}

// follow gives every call a price, if only an assumed one.
func (b *budget) follow() *history.Follower {
	var assuming price.Table
	return b.run.Follow(history.FollowOptions{All: true, Transcripts: b.threads.transcripts, Prices: func() (price.Table, int) {
		if listed, edition := b.prices.Edition(); edition != b.edition {
			b.counting = limit.NewPrices(listed)
			b.edition = edition
			assuming = b.counting.Table()
		}
		return assuming, b.edition
	}})
}

// checkLatest reads what is new, and judges the run so far.
func (b *budget) checkLatest(ctx context.Context, sessions *history.Follower) (verdict *limit.Verdict) {
	err := sessions.Update(ctx, time.Now(), func(followed []history.Followed) error {
		tree := treeOf(followed)
		b.threads.add(tree)
		work := b.counting.WorkOf(tree)
		readings, isAsking := b.plan.during(tree, work)
		if isAsking {
			// No reading is overdue while one is on its way.
			work.MostAnswers = 0
		}
		verdict = b.Check(work, readings, time.Now())
		return b.run.Err()
	})
	if verdict == nil && err != nil && b.IsSet() {
		return b.unreadable(err)
	}
	return verdict
}

// checkEnded judges a run that has ended by itself. It leaves the tree at other prices than the listed ones.
func (b *budget) checkEnded(ctx context.Context, tree *agenttree.Tree) *limit.Verdict {
	if b.isBlind(ctx) {
		return b.silent()
	}
	counting := limit.NewPrices(b.prices.Table())
	tree.Derive(counting.Table(), time.Time{})
	work := counting.WorkOf(tree)
	if len(tree.Plans()) > 0 {
		// The run was on a plan, and no reading is still to come, however short it was.
		work.MostAnswers = max(work.MostAnswers, limit.BlindCalls)
	}
	return b.Check(work, b.plan.atEnd(tree, work), time.Now())
}

func treeOf(followed []history.Followed) *agenttree.Tree {
	tree := &agenttree.Tree{}
	for _, session := range followed {
		tree.Sessions = append(tree.Sessions, session.Session)
	}
	return tree
}

// awaitsPrompt reports whether Codex may still be reading its input, before which it exports nothing.
func (b *budget) awaitsPrompt() bool {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return b.command.ReadsPrompt()
	}
	return isBeingWritten(os.Stdin)
}

// isBlind reports whether a limited exec has sent nothing. Other frontends may rightly be silent while they wait for a person.
func (b *budget) isBlind(ctx context.Context) bool {
	if !b.IsSet() || b.command.Frontend() != launch.FrontendExec {
		return false
	}
	heard, err := b.run.LastReceived(ctx)
	return err == nil && heard.IsZero()
}

func (b *budget) silent() *limit.Verdict {
	return b.Unknown(b.Flag(), fmt.Sprintf("no telemetry came, so %s could not count anything", b.Flag()))
}

func (b *budget) unreadable(err error) *limit.Verdict {
	return b.Unknown(b.Flag(), fmt.Sprintf("its records cannot be read: %v", err))
}

// assume returns what the calls with no price count as, and the model whose rates they get.
func assume(tree *agenttree.Tree, listed price.Table) (usd float64, dearest string) {
	counting := limit.NewPrices(listed)
	for agent := range tree.Agents() {
		for i := range agent.Steps {
			if call := &agent.Steps[i]; call.Cost.Unpriced > 0 {
				cost, model := counting.Cost(call.Call())
				usd += cost
				dearest = model
			}
		}
	}
	return usd, dearest
}

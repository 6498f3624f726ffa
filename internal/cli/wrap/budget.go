package wrap

import (
	"context"
	"errors"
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

// budget holds a run to its limits.
type budget struct {
	limit.Limits
	command launch.Command
	run     *history.Store
	threads *ownThreads
	prices  *price.Follower
}

func (b budget) errSilent() error {
	return fmt.Errorf("no telemetry came, so %s could not count anything", b.Flag())
}

// watch returns why the run must stop, or nil once ctx has ended. A cost that
// cannot be known is a reason too: it is never taken for none.
func (b budget) watch(ctx context.Context) error {
	sessions := b.follow()
	for expected := time.Now(); b.Flag() != "" || b.threads.unrecorded != ""; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(budgetPoll):
		}
		if b.awaitsPrompt() {
			expected = time.Now()
		}
		var reason error
		// A query that is canceled ends in the background, and can make files in a folder that is being removed.
		err := sessions.Update(context.WithoutCancel(ctx), time.Now(), func(followed []history.Followed) error {
			tree := treeOf(followed)
			if reason = b.check(tree); len(followed) == 0 && time.Since(expected) > silenceLimit && b.isBlind(context.WithoutCancel(ctx)) {
				reason = b.errSilent()
			}
			b.threads.add(tree)
			return nil
		})
		if err != nil && ctx.Err() == nil && b.Flag() != "" {
			return fmt.Errorf("its cost cannot be read: %w", err)
		}
		if reason != nil {
			return reason
		}
	}
	return nil
}

func treeOf(followed []history.Followed) *agenttree.Tree {
	tree := &agenttree.Tree{}
	for _, session := range followed {
		tree.Sessions = append(tree.Sessions, session.Session)
	}
	return tree
}

// follow gives every call a price, if only an assumed one.
func (b budget) follow() *history.Follower {
	var assuming price.Table
	var known int
	return b.run.Follow(history.FollowOptions{All: true, Transcripts: b.threads.transcripts, Prices: func() (price.Table, int) {
		if prices, edition := b.prices.Edition(); edition != known {
			assuming, known = limit.NewPrices(prices).Table(), edition
		}
		return assuming, known
	}})
}

// awaitsPrompt reports whether Codex may still be reading its input, before which it exports nothing.
func (b budget) awaitsPrompt() bool {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return b.command.ReadsPrompt()
	}
	return isBeingWritten(os.Stdin)
}

// isBlind reports whether a limited exec has sent nothing. Other frontends may rightly be silent while they wait for a person.
func (b budget) isBlind(ctx context.Context) bool {
	if b.Flag() == "" || b.command.Frontend() != launch.FrontendExec {
		return false
	}
	heard, err := b.run.LastHeard(ctx)
	return err == nil && heard.IsZero()
}

func (b budget) check(tree *agenttree.Tree) error {
	work := limit.NewPrices(b.prices.Table()).WorkOf(tree)
	if verdict := b.Check(work, tree.Plans(), time.Now()); verdict != nil {
		return errors.New(verdict.Reason)
	}
	return nil
}

// assume returns what the calls with no price would cost on the dearest model that Codex lists, and its name.
func assume(tree *agenttree.Tree, prices price.Table) (usd float64, dearest string) {
	assuming := limit.NewPrices(prices)
	for agent := range tree.Agents() {
		for i := range agent.Steps {
			if call := &agent.Steps[i]; call.Cost.Unpriced > 0 {
				cost, model := assuming.Cost(call.Call())
				usd, dearest = usd+cost, model
			}
		}
	}
	return usd, dearest
}

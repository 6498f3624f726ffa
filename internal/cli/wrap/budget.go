package wrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

const (
	budgetPoll = 200 * time.Millisecond
	// blindCalls is how many calls of a model may end with no usage before the first that has any.
	blindCalls = 3
	// silenceLimit is how long an exec may send nothing. It usually does within a second.
	silenceLimit = 20 * time.Second
)

// maxCost is the flag --max-cost, in US dollars. Zero is no limit.
type maxCost float64

func (m *maxCost) Set(text string) error {
	usd, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if err != nil || !(usd > 0) || math.IsInf(usd, 0) {
		return errors.New("give an amount of US dollars above 0, such as 2.50")
	}
	*m = maxCost(usd)
	return nil
}

func (m *maxCost) String() string { return strconv.FormatFloat(float64(*m), 'f', -1, 64) }

func (*maxCost) Type() string { return "USD" }

// limits are the flags that stop a run.
type limits struct {
	maxCost maxCost
	maxPlan maxPlan
}

// flag names one that is set, or is empty.
func (l limits) flag() string {
	switch {
	case l.maxCost > 0:
		return "--max-cost"
	case l.maxPlan > 0:
		return "--max-plan"
	}
	return ""
}

// budget holds a run to its limits.
type budget struct {
	limits
	command launch.Command
	run     *history.Store
	threads *ownThreads
	prices  *price.Follower
}

func (b budget) errSilent() error {
	return fmt.Errorf("no telemetry came, so %s could not count anything", b.flag())
}

// watch returns why the run must stop, or nil once ctx has ended. A cost that
// cannot be known is a reason too: it is never taken for none.
func (b budget) watch(ctx context.Context) error {
	sessions := b.follow()
	for expected := time.Now(); b.flag() != "" || b.threads.unrecorded != ""; {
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
			if reason = cmp.Or(b.checkCost(tree), b.maxPlan.check(tree, time.Now())); len(followed) == 0 && time.Since(expected) > silenceLimit && b.isBlind(context.WithoutCancel(ctx)) {
				reason = b.errSilent()
			}
			b.threads.add(tree)
			return nil
		})
		if err != nil && ctx.Err() == nil && b.flag() != "" {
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
			assuming, known = prices.OrHighest(codex.ListedModels()), edition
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
	if b.flag() == "" || b.command.Frontend() != launch.FrontendExec {
		return false
	}
	heard, err := b.run.LastHeard(ctx)
	return err == nil && heard.IsZero()
}

func (b budget) checkCost(tree *agenttree.Tree) error {
	if b.maxCost == 0 {
		return nil
	}
	spent, verb := tree.Spent().USD, "had"
	if spent < float64(b.maxCost) {
		return uncountable(tree)
	}
	for charge, cost := range tree.Charges() {
		if _, listed := b.prices.Table().Cost(price.Call{Model: charge.Model, Tier: charge.Tier}); cost.Priced > 0 && !listed {
			verb = "may have"
		}
	}
	return fmt.Errorf("it %s cost %s, and --max-cost is %s", verb, view.FormatUSD(spent), b.maxCost.String())
}

// assume returns what the calls with no price would cost on the dearest model that Codex lists, and its name.
func assume(tree *agenttree.Tree, prices price.Table) (usd float64, dearest string) {
	highest := prices.Highest(codex.ListedModels())
	for agent := range tree.Agents() {
		for i := range agent.Steps {
			if call := &agent.Steps[i]; call.Cost.Unpriced > 0 {
				cost, model := highest(call.Call())
				usd, dearest = usd+cost, model
			}
		}
	}
	return usd, dearest
}

// uncountable tells of the first model whose calls have no usage.
// Each is judged by itself, as a child may have another provider than its parent.
func uncountable(tree *agenttree.Tree) error {
	answers, hasUsage := map[string]int{}, map[string]bool{}
	for agent := range tree.Agents() {
		for charge, cost := range agent.Charges {
			hasUsage[charge.Model] = hasUsage[charge.Model] || cost.Calls() > 0
			// A failed call looks like one without usage until its log comes, so the agent must have had an answer.
			if agent.UsageUnknown && !charge.IsTool {
				answers[charge.Model] += cost.Unmetered
			}
		}
	}
	for _, model := range slices.Sorted(maps.Keys(answers)) {
		if answers[model] >= blindCalls && !hasUsage[model] {
			return fmt.Errorf("the provider of the model %q reports no usage, so --max-cost cannot count it", model)
		}
	}
	return nil
}

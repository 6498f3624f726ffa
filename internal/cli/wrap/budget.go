package wrap

import (
	"context"
	"errors"
	"fmt"
	"iter"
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
	budgetPoll = 100 * time.Millisecond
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

// budget holds a run to a cost.
type budget struct {
	limit   maxCost
	command launch.Command
	run     *history.Store
	prices  func() price.Table
}

var errSilent = errors.New("no telemetry came, so --max-cost could not count anything")

// watch returns why the run must stop, or nil once ctx has ended. A cost that
// cannot be known is a reason too: it is never taken for none.
func (b budget) watch(ctx context.Context) error {
	expected := time.Now()
	for checked := history.Revision(0); b.limit > 0; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(budgetPoll):
		}
		if b.awaitsPrompt() {
			expected = time.Now()
		}
		var reason error
		revision, err := b.run.Revision(ctx)
		if err == nil && revision != checked {
			checked = revision
			reason, err = b.check(ctx)
		} else if time.Since(expected) > silenceLimit && b.isBlind(ctx) {
			reason = errSilent
		}
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("its cost cannot be read: %w", err)
		}
		if reason != nil {
			return reason
		}
	}
	return nil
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
	if b.limit == 0 || b.command.Frontend() != launch.FrontendExec {
		return false
	}
	heard, err := b.run.LastHeard(ctx)
	return err == nil && heard.IsZero()
}

func (b budget) check(ctx context.Context) (reason, err error) {
	prices := b.prices()
	tree, err := b.run.WholeTree(ctx, history.TreeOptions{Prices: prices})
	if err != nil {
		return nil, err
	}
	assumed, _ := assume(tree, prices)
	switch spent := tree.Spent().USD + assumed; {
	case spent < float64(b.limit):
		return uncountable(tree), nil
	case assumed > 0:
		return fmt.Errorf("it may have cost %s, and --max-cost is %s", view.FormatUSD(spent), b.limit.String()), nil
	default:
		return fmt.Errorf("it had cost %s, and --max-cost is %s", view.FormatUSD(spent), b.limit.String()), nil
	}
}

// assume returns what the calls with no price would cost on the dearest model that Codex lists, and its name.
func assume(tree *agenttree.Tree, prices price.Table) (usd float64, dearest string) {
	highest := prices.Highest(codex.ListedModels())
	for _, call := range modelCalls(tree) {
		if call.Cost.Unpriced > 0 {
			cost, model := highest(call.Call())
			usd, dearest = usd+cost, model
		}
	}
	return usd, dearest
}

// uncountable tells of the first model whose calls have no usage.
// Each is judged by itself, as a child may have another provider than its parent.
func uncountable(tree *agenttree.Tree) error {
	answers, hasUsage := map[string]int{}, map[string]bool{}
	for agent, call := range modelCalls(tree) {
		hasUsage[call.Name] = hasUsage[call.Name] || call.UsageKnown
		// A failed call looks like one without usage until its log comes, so the agent must have had an answer.
		if agent.UsageUnknown && call.Unmetered {
			answers[call.Name]++
		}
	}
	for _, model := range slices.Sorted(maps.Keys(answers)) {
		if answers[model] >= blindCalls && !hasUsage[model] {
			return fmt.Errorf("the provider of the model %q reports no usage, so --max-cost cannot count it", model)
		}
	}
	return nil
}

func modelCalls(tree *agenttree.Tree) iter.Seq2[*agenttree.Agent, *agenttree.Step] {
	return func(yield func(*agenttree.Agent, *agenttree.Step) bool) {
		for _, session := range tree.Sessions {
			for agent := range session.Agents() {
				for i := range agent.Steps {
					if step := &agent.Steps[i]; step.Kind == agenttree.StepModel && !yield(agent, step) {
						return
					}
				}
			}
		}
	}
}

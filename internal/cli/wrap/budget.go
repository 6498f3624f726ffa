package wrap

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

const (
	budgetPoll = 100 * time.Millisecond
	// blindCalls is how many calls of a model may end with no usage before the first that has any.
	blindCalls = 3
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
	limit  maxCost
	run    *history.Store
	prices price.Table
}

// watch returns why the run must stop, or nil once ctx has ended. A cost that
// cannot be known is a reason too: it is never taken for none.
func (b budget) watch(ctx context.Context) error {
	for checked := history.Revision(0); b.limit > 0; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(budgetPoll):
		}
		var reason error
		revision, err := b.run.Revision(ctx)
		if err == nil && revision != checked {
			checked = revision
			reason, err = b.check(ctx)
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

func (b budget) check(ctx context.Context) (reason, err error) {
	tree, err := b.run.WholeTree(ctx, history.TreeOptions{Prices: b.prices})
	if err != nil {
		return nil, err
	}
	if spent := tree.Spent().USD; spent >= float64(b.limit) {
		return fmt.Errorf("it had cost %s, and --max-cost is %s", view.FormatUSD(spent), b.limit.String()), nil
	}
	return uncountable(tree), nil
}

// uncountable tells of the first model whose calls have no price, or no usage.
// Each is judged by itself, as a child may have another provider than its parent.
func uncountable(tree *agenttree.Tree) error {
	answers, hasUsage := map[string]int{}, map[string]bool{}
	for agent, call := range modelCalls(tree) {
		if call.Cost.Unpriced > 0 {
			return fmt.Errorf("the model %s has no price, so --max-cost cannot count it. "+
				"Give it one with --prices FILE, in US dollars a million tokens, as in %s", call.ModelAndTier(), examplePrice(call))
		}
		hasUsage[call.Name] = hasUsage[call.Name] || call.UsageKnown
		// A failed call looks like one without usage until its log comes, so the agent must have had an answer.
		if agent.UsageUnknown && call.Cause.Type == "" {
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

// examplePrice is a line for --prices that would give the call a price.
func examplePrice(call *agenttree.Step) string {
	const rates = "input: 1.25, cached_input: 0.125, output: 10"
	if call.Tier == "" {
		return fmt.Sprintf("%q: {%s}", call.Name, rates)
	}
	return fmt.Sprintf("%q: {%s, tiers: {%q: {%s}}}", call.Name, rates, call.Tier, rates)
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

package wrap

import (
	"context"
	"errors"
	"fmt"
	"math"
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
	// blindCalls is how many model calls may end with no usage before the first that has any.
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
	usage, err := b.run.Usage(ctx, history.UsageQuery{By: []history.Dimension{history.ByModel}}, b.prices)
	if err != nil {
		return nil, err
	}
	if spent := usage.Total.Cost.USD; spent >= float64(b.limit) {
		return fmt.Errorf("it had cost %s, and --max-cost is %s", view.FormatUSD(spent), b.limit.String()), nil
	}
	for _, row := range usage.Rows {
		if row.Cost.Unpriced > 0 {
			return fmt.Errorf("the model %q has no price, so --max-cost cannot count it. Give it one with --prices FILE, "+
				"in US dollars a million tokens, as in %q: {input: 1.25, cached_input: 0.125, output: 10}", row.Key[0], row.Key[0]), nil
		}
	}
	if usage.Total.Cost.Calls() > 0 {
		return nil, nil
	}
	tree, err := b.run.WholeTree(ctx, history.TreeOptions{})
	if err == nil && answeredCalls(tree) >= blindCalls {
		return errors.New("its model provider reports no usage, so --max-cost cannot count it"), nil
	}
	return nil, err
}

func answeredCalls(tree *agenttree.Tree) (calls int) {
	for _, session := range tree.Sessions {
		for agent := range session.Agents() {
			for _, step := range agent.Steps {
				if step.Kind == agenttree.StepModel && step.Cause.Type == "" {
					calls++
				}
			}
		}
	}
	return calls
}

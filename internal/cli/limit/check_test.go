package limit

import (
	"slices"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

var now = time.Date(2027, time.January, 2, 12, 0, 0, 0, time.UTC)

func reading(limit string, usedPercent float64, resetsIn time.Duration) rollout.Plan {
	window := rollout.Window{UsedPercent: usedPercent, Minutes: 300, Resets: event.Time(now.Add(resetsIn).UnixNano())}
	return rollout.Plan{Limit: limit, At: event.Time(now.UnixNano()), Windows: [2]rollout.Window{window}}
}

func TestCheck(t *testing.T) {
	const spark = "GPT-5.3-Codex-Spark"
	limits := Limits{MaxCost: 5, MaxPlan: 80}
	roomy := reading("", 10, time.Hour)
	for name, c := range map[string]struct {
		work     Work
		readings rollout.Plans
		want     *Verdict
	}{
		"within both":        {Work{USD: 4.99, MostAnswers: 9}, rollout.Plans{reading("", 79, time.Hour)}, nil},
		"no reading yet":     {Work{MostAnswers: BlindCalls - 1}, nil, nil},
		"a window has reset": {Work{MostAnswers: 9}, rollout.Plans{reading("", 95, -time.Second)}, nil},
		"another model's":    {Work{Models: []string{"gpt-5.3-codex"}}, rollout.Plans{roomy, reading(spark, 95, time.Hour)}, nil},
		"cost":               {Work{USD: 5}, nil, &Verdict{CostFlag, 5, 5, false, "it had cost $5.00, and --max-cost is 5"}},
		"an assumed cost": {
			Work{USD: 6, IsAssumed: true},
			nil,
			&Verdict{CostFlag, 5, 6, false, "it may have cost $6.00, and --max-cost is 5"},
		},
		"the plan, before any work": {
			Work{},
			rollout.Plans{reading("", 80, time.Hour)},
			&Verdict{PlanFlag, 80, 80, false, "the plan is used to 80% of 5 hours, and --max-plan is 80"},
		},
		"its own model's": {
			Work{Models: []string{"gpt-5.3-codex-spark"}},
			rollout.Plans{roomy, reading(spark, 95, time.Hour)},
			&Verdict{PlanFlag, 80, 95, false, "the plan's limit for " + spark + " is used to 95% of 5 hours, and --max-plan is 80"},
		},
		"only a second limit": {
			Work{MostAnswers: BlindCalls},
			rollout.Plans{reading(spark, 1, time.Hour)},
			&Verdict{PlanFlag, 80, 0, true, "Codex tells only of the limit for " + spark + ", so --max-plan cannot watch the plan's own"},
		},
		"an old reading, and no work since": {Work{MostAnswers: 9, Answered: now.Add(MaxReadingAge)}, rollout.Plans{roomy}, nil},
		"readings have stopped": {
			Work{MostAnswers: 9, Answered: now.Add(MaxReadingAge + time.Second)},
			rollout.Plans{roomy},
			&Verdict{PlanFlag, 80, 0, true, "Codex has stopped giving readings of the plan, so --max-plan cannot watch it"},
		},
		"no usage": {
			Work{Uncountable: []string{"local"}},
			nil,
			&Verdict{CostFlag, 5, 0, true, `the provider of the model "local" reports no usage, so --max-cost cannot count it`},
		},
	} {
		assert.Equal(t, c.want, limits.Check(c.work, c.readings, now), name)
		assert.Nil(t, Limits{}.Check(c.work, c.readings, now), name)
	}
}

func TestSearchesInAFirstAnswerAreNoSignThatThereIsNoPlan(t *testing.T) {
	for kind, isUnknown := range map[agenttree.StepKind]bool{agenttree.StepTool: false, agenttree.StepModel: true} {
		agent := &agenttree.Agent{Steps: slices.Repeat([]agenttree.Step{{Kind: kind, Unmetered: true}}, BlindCalls)}
		tree := &agenttree.Tree{Sessions: []*agenttree.Session{{Tops: []*agenttree.Agent{agent}}}}
		prices := NewPrices(price.Table{})
		tree.Derive(prices.Table(), time.Time{})
		verdict := Limits{MaxPlan: 80}.Check(prices.WorkOf(tree), nil, now)
		assert.Equal(t, isUnknown, verdict != nil, kind)
	}
}

func TestACallWithNoPriceCountsAsTheDearestModels(t *testing.T) {
	prices := NewPrices(price.Table{})
	usd, assumedAs := prices.Cost(price.Call{Model: "unheard-of", Output: 1e6})
	assert.InDelta(t, 75, usd, 1e-9)
	assert.Equal(t, "gpt-daybreak-red-latest", assumedAs)
	_, assumedAs = prices.Cost(price.Call{Model: "gpt-5.5", Output: 1e6})
	assert.Empty(t, assumedAs)
}

func TestFlags(t *testing.T) {
	var limits Limits
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	limits.Register(flags, "stop")
	require.NoError(t, flags.Parse([]string{"--max-cost", "$2.50", "--max-plan", "80%"}))
	assert.Equal(t, Limits{MaxCost: 2.5, MaxPlan: 80}, limits)
	for _, bad := range []string{"0", "-1", "NaN", "Inf", "much", ""} {
		require.Error(t, flags.Set("max-cost", bad), bad)
		require.Error(t, flags.Set("max-plan", bad), bad)
	}
	require.Error(t, flags.Set("max-plan", "101"))
}

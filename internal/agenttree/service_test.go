package agenttree

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

func TestServiceCapturesGiveTrueCostsAndOutcomes(t *testing.T) {
	for _, name := range capture.ServiceNames(t) {
		t.Run(name, func(t *testing.T) {
			c := capture.Load(t, name)
			twiceShuffled := capture.Shuffled(append(c.WithHooks(), c.Requests...), rand.New(rand.NewPCG(11, 11)))
			for _, agents := range []map[string]*Agent{build(t, c.Requests), build(t, twiceShuffled)} {
				for _, want := range c.Truth.Agents {
					require.Contains(t, agents, want.ID, want.Label)
					assertFigures(t, c.Truth, want, agents[want.ID])
				}
				for _, end := range c.Truth.TurnEnds {
					assert.Equal(t, end.Outcome, agents[end.Agent].Outcome)
				}
				var waited time.Duration
				for _, agent := range agents {
					waited += agent.ApprovalWait
					assert.False(t, agent.LacksEdge(), agent.ID)
				}
				assert.GreaterOrEqual(t, waited, time.Duration(len(c.Truth.Decisions))*4*time.Second)
			}
		})
	}
}

func assertFigures(t *testing.T, truth capture.Truth, want capture.Agent, got *Agent) {
	t.Helper()
	assert.Equal(t, event.Tokens{
		Input: want.InputTokens, Cached: want.CachedTokens, CacheWrite: want.CacheWriteTokens, Output: want.OutputTokens, Reasoning: want.ReasoningTokens,
	}, got.Own, want.Label)
	assert.False(t, got.UsageUnknown, want.Label)
	assert.Equal(t, len(want.Calls), got.OwnCost.Calls(), want.Label)
	assert.Len(t, want.Abandoned, got.OwnCost.Unmetered, want.Label)
	if usd, priced := want.Cost(); priced {
		assert.InDelta(t, usd, got.OwnCost.USD, 1e-7, want.Label)
	} else {
		assert.Zero(t, got.OwnCost.Priced, want.Label)
	}
	if len(want.Calls) > 0 {
		last := want.Calls[len(want.Calls)-1]
		assert.Equal(t, []string{last.Model, last.Tier, last.Effort}, []string{got.Model, got.Tier, got.Effort}, want.Label)
	}
	assert.EqualValues(t, truth.Causes[want.Label], got.Cause.Type, want.Label)
	assert.Equal(t, truth.TimedOutWaits[want.Label], got.TimedOutWaits, want.Label)
	if reported, ok := truth.TurnCosts[want.Turns[0]]; ok {
		assert.Equal(t, &reported, got.ReportedUSD, want.Label)
		assert.Less(t, got.End.Sub(got.Start), time.Minute, "a late cost log is no activity")
	}
}

func TestASummaryOfAnOldSessionIsNotTheRootsWork(t *testing.T) {
	c, err := capture.Read("testdata/memory-summary")
	require.NoError(t, err)
	root := build(t, c.Requests)["01a2ce1a-95c6-7432-a974-25705c6ddf0d"]
	assert.Equal(t, []int64{3614, 8692}, []int64{root.Own.Input, root.Background.Input})
	assert.Equal(t, "gpt-5.6-sol", root.Model)
}

func TestARootThatOnlyRanAReviewUsedNothing(t *testing.T) {
	c := capture.Load(t, "0.153.4/review-v2")
	agents := build(t, c.Requests)
	require.Len(t, agents, 2)
	for _, agent := range agents {
		assert.False(t, agent.UsageUnknown, agent.Name)
	}
}

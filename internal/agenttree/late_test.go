package agenttree

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

func TestOrdinaryDelaysAndRepeatsDoNotOutdateABuilder(t *testing.T) {
	for _, name := range capture.Names(t) {
		c := capture.Load(t, name)
		live, err := NewBuilder(nil)
		require.NoError(t, err)
		var last float64
		for i, request := range c.Requests {
			live.Advance(time.Duration((c.Truth.ArrivalSeconds[i]-last)*1e9), price.Table{})
			live.Advance(0, price.Table{})
			feed(live, request)
			last = c.Truth.ArrivalSeconds[i]
		}
		waitOut(live)
		feed(live, c.Requests...)
		waitOut(live)
		// There a turn's span is held until the turn has been taken for incomplete, and tells how it ended.
		assert.Equal(t, name == "0.177.4/held-endings-v2", live.Outdated(), name)
	}
}

func waitOut(live *Builder) *Tree {
	live.Advance(time.Minute, price.Table{})
	live.Advance(time.Minute, price.Table{})
	return live.Update(0, price.Table{})
}

func TestWithAnyDelayABuilderIsRightOrOutdated(t *testing.T) {
	figuresOf := func(a *Agent) []any {
		microdollars := math.Round(a.OwnCost.USD * 1e6)
		return []any{
			a.ParentID, a.Outcome, a.Project, a.Own, microdollars, withoutUSD(a.OwnCost),
			a.FailedCalls(), a.FailedTurns, a.RefusedSpawns,
		}
	}
	for _, name := range capture.Names(t) {
		requests := capture.Load(t, name).Requests
		whole := build(t, requests)
		for seed := range uint64(8) {
			random := rand.New(rand.NewPCG(seed, 26))
			live, err := NewBuilder(nil)
			require.NoError(t, err)
			late := random.IntN(len(requests))
			feed(live, slices.Delete(slices.Clone(requests), late, late+1)...)
			waitOut(live)
			feed(live, requests[late])
			tree := waitOut(live)
			if live.Outdated() {
				live, err = NewBuilder(nil)
				require.NoError(t, err)
				feed(live, requests...)
				tree = waitOut(live)
			}
			for agent := range tree.Agents() {
				require.Contains(t, whole, agent.ID)
				assert.Equal(t, figuresOf(whole[agent.ID]), figuresOf(agent), "%s, request %d, logs %t", name, late, requests[late].IsLogs())
			}
		}
	}
}

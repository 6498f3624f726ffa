package price

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestATableForOneSumGivesTheSameCostsAroundEachChangeOfAPrice(t *testing.T) {
	var plain Table
	remembering := plain.ForOneSum()
	east := time.FixedZone("east", 9*60*60)
	for _, model := range append(plain.Models(), "unlisted") {
		for _, tier := range knownTiers {
			for _, day := range plain.changeDays(model) {
				for _, at := range []time.Time{{}, day.Add(-time.Nanosecond), day, day.Add(23 * time.Hour)} {
					call := Call{Model: model, Tier: tier, At: at.In(east), Input: 1000, Output: 100}
					want, isListed := plain.Cost(call)
					got, ok := remembering.Cost(call)
					require.Equal(t, isListed, ok, call)
					require.InDelta(t, want, got, 0, call)
				}
			}
		}
	}
}

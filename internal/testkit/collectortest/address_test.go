package collectortest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAddressStaysClaimedUntilItsTestEnds(t *testing.T) {
	var address string
	t.Run("owner", func(t *testing.T) {
		address = FreeAddress(t)
		assert.False(t, claim(t, address))
		assert.True(t, canListen(t, address))
	})
	assert.True(t, claim(t, address))
}

package stopnoticeextension

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// test/durability has the test of a stop, since that takes the Collector's own order of extensions.

func TestANoticeOutOfRangeIsNamed(t *testing.T) {
	require.NoError(t, createDefaultConfig().(*Config).Validate())
	for _, length := range []time.Duration{0, time.Minute} {
		assert.ErrorContains(t, (&Config{Notice: length}).Validate(), "notice must be")
	}
}

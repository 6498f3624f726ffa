package moment

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestForms(t *testing.T) {
	// There, Sunday 6 September 2026 begins at one o'clock.
	santiago, err := time.LoadLocation("America/Santiago")
	require.NoError(t, err)
	now := time.Date(2026, 9, 6, 15, 30, 0, 0, santiago)
	for text, want := range map[string]string{
		"today":                     "2026-09-06T01:00:00-03:00",
		"2026-09-06":                "2026-09-06T01:00:00-03:00",
		"Yesterday":                 "2026-09-05T00:00:00-04:00",
		"week":                      "2026-08-31T00:00:00-04:00",
		"last-week":                 "2026-08-24T00:00:00-04:00",
		"month":                     "2026-09-01T00:00:00-04:00",
		"last-month":                "2026-08-01T00:00:00-04:00",
		"90m":                       "2026-09-06T14:00:00-03:00",
		"7d":                        "2026-08-30T15:30:00-04:00",
		"2026-01-31":                "2026-01-31T00:00:00-03:00",
		"2026-01-31 09:05":          "2026-01-31T09:05:00-03:00",
		"2026-01-31T09:05:00+02:00": "2026-01-31T09:05:00+02:00",
	} {
		got, err := parse(text, now)
		require.NoError(t, err)
		assert.Equal(t, want, got.Format(time.RFC3339), text)
	}
	for _, text := range []string{"", "tomorrow", "-2h", "-1d", "01/02/2026", "5"} {
		assert.Error(t, new(Moment).Set(text), text)
	}
}

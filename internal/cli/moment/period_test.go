package moment

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

func TestLastMonthInJanuaryIsDecember(t *testing.T) {
	got, err := parse("last-month", time.Date(2027, 1, 31, 12, 0, 0, 0, time.UTC))
	require.NoError(t, err)
	assert.Equal(t, time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC), got)
}

func TestThePlanBeginsWithItsShortWindow(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	window := func(length, left time.Duration) rollout.Window {
		return rollout.Window{Minutes: int64(length.Minutes()), Resets: event.Time(now.Add(left).UnixNano())}
	}
	week := window(168*time.Hour, 100*time.Hour)
	ofModel := rollout.Plan{Limit: "spark", Windows: [2]rollout.Window{window(time.Hour, time.Minute)}}
	for name, c := range map[string]struct {
		windows [2]rollout.Window
		age     time.Duration
	}{
		"after the week":   {[2]rollout.Window{week, window(5*time.Hour, 2*time.Hour)}, 3 * time.Hour},
		"only a week":      {[2]rollout.Window{week}, 68 * time.Hour},
		"reset since then": {[2]rollout.Window{window(5*time.Hour, -time.Hour), week}, time.Hour},
	} {
		start, err := startOfPlan([]rollout.Plan{ofModel, {Windows: c.windows}}, now)
		require.NoError(t, err, name)
		assert.Equal(t, c.age, now.Sub(start), name)
	}

	_, err := startOfPlan([]rollout.Plan{ofModel}, now)
	require.ErrorContains(t, err, "no transcript has one")
	_, err = startOfPlan([]rollout.Plan{{Home: "a"}, {Home: "b"}}, now)
	require.ErrorContains(t, err, "one --codex-home")
}

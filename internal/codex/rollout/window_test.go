package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

func TestAWindowFillsAtItsAveragePace(t *testing.T) {
	start := time.Unix(1_800_000_000, 0)
	for percent, want := range map[float64]time.Time{
		0:   {},
		20:  {},
		25:  start.Add(4 * time.Hour),
		100: start.Add(time.Hour),
	} {
		window := Window{UsedPercent: percent, Minutes: 300, Resets: event.Time(start.Add(5 * time.Hour).UnixNano())}
		assert.WithinDuration(t, want, window.FullAt(start.Add(time.Hour)), 0, percent)
	}
}

package view

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

func TestOnlyWindowsThatHaveNotResetAreShown(t *testing.T) {
	read := time.Date(2026, 1, 30, 9, 0, 0, 0, time.Local)
	at := func(later time.Duration) event.Time { return event.Time(read.Add(later).UnixNano()) }
	plans := []rollout.Plan{
		{At: at(0), Windows: [2]rollout.Window{{UsedPercent: 6.5, Minutes: 10080, Resets: at(72 * time.Hour)}, {UsedPercent: 42, Minutes: 299, Resets: at(time.Hour)}}},
		{Limit: "Spark\x1b", At: at(0), Windows: [2]rollout.Window{{UsedPercent: 1, Minutes: 90, Resets: at(time.Minute)}}},
	}
	for later, want := range map[time.Duration][]string{
		0: {
			"Plan (just now): 42% of 5 hours, resets 10:00 · 6.5% of the week, resets Feb 2 09:00",
			`Plan Spark\x1b (just now): 1% of 90 minutes, resets 09:01`,
		},
		2 * time.Hour:  {"Plan (2 hours ago): 6.5% of the week, resets Feb 2 09:00"},
		96 * time.Hour: {"Plan (4 days ago): reset since the last reading"},
		-time.Hour: {
			"Plan (dated in the future): 42% of 5 hours, resets 10:00 · 6.5% of the week, resets Feb 2 09:00",
			`Plan Spark\x1b (dated in the future): 1% of 90 minutes, resets 09:01`,
		},
	} {
		assert.Equal(t, want, PlanLines(plans, read.Add(later)))
	}
	assert.Len(t, newPlanWindows(plans, read.Add(2*time.Hour)), 1)
	assert.Contains(t, Live(Moment{Plans: plans, Now: read}, Screen{Columns: 100, Lines: 9})[1], "42% of 5 hours")
}

func TestThePaceOfTheShortWindow(t *testing.T) {
	start := time.Date(2026, 1, 30, 9, 0, 0, 0, time.Local)
	resets := event.Time(start.Add(5 * time.Hour).UnixNano())
	for want, c := range map[string]struct {
		percent float64
		passed  time.Duration
	}{
		"will be full at ~11:00.":                 {50, time.Hour},
		"will not be full before it resets at 14": {50, 3 * time.Hour},
		"is full until 14:00.":                    {100, time.Hour},
		"The short window reset at 14:00,":        {100, 6 * time.Hour},
	} {
		plans := []rollout.Plan{{Windows: [2]rollout.Window{{UsedPercent: c.percent, Minutes: 300, Resets: resets}}}}
		assert.Contains(t, strings.Join(paceLines(plans, start.Add(c.passed)), "\n"), want)
	}
}

package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// PlanLines says, for each limit of a ChatGPT plan, how far its windows are used and how old that reading is.
// A model's own limit is left out once its windows have reset.
func PlanLines(plans []rollout.Plan, now time.Time) (lines []string) {
	for _, plan := range plans {
		var parts []string
		for _, window := range plan.Current(now) {
			parts = append(parts, fmt.Sprintf("%s, resets %s", WindowUse(window), formatReset(window.Resets.Local(), now)))
		}
		if len(parts) == 0 && plan.Limit != "" {
			continue
		}
		if len(parts) == 0 {
			parts = append(parts, "reset since the last reading")
		}
		name := strings.TrimSpace("Plan " + terminal.Printable(plan.Limit))
		if plan.Home != "" {
			name += " in " + terminal.Printable(plan.Home)
		}
		lines = append(lines, fmt.Sprintf("%s (%s): %s", name, readingAge(plan, now), strings.Join(parts, separator)))
	}
	return lines
}

// paceLines estimates when the short window of each general limit will be full.
func paceLines(plans []rollout.Plan, now time.Time) (lines []string) {
	for _, plan := range plans {
		window := plan.Shortest()
		if !plan.IsGeneral() || window.Minutes == 0 {
			continue
		}
		reset := formatReset(window.Resets.Local(), now)
		full := window.FullAt(now)
		switch {
		case !window.Resets.Local().After(now):
			lines = append(lines, "The short window reset at "+reset+", and no transcript has a reading of a later one.")
		case window.UsedPercent >= 100:
			lines = append(lines, "The window is full until "+reset+".")
		case full.IsZero():
			lines = append(lines, "Estimate: at its pace so far, the window will not be full before it resets at "+reset+".")
		default:
			lines = append(lines, "Estimate: at its pace so far, the window will be full at ~"+formatReset(full.Local(), now)+".")
		}
	}
	return lines
}

func readingAge(plan rollout.Plan, now time.Time) string {
	switch {
	case plan.IsAhead(now):
		return "dated in the future"
	case now.Sub(plan.At.Local()) < time.Minute:
		return "just now"
	}
	return humanize.RelTime(plan.At.Local(), now, "ago", "")
}

// WindowUse gives "42% of 5 hours".
func WindowUse(window rollout.Window) string {
	const (
		hour = 60
		day  = 24 * 60
		week = 7 * 24 * 60
	)
	length := counted(int(window.Minutes), "minute")
	// Early releases wrote a minute less.
	switch rounded := int(window.Minutes+1) / hour * hour; {
	case int(window.Minutes)-rounded > 0:
	case rounded == week:
		length = "the week"
	case rounded%day == 0:
		length = counted(rounded/day, "day")
	default:
		length = counted(rounded/hour, "hour")
	}
	return humanize.FtoaWithDigits(window.UsedPercent, 1) + "% of " + length
}

func formatReset(at, now time.Time) string {
	if at.Format(time.DateOnly) == now.Local().Format(time.DateOnly) {
		return at.Format("15:04")
	}
	return at.Format("Jan 2 15:04")
}

// planWindow is a current window in JSON.
type planWindow struct {
	Limit       *string   `json:"limit"`
	Minutes     int64     `json:"window_minutes"`
	UsedPercent float64   `json:"used_percent"`
	Resets      time.Time `json:"resets_at"`
	Read        time.Time `json:"read_at"`
	// Full is an estimate, and null if the window resets first.
	Full *time.Time `json:"estimated_full_at"`
	Home string     `json:"codex_home,omitzero"`
}

func newPlanWindows(plans []rollout.Plan, now time.Time) []planWindow {
	windows := []planWindow{}
	for _, plan := range plans {
		for _, window := range plan.Current(now) {
			windows = append(windows, planWindow{
				Limit:       orNull(plan.Limit),
				Minutes:     window.Minutes,
				UsedPercent: window.UsedPercent,
				Resets:      window.Resets.Local().UTC(),
				Read:        plan.At.Local().UTC(),
				Home:        plan.Home,
				Full:        orNull(window.FullAt(now).UTC()),
			})
		}
	}
	return windows
}

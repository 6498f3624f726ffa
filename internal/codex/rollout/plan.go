package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// Plans has the latest reading of each limit of a ChatGPT plan, the general one first.
type Plans []Plan

const maxLimits = 16

// With returns the later reading of each limit. It changes neither list.
func (p Plans) With(more Plans) Plans {
	if len(more) == 0 {
		return p
	}
	all := slices.Concat(more, p)
	slices.SortStableFunc(all, func(a, b Plan) int { return cmp.Or(cmp.Compare(a.Limit, b.Limit), cmp.Compare(b.At, a.At)) })
	all = slices.CompactFunc(all, func(a, b Plan) bool { return a.Limit == b.Limit })
	return all[:min(len(all), maxLimits)]
}

// Plan is a reading of the limits of a ChatGPT plan. It is about the whole account. It is stored, as a Part is.
type Plan struct {
	// Limit is empty for the general one. Some models have their own.
	Limit   string     `json:"limit,omitzero"`
	At      event.Time `json:"at"`
	Windows [2]Window  `json:"windows"`
}

// Window is an allowance for some time. One that a plan does not have is zero.
type Window struct {
	UsedPercent float64    `json:"used_percent,omitzero"`
	Minutes     int64      `json:"minutes,omitzero"`
	Resets      event.Time `json:"resets,omitzero"`
}

// Current returns the windows that have not reset since, the shorter first.
func (p Plan) Current(now time.Time) (windows []Window) {
	for _, window := range p.Windows {
		if window.Resets.Local().After(now) {
			windows = append(windows, window)
		}
	}
	slices.SortFunc(windows, func(a, b Window) int { return cmp.Compare(a.Minutes, b.Minutes) })
	return windows
}

// maxWindowMinutes is ten years.
const maxWindowMinutes = 10 * 366 * 24 * 60

func readPlan(limits gjson.Result, at event.Time) Plan {
	plan := Plan{At: at}
	if id := name[string](limits.Get("limit_id")); id != "codex" {
		plan.Limit = cmp.Or(name[string](limits.Get("limit_name")), id)
	}
	for i, which := range [...]string{"primary", "secondary"} {
		window := limits.Get(which)
		used, minutes := window.Get("used_percent"), window.Get("window_minutes").Int()
		if used.Type != gjson.Number || minutes <= 0 || minutes > maxWindowMinutes {
			continue
		}
		// With no word on its reset, a window ends one length from now at the latest.
		resets := toTime(window.Get("resets_at").Float())
		resets = cmp.Or(resets, at+toTime(cmp.Or(window.Get("resets_in_seconds").Float(), float64(minutes*60))))
		plan.Windows[i] = Window{UsedPercent: min(max(0, used.Num), 100), Minutes: minutes, Resets: resets}
	}
	return plan
}

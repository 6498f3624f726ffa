package rollout

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// Plans has the newest reading of each limit of a ChatGPT plan, the general one first.
type Plans []Plan

const (
	maxLimits = 16
	// clockSlack is how far ahead of this machine's clock a true reading may be dated.
	clockSlack = time.Minute
)

// With returns the newer reading of each limit. It changes neither list.
func (p Plans) With(more Plans) Plans {
	if len(more) == 0 {
		return p
	}
	now := time.Now()
	all := slices.Concat(more, p)
	slices.SortStableFunc(all, func(a, b Plan) int { return cmp.Or(cmp.Compare(a.Limit, b.Limit), newerFirst(a, b, now)) })
	newest := all[:1]
	for _, plan := range all[1:] {
		last := &newest[len(newest)-1]
		switch {
		case plan.Limit != last.Limit:
			newest = append(newest, plan)
		case plan.Windows == last.Windows && !plan.IsAhead(now):
			// Another thread has been told the same, and perhaps since.
			last.At = max(last.At, plan.At)
		}
	}
	return newest[:min(len(newest), maxLimits)]
}

// newerFirst goes by when each reading was news to its thread, since Codex repeats a thread's last one until it gets another.
// The time of a reading from the future says nothing, so any other comes before it.
func newerFirst(a, b Plan, now time.Time) int {
	switch {
	case a.IsAhead(now) == b.IsAhead(now):
		return cmp.Or(cmp.Compare(b.firstSeen(), a.firstSeen()), cmp.Compare(b.At, a.At))
	case a.IsAhead(now):
		return 1
	}
	return -1
}

// Plan is a reading of the limits of a ChatGPT plan. It is about the whole account. It is stored, as a Part is.
type Plan struct {
	// Limit is empty for the general one. Some models have their own.
	Limit string `json:"limit,omitzero"`
	// At is the start of the last model call that had this reading, and First that of the first in a row in its thread.
	// First is never later than At. Earlier releases stored none.
	At      event.Time `json:"at"`
	First   event.Time `json:"first,omitzero"`
	Windows [2]Window  `json:"windows"`
	// Home is the path of the home whose account it is, where several homes' readings are shown. It is not stored.
	Home string `json:"-"`
}

// IsGeneral reports the plan's own limit, as against one that some model has to itself.
func (p Plan) IsGeneral() bool { return p.Limit == "" }

// Concerns reports whether work with the models is held to this limit. The service names a model's own limit after the model.
func (p Plan) Concerns(models []string) bool {
	return p.IsGeneral() || slices.ContainsFunc(models, func(model string) bool { return strings.EqualFold(model, p.Limit) })
}

func (p Plan) firstSeen() event.Time { return cmp.Or(p.First, p.At) }

// IsAhead reports a reading that is dated in the future, as when a clock was wrong.
func (p Plan) IsAhead(now time.Time) bool { return p.At.Local().After(now.Add(clockSlack)) }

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

// LastReading is what it takes to tell a thread's next reading from a repeat.
type LastReading struct {
	// Figures is a hash of them, as they were written.
	Figures Key
	First   event.Time
}

// readLimits takes the rate_limits of a token_count, and servedAt of the model call that this line is the first to count, if any.
//
// The service sends a reading as it begins to answer. Codex writes it only when the call's tools have ended, which can be hours later,
// and again in each later token_count: after an interrupt, a failure or a compaction. So a line's own time does not date its reading.
func (r *Reader) readLimits(l line, served event.Time) {
	limits := l.get("payload.rate_limits")
	primary := limits.Get("primary")
	secondary := limits.Get("secondary")
	if !primary.IsObject() && !secondary.IsObject() {
		return
	}
	r.touch(l)
	last := &r.Usage.Reading
	figures := Key(xxhash.Sum64String(limits.Get("limit_id").Raw + primary.Raw + secondary.Raw))
	isRepeat := figures == last.Figures
	if isRepeat && served == 0 {
		return
	}
	// A new reading with no usage is from the call that is under way, or has just failed.
	at := cmp.Or(served, r.servedAt())
	if !isRepeat || at < last.First {
		*last = LastReading{Figures: figures, First: at}
	}
	plan := transcriptKeys.readPlan(limits, at)
	plan.First = last.First
	r.Turn.Plans = r.Turn.Plans.With(Plans{plan})
}

// servedAt returns when the service took up the call that is under way. Without an answer, no tool can have delayed the current line.
func (r *Reader) servedAt() event.Time {
	if r.Usage.Answering {
		return min(r.Usage.Asked, r.Now)
	}
	return r.Now
}

// maxWindowMinutes is ten years.
const maxWindowMinutes = 10 * 366 * 24 * 60

// planKeys are the names in a reading, which a transcript and App Server spell differently.
type planKeys struct{ id, name, used, minutes, resets string }

var (
	transcriptKeys = planKeys{"limit_id", "limit_name", "used_percent", "window_minutes", "resets_at"}
	serverKeys     = planKeys{"limitId", "limitName", "usedPercent", "windowDurationMins", "resetsAt"}
)

// ServerPlans reads App Server's result for account/rateLimits/read, which has every limit, and the params of
// account/rateLimits/updated. Those, like a transcript, have only the last limit that the service named in an answer.
func ServerPlans(message []byte, at time.Time) (plans Plans) {
	parsed := gjson.ParseBytes(message)
	all := []gjson.Result{parsed.Get("rateLimits")}
	for _, limits := range parsed.Get("rateLimitsByLimitId").Map() {
		all = append(all, limits)
	}
	for _, limits := range all {
		plan := serverKeys.readPlan(limits, event.Time(at.UnixNano()))
		if hasWindow := plan.Windows != [2]Window{}; hasWindow {
			plans = plans.With(Plans{plan})
		}
	}
	return plans
}

func (keys planKeys) readPlan(limits gjson.Result, at event.Time) Plan {
	plan := Plan{At: at}
	if id := name[string](limits.Get(keys.id)); id != "codex" {
		plan.Limit = cmp.Or(name[string](limits.Get(keys.name)), id)
	}
	for i, which := range [...]string{"primary", "secondary"} {
		window := limits.Get(which)
		used := window.Get(keys.used)
		minutes := window.Get(keys.minutes).Int()
		if used.Type != gjson.Number || minutes <= 0 || minutes > maxWindowMinutes {
			continue
		}
		// With no word on its reset, a window ends one length from now at the latest.
		resets := toTime(window.Get(keys.resets).Float())
		resets = cmp.Or(resets, at+toTime(cmp.Or(window.Get("resets_in_seconds").Float(), float64(minutes*60))))
		plan.Windows[i] = Window{UsedPercent: min(max(0, used.Num), 100), Minutes: minutes, Resets: resets}
	}
	return plan
}

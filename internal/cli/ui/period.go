package ui

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/moment"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// period has the times from since, which is included, to until, which is not. A zero time is no bound.
type period struct {
	since, until time.Time
}

// periods are the times that a question is about.
type periods struct {
	// chosen is the range. listed is the chosen day, or else the range. charted has both.
	chosen, listed, charted period
}

// badQuestionError is the fault of an address, and not of the history.
type badQuestionError struct{ error }

// newPeriods reads the range as --since and --until do.
func newPeriods(q page.Question, plans func() ([]rollout.Plan, error)) (periods, error) {
	var bounds moment.Period
	var day moment.Bound
	if err := cmp.Or(setBound(&bounds.Since, q.Since), setBound(&bounds.Until, q.Until), setBound(&day, string(q.Day))); err != nil {
		return periods{}, badQuestionError{err}
	}
	if err := bounds.Resolve(plans); err != nil {
		return periods{}, badQuestionError{err}
	}
	chosen := period{bounds.Since.Time, bounds.Until.Time}
	if day.IsZero() {
		return periods{chosen: chosen, listed: chosen, charted: chosen}, nil
	}
	listed := dayAround(day.Time)
	return periods{chosen: chosen, listed: listed, charted: chosen.widenedTo(listed)}, nil
}

func setBound(bound *moment.Bound, text string) error {
	if text == "" {
		return nil
	}
	if err := bound.Set(text); err != nil {
		return fmt.Errorf("a period cannot begin or end at %q: %w", text, err)
	}
	return nil
}

// hasPlanWindow reports whether a period can begin at "plan".
func hasPlanWindow(plans []rollout.Plan) bool {
	_, err := newPeriods(page.Question{Since: "plan"}, func() ([]rollout.Plan, error) { return plans, nil })
	return err == nil
}

// dayAround returns the local day that has a time.
func dayAround(at time.Time) period {
	year, month, day := at.Local().Date()
	startOf := func(day int) time.Time {
		var start moment.Moment
		_ = start.Set(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)) // A date is a moment.
		return start.Time
	}
	return period{startOf(day), startOf(day + 1)}
}

func (p period) widenedTo(day period) period {
	if day.since.Before(p.since) {
		p.since = day.since
	}
	if !p.until.IsZero() && day.until.After(p.until) {
		p.until = day.until
	}
	return p
}

func (p period) has(at time.Time) bool {
	return !at.Before(p.since) && (p.until.IsZero() || at.Before(p.until))
}

// days are some in a row. An empty one is no bound.
type days struct{ first, last page.Day }

func (d days) has(day page.Day) bool { return day >= d.first && (d.last == "" || day <= d.last) }

// days returns those that the period has, in whole or in part.
func (p period) days() days {
	if p.until.IsZero() {
		return days{first: page.DayOf(p.since)}
	}
	return days{first: page.DayOf(p.since), last: page.DayOf(p.until.Add(-time.Nanosecond))}
}

// partDays returns what the period has of each day that it has only in part. Those are at most two.
func (p period) partDays() map[page.Day]period {
	parts := map[page.Day]period{}
	for _, bound := range []time.Time{p.since, p.until} {
		part := dayAround(bound)
		if bound.IsZero() || bound.Equal(part.since) {
			continue
		}
		if p.since.After(part.since) {
			part.since = p.since
		}
		if !p.until.IsZero() && p.until.Before(part.until) {
			part.until = p.until
		}
		parts[page.DayOf(bound)] = part
	}
	return parts
}

package ui

import (
	"fmt"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/moment"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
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

func newPeriods(q page.Question) (periods, error) {
	since, err := parseMoment(q.Since)
	if err != nil {
		return periods{}, err
	}
	until, err := parseMoment(q.Until)
	if err != nil {
		return periods{}, err
	}
	chosen := period{since, until}
	if q.Day == "" {
		return periods{chosen: chosen, listed: chosen, charted: chosen}, nil
	}
	start, err := parseMoment(string(q.Day))
	if err != nil {
		return periods{}, err
	}
	day := dayAround(start)
	return periods{chosen: chosen, listed: day, charted: chosen.widenedTo(day)}, nil
}

// parseMoment reads a time as --since and --until do.
func parseMoment(text string) (time.Time, error) {
	var at moment.Moment
	if text == "" {
		return time.Time{}, nil
	}
	if err := at.Set(text); err != nil {
		return time.Time{}, badQuestionError{fmt.Errorf("the period cannot begin or end at %q: %w", text, err)}
	}
	return at.Time, nil
}

// dayAround returns the local day that has a time.
func dayAround(at time.Time) period {
	year, month, day := at.Local().Date()
	startOf := func(day int) time.Time {
		start, _ := parseMoment(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)) // A date is a moment.
		return start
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

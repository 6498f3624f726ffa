// Package moment is the value of the flags --since and --until.
package moment

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Examples lists the forms, for a flag's help.
const Examples = "today, yesterday, week, last-week, month, last-month, 90m, 7d, 2026-01-31 or 2026-01-31T09:00"

// Moment is a time as a user gives it. A day, a week or a month stands for its start, in local time.
type Moment struct {
	time.Time
	text string
}

var layouts = []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04"}

func (m *Moment) String() string { return m.text }

// Type implements pflag.Value.
func (*Moment) Type() string { return "time" }

// Set implements pflag.Value.
func (m *Moment) Set(text string) (err error) {
	m.text = text
	m.Time, err = parse(text, time.Now())
	return err
}

func parse(text string, now time.Time) (time.Time, error) {
	if start, isNamed := startOfNamed(strings.ToLower(text), now); isNamed {
		return start, nil
	}
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return startOfDay(date.Year(), date.Month(), date.Day(), now.Location()), nil
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	if number, isDays := strings.CutSuffix(text, "d"); isDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	for _, layout := range layouts {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New("use a time like " + Examples)
}

func startOfNamed(name string, now time.Time) (start time.Time, isNamed bool) {
	year, month, day := now.Date()
	monday := day - (int(now.Weekday())+6)%7
	switch name {
	case "today":
	case "yesterday":
		day--
	case "week":
		day = monday
	case "last-week":
		day = monday - 7
	case "month":
		day = 1
	case "last-month":
		month--
		day = 1
	default:
		return time.Time{}, false
	}
	return startOfDay(year, month, day, now.Location()), true
}

func startOfDay(year int, month time.Month, day int, location *time.Location) time.Time {
	start := time.Date(year, month, day, 0, 0, 0, 0, location)
	if start.Hour() == 23 { // The clocks skipped midnight.
		return start.Add(time.Hour)
	}
	return start
}

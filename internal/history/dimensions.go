package history

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// Dimension is something that model calls can be grouped by.
type Dimension string

// The dimensions. An hour is named like 2026-01-31 09:00, a day like 2026-01-31,
// a week by its Monday, a month like 2026-01, a session by its Key, and an agent by its ID.
const (
	ByHour    Dimension = "hour"
	ByDay     Dimension = "day"
	ByWeek    Dimension = "week"
	ByMonth   Dimension = "month"
	ByProject Dimension = "project"
	ByBranch  Dimension = "branch"
	ByModel   Dimension = "model"
	BySession Dimension = "session"
	ByAgent   Dimension = "agent"
	ByRole    Dimension = "role"
	ByTier    Dimension = "tier"
	ByEffort  Dimension = "effort"
	ByClient  Dimension = "client"
)

// Dimensions lists them all.
func Dimensions() []Dimension {
	return []Dimension{
		ByHour, ByDay, ByWeek, ByMonth,
		ByProject, ByBranch, ByModel, ByTier, ByEffort, ByClient, BySession, ByAgent, ByRole,
	}
}

// IsTime reports whether it is an hour, a day, a week or a month.
func (d Dimension) IsTime() bool { return d == ByHour || d == ByDay || d == ByWeek || d == ByMonth }

// dimensionColumns has the SQL for each dimension but the times and the model.
// A call with no usage does not tell its tier or its effort, and a sum of calls does not tell its effort.
var dimensionColumns = map[Dimension]string{
	ByTier:    `iif(tier = '' AND input > 0, 'standard', tier)`,
	ByEffort:  `iif(effort = '' AND input > 0 AND NOT summed, 'default', effort)`,
	ByClient:  `client`,
	ByAgent:   `thread`,
	ByProject: `place.name`,
	ByBranch:  `branch`,
	BySession: `key`,
	ByRole:    `iif(background, '` + string(event.Background) + `', role)`,
}

// calendar names the hour, day, week and month of a time. It remembers the last day, as calls come in runs.
type calendar struct {
	location  *time.Location
	year, day int
	names     map[Dimension]string
}

func (c *calendar) name(dimension Dimension, at micros) string {
	if at == 0 {
		return ""
	}
	local := at.time().In(c.location)
	if dimension == ByHour {
		return local.Format("2006-01-02 15:00")
	}
	year := local.Year()
	day := local.YearDay()
	if year != c.year || day != c.day {
		c.turnTo(year, day)
	}
	return c.names[dimension]
}

// turnTo works out the names for a day of a year.
func (c *calendar) turnTo(year, day int) {
	// In UTC, no change of the clocks can move the date.
	date := time.Date(year, time.January, day, 0, 0, 0, 0, time.UTC)
	daysSinceMonday := (int(date.Weekday()) + 6) % 7
	monday := date.AddDate(0, 0, -daysSinceMonday)
	c.year = year
	c.day = day
	c.names = map[Dimension]string{
		ByDay:   date.Format(time.DateOnly),
		ByWeek:  monday.Format(time.DateOnly),
		ByMonth: date.Format("2006-01"),
	}
}

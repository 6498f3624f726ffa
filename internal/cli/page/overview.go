package page

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// Overview is the list of sessions and what they cost.
type Overview struct {
	Sessions []Summary `json:"sessions"`
	Spend    []Spend   `json:"spend"`
	// Today is the last day of the chart.
	Today Day `json:"today,omitzero"`
}

// Changes is an Overview of the sessions that changed after some revision.
type Changes struct {
	Overview
	// Revision is the one to ask about next.
	Revision int64 `json:"revision"`
	// Count is the number of all sessions, by which a page sees that some are gone.
	Count int `json:"count"`
	// Prices changes when the prices do, and with them every cost.
	Prices int `json:"prices"`
}

// Summary is a row of the list of sessions.
type Summary struct {
	Interval
	Key     string `json:"key"`
	Project string `json:"project,omitzero"`
	// Title is the user's content. No file has it.
	Title   string `json:"title,omitzero"`
	LastDay Day    `json:"last_day,omitzero"`
	// State is running, or else the outcome of the top agent.
	State   string `json:"state,omitzero"`
	IsSide  bool   `json:"is_side,omitzero"`
	Partial bool   `json:"partial,omitzero"`
	Counts
	Cost Cost `json:"cost"`
}

// Counts is agenttree.Counts in JSON.
type Counts struct {
	Agents      int `json:"agents"`
	Failed      int `json:"failed,omitzero"`
	Unlinked    int `json:"unlinked,omitzero"`
	FailedCalls int `json:"failed_calls,omitzero"`
}

// Spend is the cost of a session's calls to one model on one day.
type Spend struct {
	Day     Day    `json:"day"`
	Session string `json:"session"`
	Model   string `json:"model"`
	Cost    Cost   `json:"cost"`
}

// Cost is agenttree.Cost in JSON.
type Cost struct {
	USD       float64 `json:"usd"`
	Priced    int     `json:"priced"`
	Unpriced  int     `json:"unpriced"`
	Unmetered int     `json:"unmetered"`
}

// Day is a local date, such as 2026-01-31.
type Day string

// DayOf returns the day of a time, or none for the zero time.
func DayOf(t time.Time) Day {
	if t.IsZero() {
		return ""
	}
	return Day(t.Local().Format(time.DateOnly))
}

// Interval is in Unix milliseconds, and absent when unknown.
type Interval struct {
	From int64 `json:"from,omitzero"`
	To   int64 `json:"to,omitzero"`
}

// NewInterval returns the interval between two times. It never ends before it starts.
func NewInterval(start, end time.Time) Interval {
	if start.IsZero() {
		return Interval{}
	}
	return Interval{From: start.UnixMilli(), To: max(start.UnixMilli(), end.UnixMilli())}
}

// embedded is the data of a page that is a file.
type embedded struct {
	Overview Overview  `json:"overview"`
	Sessions []Session `json:"sessions"`
}

func newEmbedded(tree *agenttree.Tree) *embedded {
	data := &embedded{Overview: Overview{Sessions: []Summary{}, Spend: []Spend{}}, Sessions: []Session{}}
	for _, from := range tree.Sessions {
		session := NewSession(from)
		data.Sessions = append(data.Sessions, session)
		data.Overview.Sessions = append(data.Overview.Sessions, session.Summary)
		data.Overview.Spend = append(data.Overview.Spend, spendOf(from)...)
		data.Overview.Today = max(data.Overview.Today, session.Summary.LastDay)
	}
	return data
}

func newSummary(session *agenttree.Session) Summary {
	summary := Summary{
		Interval: NewInterval(session.Start, session.End), Key: session.Key(), Project: session.Project, LastDay: DayOf(session.End),
		State: session.Tops[0].State, IsSide: session.Aside(), Partial: session.Partial, Counts: Counts(session.Count()), Cost: Cost(session.Cost),
	}
	if session.Running {
		summary.State = agenttree.StateRunning
	}
	return summary
}

func spendOf(session *agenttree.Session) []Spend {
	costs := map[Spend]agenttree.Cost{}
	for agent := range session.Agents() {
		for _, step := range agent.Steps {
			if step.IsCharged() {
				row := Spend{Day: DayOf(step.End), Session: session.Key(), Model: step.Name}
				costs[row] = costs[row].Plus(step.Cost)
			}
		}
	}
	rows := slices.SortedFunc(maps.Keys(costs), func(a, b Spend) int { return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Model, b.Model)) })
	for i, row := range rows {
		rows[i].Cost = Cost(costs[row])
	}
	return rows
}

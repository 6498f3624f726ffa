package page

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// Overview is all the sessions of a page that is a file, and what they cost.
type Overview struct {
	Sessions []Summary `json:"sessions"`
	Spend    []Spend   `json:"spend"`
	// WhyInexact explains the marks of their total.
	WhyInexact []string `json:"why_inexact,omitzero"`
	// Today is the last day of the chart.
	Today Day `json:"today,omitzero"`
}

// Summary is a row of the list of sessions.
type Summary struct {
	Interval
	Key     string `json:"key"`
	Project string `json:"project,omitzero"`
	// Title is the user's content. No file has it.
	Title   string `json:"title,omitzero"`
	LastDay Day    `json:"last_day,omitzero"`
	// Zone is the one that the days are in, as it was at the session's end.
	Zone     zone  `json:"zone"`
	ActiveMS int64 `json:"active_ms"`
	// State is running, or else the outcome of the top agent.
	State    string    `json:"state,omitzero"`
	IsSide   bool      `json:"is_side,omitzero"`
	Agents   int       `json:"agents"`
	Problems []problem `json:"problems"`
	Cost     Cost      `json:"cost"`
}

// NewSummary describes a session for the list.
func NewSummary(s agenttree.Summary) Summary {
	return Summary{
		Interval: NewInterval(s.Start, s.End),
		Key:      s.Key,
		Project:  s.Project,
		LastDay:  DayOf(s.End),
		Zone:     zoneAt(s.End),
		ActiveMS: s.Active.Milliseconds(),
		State:    s.State,
		IsSide:   s.Side,
		Agents:   s.Agents,
		Problems: newProblems(s.Problems()),
		Cost:     Cost(s.Cost),
	}
}

type zone struct {
	Name     string `json:"name"`
	OffsetMS int    `json:"offset_ms"`
}

func zoneAt(t time.Time) zone {
	name, seconds := t.Local().Zone()
	return zone{name, 1000 * seconds}
}

// problem is agenttree.Problem in JSON. A tone is a CSS class.
type problem struct {
	Severity  agenttree.Severity `json:"tone"`
	Text      string             `json:"text"`
	WentWrong bool               `json:"went_wrong,omitzero"`
}

func newProblems(from []agenttree.Problem) []problem {
	problems := []problem{}
	for _, p := range from {
		problems = append(problems, problem(p))
	}
	return problems
}

// Spend is the cost of a session's calls to one model in one project on one day.
type Spend struct {
	Day     Day    `json:"day"`
	Session string `json:"session"`
	Model   string `json:"model"`
	Project string `json:"project"`
	Cost    Cost   `json:"cost"`
}

// Cost is agenttree.Cost in JSON.
type Cost struct {
	USD       float64 `json:"usd"`
	Priced    int     `json:"priced"`
	Unpriced  int     `json:"unpriced"`
	Unmetered int     `json:"unmetered"`
	Estimated bool    `json:"estimated,omitzero"`
	Partial   bool    `json:"partial,omitzero"`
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
	data.Overview.WhyInexact = whyInexact(tree)
	projects := projectsOf(tree)
	for _, session := range tree.Sessions {
		data.Sessions = append(data.Sessions, NewSession(session))
		data.Overview.add(session, projects)
		data.Overview.Today = max(data.Overview.Today, DayOf(session.End))
	}
	return data
}

// add adds a session whose figures have been derived, and that has all its steps.
func (o *Overview) add(session *agenttree.Session, projects map[project.Key]project.Project) {
	costs := map[Spend]agenttree.Cost{}
	for agent := range session.Agents() {
		ranIn := map[agenttree.TurnKey]project.Key{}
		for i := range agent.Steps {
			step := &agent.Steps[i]
			if step.Kind == agenttree.StepTurn {
				ranIn[step.Turn()] = step.Project
			}
			if !step.IsCharged() {
				continue
			}
			row := Spend{Day: DayOf(step.End), Session: session.Key(), Model: step.ChargedTo(), Project: session.Project}
			if key := cmp.Or(ranIn[step.Turn()], agent.Project, session.FirstProject); key != session.FirstProject {
				row.Project = projects[key].Name
			}
			costs[row] = costs[row].Plus(step.Cost).Plus(agenttree.Cost{Partial: agent.OwnCost.Partial})
		}
	}
	rows := slices.SortedFunc(maps.Keys(costs), func(a, b Spend) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Project, b.Project))
	})
	for i, row := range rows {
		rows[i].Cost = Cost(costs[row])
	}
	o.Sessions = append(o.Sessions, NewSummary(session.Summary()))
	o.Spend = append(o.Spend, rows...)
}

// projectsOf names all that the tree's sessions ran in.
func projectsOf(tree *agenttree.Tree) map[project.Key]project.Project {
	all := project.Catalog{}
	for _, session := range tree.Sessions {
		for key, remote := range session.Catalog {
			all.Add(key, remote)
		}
	}
	return all.Resolve()
}

func whyInexact(tree *agenttree.Tree) []string {
	var usage history.Usage
	for _, session := range tree.Sessions {
		if session.Partial {
			usage.Partial++
		}
	}
	return slices.Concat(view.WhyMissing(usage), view.WhyInexact(tree.UnpricedModels(), tree.Spent()))
}

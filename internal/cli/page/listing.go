package page

import (
	"github.com/spawnlink/otelcol-codex/internal/cli/search"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// State is what a live page asks for each second, to learn whether anything that it shows has changed.
type State struct {
	// Version grows when any session changes, or the prices do. SessionVersion is the last in which the open session did.
	Version        int `json:"version"`
	SessionVersion int `json:"session_version"`
	Today          Day `json:"today"`
	// Plan has the limits of a ChatGPT plan. It ages while nothing else changes.
	Plan []PlanLimit `json:"plan,omitzero"`
	// HasPlanWindow means that a period can begin where the plan's current window does.
	HasPlanWindow bool `json:"has_plan_window"`
	// Behind says why the history lacks the latest records, if it does.
	Behind string `json:"behind,omitzero"`
	// WhyEmpty says where sessions were looked for, if there is none.
	WhyEmpty string `json:"why_empty,omitzero"`
	// ReadsTranscripts means that what agents did can be searched.
	ReadsTranscripts bool `json:"reads_transcripts"`
}

// PlanLimit is the latest reading of one limit.
type PlanLimit struct {
	Text string `json:"text"`
	// UsedPercent is that of its fullest window.
	UsedPercent float64 `json:"used_percent"`
}

// Question is the choices that the list is drawn for. list_file.js answers it for a page that is a file.
type Question struct {
	// Since and Until bound the range that the chart shows. They are as the flags of those names take them, and may be empty.
	Since string `json:"since"`
	Until string `json:"until"`
	// Day is the list's period if it is set. Otherwise the whole range is.
	Day Day `json:"day"`
	// Find is what the user typed, and Words are its words in lower case.
	// A session matches if it has all the words in its names, or if the search of the transcripts has a hit in it.
	Find  string   `json:"find"`
	Words []string `json:"words"`
	// Problems keeps the sessions in which something went wrong.
	Problems bool `json:"problems"`
	// Model and Project, if set, keep only the calls with that name. An empty name stands for those with none.
	Model   *string `json:"model"`
	Project *string `json:"project"`
	// Except is the key of the session that is open. It is left out of the list.
	Except    string `json:"except"`
	ByCost    bool   `json:"by_cost"`
	ByProject bool   `json:"by_project"`
	// Rows is how many are wanted of the user's sessions, and also of Codex's own threads.
	Rows int `json:"rows"`
}

// Listing answers a Question. Its size does not follow the number of sessions.
type Listing struct {
	// Sessions are the first rows. The page sorts them.
	Sessions []Row `json:"sessions"`
	// Own and Side count all that match in the period, and Elsewhere those that match at other times.
	Own       int  `json:"own"`
	Side      int  `json:"side"`
	Elsewhere int  `json:"elsewhere"`
	SideCost  Cost `json:"side_cost"`
	// Cost is that of all the calls that match in the period, and WhyInexact explains its marks.
	Cost       Cost     `json:"cost"`
	WhyInexact []string `json:"why_inexact,omitzero"`
	// IsEmpty means that there is no session, whatever the question.
	IsEmpty bool `json:"is_empty"`
	// First and Last are the days of the range. An empty one is no bound.
	First Day `json:"first"`
	Last  Day `json:"last"`
	// Spend is that of the sessions that match, in the range and on the chosen day.
	// It has every name of what it is split by, so that the legend can offer those that are filtered out.
	Spend []DailyCost `json:"spend"`
	// Terms has one for each of the words.
	Terms []Term `json:"terms"`
	// Search is nil until the transcripts are searched for what was typed.
	Search *Search `json:"search"`
}

// Row is a session in the list. Its cost is that of its calls that match in the period.
type Row struct {
	Summary
	// Projects are all that it ran in, the first one first.
	Projects []string `json:"projects"`
	// Hit is the best of the search, and Hits counts the turns that have one.
	Hit  *Hit `json:"hit,omitzero"`
	Hits int  `json:"hits,omitzero"`
}

// DailyCost is that of one model, or one project, on one day. The name is empty if it is unknown.
type DailyCost struct {
	Day  Day    `json:"day"`
	Name string `json:"name"`
	Cost Cost   `json:"cost"`
}

// Term is a word, and whether it is also looked for in IDs.
type Term struct {
	Word  string `json:"word"`
	InIDs bool   `json:"inIDs"`
}

// Search is how far the transcripts have been searched, in bytes.
type Search struct {
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
	// Faults has a sentence for each of the first few files that could not be searched.
	Faults []string `json:"faults,omitzero"`
	// Hits are the best in the session that is open, and MoreHits counts the rest.
	Hits     []Hit `json:"hits,omitzero"`
	MoreHits int   `json:"more_hits,omitzero"`
}

// Hit is a search.Hit in JSON.
type Hit struct {
	search.Excerpt
	Deed  rollout.Deed `json:"deed"`
	Agent string       `json:"agent"`
	// TurnID, CallID and At lead to its step. At is in Unix milliseconds.
	TurnID string `json:"turn_id,omitzero"`
	CallID string `json:"call_id,omitzero"`
	At     int64  `json:"at,omitzero"`
}

// NewHit describes a hit for the page.
func NewHit(hit search.Hit) Hit {
	return Hit{
		Excerpt: hit.Excerpt,
		Deed:    hit.Deed,
		Agent:   string(hit.Thread),
		TurnID:  hit.TurnID,
		CallID:  string(hit.Call),
		At:      NewInterval(hit.At, hit.At).From,
	}
}

package page

// State is what a live page asks for each second, to learn whether anything that it shows has changed.
type State struct {
	// Version grows when any session changes, or the prices do. SessionVersion is the last in which the open session did.
	Version        int `json:"version"`
	SessionVersion int `json:"session_version"`
	Today          Day `json:"today"`
	// Plan has a line for each limit of a ChatGPT plan. It ages while nothing else changes.
	Plan []string `json:"plan,omitzero"`
}

// Question is the choices that the list is drawn for. FileSource in source.js answers it for a page that is a file.
type Question struct {
	// First and Last are the days of the period. An empty one sets no bound.
	First Day `json:"first"`
	Last  Day `json:"last"`
	// ChartFrom is the first day of the chart, which is no later than First.
	ChartFrom Day `json:"chart_from"`
	// Words must all be found in a session, and with Problems something must have gone wrong in it.
	Words    []string `json:"words"`
	Problems bool     `json:"problems"`
	// Except is the key of a session to leave out.
	Except    string `json:"except"`
	ByCost    bool   `json:"by_cost"`
	ByProject bool   `json:"by_project"`
	// Rows is how many are wanted of the user's sessions, and also of Codex's own threads.
	Rows int `json:"rows"`
}

// Listing answers a Question. Its size does not follow the number of sessions.
type Listing struct {
	// Sessions are the first rows, each with what it cost in the period. The page sorts them.
	Sessions []Summary `json:"sessions"`
	// Own and Side count all that match in the period, and Elsewhere those that match on other days.
	Own       int  `json:"own"`
	Side      int  `json:"side"`
	Elsewhere int  `json:"elsewhere"`
	SideCost  Cost `json:"side_cost"`
	// IsEmpty means that there is no session, whatever the question.
	IsEmpty bool `json:"is_empty"`
	// Spend is that of all the sessions that match, from the chart's first day on.
	Spend []DailyCost `json:"spend"`
	// Terms has one for each of the words.
	Terms []Term `json:"terms"`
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

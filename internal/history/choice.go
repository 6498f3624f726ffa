package history

import "cmp"

// callChoice is the calls that a UsageQuery counts, as parts of SQL. Each statement with them takes its args.
type callChoice struct {
	within period
	// places and keys are lists in JSON, of places and of sessions. An empty text takes all.
	places, keys string
	inScope      visibility
}

func (t *transaction) choose(query UsageQuery, within *scope) callChoice {
	choice := callChoice{
		within:  period{since: toMicros(query.Since), until: cmp.Or(toMicros(query.Until), allTime.until)},
		inScope: t.visibleIn(within),
	}
	if query.Project != "" {
		choice.places = t.placesIn(query.Project)
	}
	if query.ProjectName != nil {
		choice.places = list(column[placeID](t, `SELECT id FROM place WHERE name = ?`, *query.ProjectName))
	}
	if query.Sessions != nil {
		choice.keys = list(query.Sessions)
	}
	return choice
}

func (c callChoice) args() []any { return []any{c.within.since, c.within.until, c.places, c.keys} }

// tables has call_run, named run. With owners, it also has each run's agent, session and place.
func (c callChoice) tables(withOwners bool) string {
	switch {
	case c.keys != "":
		return `session CROSS JOIN agent ON session.id = session CROSS JOIN call_run AS run ON agent.id = agent
			CROSS JOIN place ON place.id = run.place`
	case withOwners:
		return `call_run AS run CROSS JOIN agent ON agent.id = agent CROSS JOIN session ON session.id = session
			CROSS JOIN place ON place.id = run.place`
	}
	return `call_run AS run`
}

// ofRuns is the condition for the runs in those tables that may have a chosen call.
func (c callChoice) ofRuns(withOwners bool) string {
	const chosen = `last_ended >= ?1 AND first_ended < ?2 AND (?3 = '' OR run.place IN (SELECT value FROM json_each(?3))) AND `
	if withOwners || c.keys != "" {
		return chosen + c.isNamed()
	}
	return chosen + c.inScope.ofRuns()
}

// ofSessions is the condition for a row of the table of sessions, at any time.
func (c callChoice) ofSessions() string {
	return c.isNamed() + ` AND (?3 = '' OR ` + inPlaces("?3") + `)`
}

func (c callChoice) isNamed() string {
	if c.keys == "" {
		return string(c.inScope)
	}
	return `key IN (SELECT value FROM json_each(?4)) AND ` + string(c.inScope)
}

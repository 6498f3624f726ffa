package history

import "cmp"

// callSelection is the calls that a UsageQuery counts, as fragments of SQL.
// Each statement with such a fragment takes args: ?1 and ?2 are the period, ?3 the places, and ?4 the keys.
type callSelection struct {
	within period
	// places is a list of their IDs in JSON. An empty text takes all places.
	places string
	// keys is a list of sessions' keys in JSON. An empty text takes all sessions.
	keys    string
	inScope visibility
}

func (t *transaction) selectCalls(query UsageQuery, within *scope) callSelection {
	selection := callSelection{
		within:  period{since: toMicros(query.Since), until: cmp.Or(toMicros(query.Until), allTime.until)},
		inScope: t.visibleIn(within),
	}
	if query.Project != "" {
		selection.places = t.placesIn(query.Project)
	}
	if query.ProjectName != nil {
		selection.places = list(column[placeID](t, `SELECT id FROM place WHERE name = ?`, *query.ProjectName))
	}
	if query.Sessions != nil {
		selection.keys = list(query.Sessions)
	}
	return selection
}

func (c callSelection) args() []any { return []any{c.within.since, c.within.until, c.places, c.keys} }

func (c callSelection) namesSessions() bool { return c.keys != "" }

// tables has call_run, named run. With owners, it also has each run's agent, session and place.
func (c callSelection) tables(withOwners bool) string {
	switch {
	case c.namesSessions():
		return `session CROSS JOIN agent ON session.id = session CROSS JOIN call_run AS run ON agent.id = agent
			CROSS JOIN place ON place.id = run.place`
	case withOwners:
		return `call_run AS run CROSS JOIN agent ON agent.id = agent CROSS JOIN session ON session.id = session
			CROSS JOIN place ON place.id = run.place`
	}
	return `call_run AS run`
}

// ofRuns is the condition for the runs in those tables that may have a chosen call.
func (c callSelection) ofRuns(withOwners bool) string {
	const chosen = `last_ended >= ?1 AND first_ended < ?2 AND (?3 = '' OR run.place IN (SELECT value FROM json_each(?3))) AND `
	if withOwners || c.namesSessions() {
		return chosen + c.isNamed()
	}
	return chosen + c.inScope.ofRuns()
}

// ofSessions is the condition for a row of the table `session`, in the selected places and at any time.
func (c callSelection) ofSessions() string {
	return c.isNamed() + ` AND (?3 = '' OR ` + inPlaces("?3") + `)`
}

// isNamed is the condition for a row of the table `session`, in any place and at any time.
func (c callSelection) isNamed() string {
	if !c.namesSessions() {
		return string(c.inScope)
	}
	return `key IN (SELECT value FROM json_each(?4)) AND ` + string(c.inScope)
}

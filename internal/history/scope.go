package history

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// This file decides which sessions a command sees: those with a transcript in
// one of its homes, and those with none in any. The queries take their condition from here.

// homeSet is sorted, and has no ID twice.
type homeSet []rollout.HomeID

// text returns the set as the index has it: a list in JSON.
func (h homeSet) text() string {
	if len(h) == 0 {
		return "[]"
	}
	return list(h)
}

// literal returns the text as a string in SQL. It needs no escapes.
func (h homeSet) literal() string { return "'" + h.text() + "'" }

// homesOf returns the homes that have had a transcript of any of the session's agents.
func (t *transaction) homesOf(session *agenttree.Session) homeSet {
	var threads []key
	for agent := range session.Agents() {
		threads = append(threads, idKey(agent.ID))
	}
	return column[rollout.HomeID](t, `
		SELECT DISTINCT home FROM thread_home WHERE thread IN (SELECT value FROM json_each(?)) ORDER BY home`, list(threads))
}

// scope is the homes that a query is about. A nil scope is about the whole history.
type scope struct{ homes homeSet }

// scopeOf finds the homes at some paths. One that has never been read has no sessions.
func (t *transaction) scopeOf(paths ...string) *scope {
	known := t.homes()
	var ids homeSet
	for _, path := range paths {
		for _, h := range homesAt(path, known) {
			ids = append(ids, h.id)
		}
	}
	slices.Sort(ids)
	return &scope{homes: slices.Compact(ids)}
}

// scope returns the scope of the store's queries.
func (s *Store) scope(t *transaction) *scope {
	if !s.isView {
		return nil
	}
	return t.scopeOf(s.homes...)
}

// share is how much of a session is in a scope.
type share int

const (
	noShare share = iota
	// someShare is for a session that another home has too, perhaps with other turns. The scope sees an excerpt of it.
	someShare
	wholeShare
)

func (s *scope) shareOf(session homeSet) share {
	if s == nil {
		return wholeShare
	}
	outside := slices.DeleteFunc(slices.Clone(session), s.has)
	switch len(outside) {
	case 0:
		return wholeShare
	case len(session):
		return noShare
	}
	return someShare
}

func (s *scope) has(home rollout.HomeID) bool { return slices.Contains(s.homes, home) }

// takes reports whether a part counts in the scope. One whose home is unknown counts in all.
func (s *scope) takes(part *rollout.Part) bool {
	homeIsUnknown := part.Home == 0
	return s == nil || homeIsUnknown || s.has(part.Home)
}

// shares sorts the sets of homes that whole sessions have by how much of them is in the scope. They are SQL literals.
func (t *transaction) shares(s *scope) map[share][]string {
	shares := map[share][]string{}
	for _, text := range column[[]byte](t, `SELECT DISTINCT homes FROM session WHERE whole IS NULL`) {
		var homes homeSet
		if t.ok(json.Unmarshal(text, &homes)) {
			share := s.shareOf(homes)
			shares[share] = append(shares[share], homes.literal())
		}
	}
	return shares
}

// visibility is a condition in SQL on a row of the table `session`. It holds for the rows that a scope sees.
type visibility string

// allVisible spares a history with one home any cost.
const allVisible visibility = "true"

// visibleIn returns the condition for the rows that answer a scope's queries. Those rows have no session twice.
func (t *transaction) visibleIn(s *scope) visibility {
	shares := t.shares(s)
	hasExcerpts := t.finds(`SELECT 1 FROM session WHERE whole NOT NULL LIMIT 1`)
	seesAllWhole := len(shares[noShare]) == 0 && len(shares[someShare]) == 0
	if seesAllWhole && !hasExcerpts {
		return allVisible
	}
	isVisibleWhole := hasHomesIn(shares[wholeShare])
	isOwnExcerpt := "false"
	if s != nil {
		isOwnExcerpt = `session.homes = ` + s.homes.literal()
	}
	return visibility(`iif(session.whole IS NULL, ` + isVisibleWhole + `, ` + isOwnExcerpt + `)`)
}

// hasHomesIn is the condition for a session whose set of homes is one of some literals.
func hasHomesIn(literals []string) string {
	return `session.homes IN (` + strings.Join(literals, ", ") + `)`
}

// ofRuns returns the same condition for a row of call_run that is named run, in a statement with no table of sessions.
func (s visibility) ofRuns() string {
	if s == allVisible {
		return string(s)
	}
	return `+run.agent IN (SELECT agent.id FROM session JOIN agent ON agent.session = session.id WHERE ` + string(s) + `)`
}

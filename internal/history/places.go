package history

import (
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/project"
)

// place is where a turn ran.
type place struct {
	project project.Key
	branch  string
}

type placeID int64

// places caches the table `place` for one transaction that indexes.
type places struct {
	ids map[place]placeID
	// inserted are the rows that this transaction has added.
	inserted []placeID
	// needNames is set by a new row or a new remote.
	needNames bool
}

// id returns the row of a place, which it inserts if the place is new.
func (p *places) id(t *transaction, where place) placeID {
	id := p.ids[where]
	if id != 0 {
		return id
	}
	id = placeID(t.number(`SELECT id FROM place WHERE project = ? AND branch = ?`, where.project, where.branch))
	if id == 0 {
		id = placeID(t.exec(`INSERT INTO place (project, branch) VALUES (?, ?)`, where.project, where.branch))
		p.inserted = append(p.inserted, id)
		p.needNames = true
	}
	p.ids[where] = id
	return id
}

func (p *places) noteRemotes(t *transaction, catalog project.Catalog) {
	for key, remote := range catalog {
		if remote == "" {
			continue
		}
		changed := t.finds(`UPDATE place SET remote = ?1 WHERE project = ?2 AND remote < ?1 RETURNING 1`, remote, key)
		if changed {
			p.needNames = true
		}
	}
}

// rename names all projects again after any new place or remote, since one project's name depends on the others.
func (p *places) rename(t *transaction, revision Revision) {
	if !p.needNames {
		return
	}
	var renamed []placeID
	for key, to := range t.projects().Resolve() {
		renamed = append(renamed, column[placeID](t, `
			UPDATE place SET joined = ?1, name = ?2 WHERE project = ?3 AND (joined, name) != (?1, ?2) RETURNING id`,
			to.Key, to.Name, key)...)
	}
	// The sessions in a new place have this revision already.
	renamed = slices.DeleteFunc(renamed, func(id placeID) bool { return slices.Contains(p.inserted, id) })
	if len(renamed) > 0 {
		t.exec(`UPDATE session SET revision = ?1 WHERE `+inPlaces("?2"), revision, list(renamed))
	}
}

func (t *transaction) projects() project.Catalog {
	catalog := project.Catalog{}
	for scan := range t.rows(`SELECT project, remote FROM place`) {
		var key, remote project.Key
		scan(&key, &remote)
		catalog.Add(key, remote)
	}
	return catalog
}

// placesIn returns the places of the projects that a user means, as a list for SQL.
func (t *transaction) placesIn(wanted project.Key) string {
	keys := project.Meant(wanted, column[project.Key](t, `SELECT DISTINCT joined FROM place`))
	return list(column[placeID](t, `SELECT id FROM place WHERE joined IN (SELECT value FROM json_each(?))`, list(keys)))
}

// inPlaces is the condition for a session that began in one of some places, or called a model there.
func inPlaces(parameter string) string {
	ids := `(SELECT value FROM json_each(` + parameter + `))`
	return `(session.place IN ` + ids + ` OR session.id IN (
		SELECT session FROM agent JOIN call_run ON call_run.agent = agent.id WHERE call_run.place IN ` + ids + `))`
}

// dropUnusedPlaces keeps a project that is gone from the history from shaping the names of the others.
func (t *transaction) dropUnusedPlaces() {
	const unused = `DELETE FROM place WHERE id NOT IN (SELECT place FROM session UNION SELECT place FROM call_run) RETURNING id`
	dropped := column[placeID](t, unused)
	if len(dropped) > 0 {
		remaining := places{needNames: true}
		remaining.rename(t, t.nextRevision())
	}
}

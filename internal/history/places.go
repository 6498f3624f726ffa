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

// places are the rows of the table, as one transaction that indexes knows them.
type places struct {
	ids map[place]placeID
	// inserted are the new rows. needNames is set by any of those, and by a new remote.
	inserted  []placeID
	needNames bool
}

func (p *places) id(t *transaction, where place) placeID {
	if id := p.ids[where]; id != 0 {
		return id
	}
	id := placeID(t.number(`SELECT id FROM place WHERE project = ? AND branch = ?`, where.project, where.branch))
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
		if remote != "" && t.number(`UPDATE place SET remote = ?1 WHERE project = ?2 AND remote < ?1 RETURNING 1`, remote, key) == 1 {
			p.needNames = true
		}
	}
}

// rename is due after any new place or remote, as one project's name depends on the others.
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

// placesIn returns those of the projects that a user means, as a list for SQL.
func (t *transaction) placesIn(wanted project.Key) string {
	keys := project.Meant(wanted, column[project.Key](t, `SELECT DISTINCT joined FROM place`))
	return list(column[placeID](t, `SELECT id FROM place WHERE joined IN (SELECT value FROM json_each(?))`, list(keys)))
}

// inPlaces is the condition for a session that began in one of some places, or called a model there.
func inPlaces(parameter string) string {
	return `(session.place IN (SELECT value FROM json_each(` + parameter + `)) OR session.id IN (
		SELECT session FROM agent JOIN call_run ON call_run.agent = agent.id WHERE call_run.place IN (SELECT value FROM json_each(` + parameter + `))))`
}

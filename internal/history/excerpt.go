package history

import (
	"context"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// A session that is copied to a second home can go on in either, under another account. Each home
// must then show only what it has. So beside the rows of the whole session, the index has an
// excerpt for each scope that asks: the session as the transcripts in that scope alone give it.
//
// An excerpt is made by the first query that needs it, and again once the whole session has changed.

// dueExcerpt is a whole session whose excerpt is missing or behind.
type dueExcerpt struct {
	// whole and revision are the ID and the revision of the whole session's row.
	whole    int64
	revision Revision
	bundle   bundleID
	// isWanted is false once the scope has all of the session or none. The old excerpt is then only deleted.
	isWanted bool
	// sessions is what the scope has of the whole session. With less evidence, one session can fall into several.
	sessions []*agenttree.Session
}

// refreshExcerpts brings the excerpts that the store's queries need up to date.
func (s *Store) refreshExcerpts(ctx context.Context, d *database) error {
	if !s.isView {
		return nil
	}
	if err := d.refreshExcerpts(ctx, s.homes); err != nil {
		return err
	}
	if len(s.homes) == 1 {
		return nil
	}
	// Plans asks about each home by itself.
	for _, path := range s.homes {
		if err := d.refreshExcerpts(ctx, []string{path}); err != nil {
			return err
		}
	}
	return nil
}

func (d *database) refreshExcerpts(ctx context.Context, paths []string) error {
	var within *scope
	var due []*dueExcerpt
	if err := d.read(ctx, func(t *transaction) {
		within = t.scopeOf(paths...)
		due = t.dueExcerpts(within)
	}); err != nil {
		return err
	}
	for some := range slices.Chunk(due, bundlesAtOnce) {
		// Building takes no write lock, so that a long session delays no writer.
		if err := d.read(ctx, func(t *transaction) { t.buildExcerpts(some, within) }); err != nil {
			return err
		}
		if err := d.write(ctx, func(t *transaction) { t.writeExcerpts(some, within) }); err != nil {
			return err
		}
	}
	return nil
}

// dueExcerpts lists the sessions of one bundle next to each other.
func (t *transaction) dueExcerpts(within *scope) (due []*dueExcerpt) {
	isWanted := hasHomesIn(t.shares(within)[someShare])
	for scan := range t.rows(`
		SELECT id, revision, bundle, `+isWanted+` FROM session
		WHERE id IN (
			SELECT id FROM session WHERE whole IS NULL AND `+isWanted+`
			UNION ALL SELECT whole FROM session WHERE whole NOT NULL AND homes = ?1)
		AND NOT EXISTS (SELECT 1 FROM session AS excerpt WHERE whole = session.id AND homes = ?1 AND whole_revision = session.revision)
		ORDER BY +bundle`, within.homes.text()) {
		var e dueExcerpt
		if scan(&e.whole, &e.revision, &e.bundle, &e.isWanted) {
			due = append(due, &e)
		}
	}
	return due
}

func (t *transaction) buildExcerpts(due []*dueExcerpt, within *scope) {
	trees := map[bundleID]*agenttree.Tree{}
	for _, e := range due {
		if !e.isWanted {
			continue
		}
		if trees[e.bundle] == nil {
			trees[e.bundle] = t.build(e.bundle, TreeOptions{within: within})
		}
		threads := map[string]bool{}
		for _, thread := range column[string](t, `SELECT thread FROM agent WHERE session = ?`, e.whole) {
			threads[thread] = true
		}
		e.sessions = sessionsOf(threads, trees[e.bundle])
	}
}

func (t *transaction) writeExcerpts(due []*dueExcerpt, within *scope) {
	rows := newRowWriter(t)
	defer rows.finish()
	for _, e := range due {
		// Meanwhile another process may have merged the session, pruned it, or replaced its records.
		stillExists := t.finds(`SELECT 1 FROM session WHERE id = ? AND bundle = ? AND whole IS NULL`, e.whole, e.bundle)
		if stillExists {
			t.exec(`DELETE FROM session WHERE whole = ? AND homes = ?`, e.whole, within.homes.text())
			rows.writeExcerpt(e, within)
		}
		e.sessions = nil // Only a few are to be in memory at a time.
	}
}

func (w *rowWriter) writeExcerpt(e *dueExcerpt, within *scope) {
	for _, session := range e.sessions {
		id := w.writeSession(0, e.bundle, session, within.homes)
		w.t.exec(`UPDATE session SET whole = ?, whole_revision = ? WHERE id = ?`, e.whole, e.revision, id)
		for agent := range session.Agents() {
			p := new(agentProgress)
			w.writeAgent(existingAgent{}, id, session, agent, encodeAgent(session, agent, p), p)
		}
	}
}

// sessionsOf returns the tree's sessions that have one of the threads at their top.
// It cannot go by keys, since less evidence gives a session another key.
func sessionsOf(threads map[string]bool, tree *agenttree.Tree) (sessions []*agenttree.Session) {
	for _, session := range tree.Sessions {
		if slices.ContainsFunc(session.Tops, func(top *agenttree.Agent) bool { return threads[top.ID] }) {
			sessions = append(sessions, session)
		}
	}
	return sessions
}

// narrow returns a bundle's whole sessions as a scope sees them. It builds any excerpts with the options.
func (t *transaction) narrow(bundle bundleID, whole []*agenttree.Session, within *scope, options TreeOptions) []*agenttree.Session {
	if within == nil {
		return whole
	}
	var sessions []*agenttree.Session
	shared := map[string]bool{}
	for _, session := range whole {
		switch within.shareOf(t.homesOf(session)) {
		case noShare:
		case wholeShare:
			sessions = append(sessions, session)
		case someShare:
			for agent := range session.Agents() {
				shared[agent.ID] = true
			}
		}
	}
	if len(shared) == 0 {
		return sessions
	}
	options.within = within
	return append(sessions, sessionsOf(shared, t.build(bundle, options))...)
}

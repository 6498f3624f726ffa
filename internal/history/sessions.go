package history

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// query reads once the index has all that was stored.
func (s *Store) query(ctx context.Context, work func(*transaction)) error {
	return s.queryAfter(ctx, func(d *database) error {
		if err := d.catchUp(ctx); err != nil {
			return err
		}
		if err := d.refresh(ctx, atOnce); err != nil {
			return err
		}
		return s.refreshExcerpts(ctx, d)
	}, work)
}

// queryAfter warns if the update cannot be written, as on a full disk, and reads what there is. It may run work twice.
func (s *Store) queryAfter(ctx context.Context, update func(*database) error, work func(*transaction)) error {
	return s.use(ctx, func(d *database) error {
		err := update(d)
		if isDamage(err) || s.needsCopy(err) || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		if wasBehind := s.behind.Swap(err != nil); err != nil && !wasBehind {
			s.warn("The latest records are left out, as the history cannot be written: " + err.Error())
		}
		return d.read(ctx, work)
	})
}

// queryRecords is query for work that does not use the index.
func (s *Store) queryRecords(ctx context.Context, work func(*transaction)) error {
	return s.queryAfter(ctx, func(d *database) error { return d.catchUp(ctx) }, work)
}

// Revision grows whenever the answer to a query may have changed.
type Revision int64

// Revision is cheap enough to poll.
func (s *Store) Revision(ctx context.Context) (revision Revision, err error) {
	err = s.query(ctx, func(t *transaction) { revision = t.revision() })
	return revision, err
}

func (t *transaction) revision() Revision { return Revision(t.number(`SELECT revision FROM state`)) }

// LastHeard returns when a collector last received a record of Codex's, or the zero time.
func (s *Store) LastHeard(ctx context.Context) (time.Time, error) {
	var heard micros
	err := s.read(ctx, func(t *transaction) {
		heard = micros(t.number(`SELECT max(heard, (SELECT coalesce(max(received), 0) FROM inbox)) FROM state`))
	})
	return heard.time(), err
}

// Filter chooses sessions. The zero Filter takes all.
type Filter struct {
	// ID is the start or the end of the session's ID or of an agent's.
	ID string
	// Name is an agent's, or the end of it after a slash, or the kind of a side thread that has none.
	Name string
	// Project is as project.Key.Matches takes it.
	Project project.Key
	// Since keeps the sessions that were active since then, or have no times.
	Since time.Time
	// Until keeps the sessions that began before then, or have no times.
	Until time.Time
	// ChangedAfter keeps the sessions that have changed since that revision.
	ChangedAfter Revision
	// Failed keeps the sessions with an agent in which something went wrong.
	Failed bool
	// NoSide leaves out the sessions that are only a side thread, or an idle one.
	NoSide bool
	// HasCalls keeps the sessions in which a model call or a paid tool was recorded.
	HasCalls bool
	// Limit keeps so many of the most recently active.
	Limit int
}

// clauses returns the rest of a SELECT from the table of sessions.
func (f Filter) clauses(t *transaction, within *scope) (string, []any) {
	from, args := f.from(t, within)
	return from + ` ORDER BY ended DESC LIMIT ?`, append(args, cmp.Or(f.Limit, -1))
}

func (f Filter) from(t *transaction, within *scope) (string, []any) {
	conditions, args := []string{string(t.visibleIn(within))}, []any(nil)
	where := func(condition string, values ...any) {
		conditions, args = append(conditions, condition), append(args, values...)
	}
	if f.ID != "" {
		where(`(substr(key, 1, length(?1)) = ?1 OR substr(key, -length(?1)) = ?1 OR id IN (
			SELECT session FROM agent WHERE substr(thread, 1, length(?1)) = ?1 OR substr(thread, -length(?1)) = ?1))`, f.ID)
	}
	if f.Project != "" {
		where(inPlaces(fmt.Sprint("?", len(args)+1)), t.placesIn(f.Project))
	}
	if f.Name != "" {
		where(`id IN (SELECT session FROM agent WHERE name = ? OR substr(name, -length(?)) = ? OR (name = '' AND role = ?))`,
			f.Name, "/"+f.Name, "/"+f.Name, f.Name)
	}
	if !f.Since.IsZero() {
		where(`(ended >= ? OR ended = 0)`, toMicros(f.Since))
	}
	if !f.Until.IsZero() {
		where(`started < ?`, toMicros(f.Until))
	}
	if f.HasCalls {
		where(`EXISTS (SELECT 1 FROM agent JOIN call_run ON call_run.agent = agent.id WHERE agent.session = session.id)`)
	}
	if f.ChangedAfter > 0 {
		where(`revision > ?`, f.ChangedAfter)
	}
	if f.Failed {
		where(`failed > 0`)
	}
	if f.NoSide {
		where(`NOT side`)
	}
	return ` FROM session WHERE ` + strings.Join(conditions, ` AND `), args
}

// Keys returns the keys of some sessions, the most recently active first.
func (s *Store) Keys(ctx context.Context, filter Filter) (keys []string, err error) {
	err = s.query(ctx, func(t *transaction) {
		clauses, args := filter.clauses(t, s.scope(t))
		keys = column[string](t, `SELECT key`+clauses, args...)
	})
	return keys, err
}

// Count returns the number of sessions that the filter would take with no Limit.
func (s *Store) Count(ctx context.Context, filter Filter) (count int, err error) {
	err = s.query(ctx, func(t *transaction) {
		from, args := filter.from(t, s.scope(t))
		count = int(t.number(`SELECT count(*)`+from, args...))
	})
	return count, err
}

// Outlines is Sessions with no tokens and no cost, and so reads no call.
func (s *Store) Outlines(ctx context.Context, filter Filter) (sessions []agenttree.Summary, err error) {
	err = s.query(ctx, func(t *transaction) { _, sessions = s.outlines(t, filter) })
	return sessions, err
}

// outlines also returns the ID of each one's row.
func (s *Store) outlines(t *transaction, filter Filter) (ids []int64, sessions []agenttree.Summary) {
	clauses, args := filter.clauses(t, s.scope(t))
	now := time.Now()
	for scan := range t.rows(`
		SELECT id, key, (SELECT name FROM place WHERE id = place), started,
		 ended, heard, outcome, side, partial, agents, failed, unlinked, failed_calls, active`+clauses, args...) {
		var session agenttree.Summary
		var id, start, end, heard, active int64
		scan(&id, &session.Key, &session.Project, &start, &end, &heard, &session.State, &session.Side, &session.Partial,
			&session.Agents, &session.Failed, &session.Unlinked, &session.FailedCalls, &active)
		session.Start = micros(start).time()
		session.End = micros(end).time()
		session.Active = time.Duration(active)
		session.Cost.Partial = session.Partial
		if agenttree.IsLately(micros(heard).time(), now) && !s.exited(session.Key) {
			session.State = agenttree.StateRunning
		}
		ids = append(ids, id)
		sessions = append(sessions, session)
	}
	return ids, sessions
}

// Sessions sums up some sessions, the most recently active first, with no need to build their trees.
func (s *Store) Sessions(ctx context.Context, filter Filter, prices price.Table) (sessions []agenttree.Summary, err error) {
	err = s.query(ctx, func(t *transaction) {
		var ids []int64
		ids, sessions = s.outlines(t, filter)
		byID := make(map[int64]*agenttree.Summary, len(ids))
		for i, id := range ids {
			byID[id] = &sessions[i]
		}
		var run callRun
		var id int64
		columns := append(run.columns(), &id)
		for scan := range t.rows(`
			SELECT `+runColumns+`, session FROM agent JOIN call_run AS run ON run.agent = agent.id
			WHERE session IN (SELECT value FROM json_each(?)) AND NOT background`, list(ids)) {
			if scan(columns...) {
				totals, _ := t.totalsOf(&run, allTime, prices)
				session := byID[id]
				session.Tokens = session.Tokens.Plus(totals.Tokens)
				session.Cost = session.Cost.Plus(totals.Cost)
			}
		}
	})
	return sessions, err
}

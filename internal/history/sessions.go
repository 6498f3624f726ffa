package history

import (
	"context"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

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

// outlines also returns the ID of each session's row.
func (s *Store) outlines(t *transaction, filter Filter) (ids []int64, sessions []agenttree.Summary) {
	clauses, args := filter.clauses(t, s.scope(t))
	now := time.Now()
	for scan := range t.rows(`
		SELECT id, key, (SELECT name FROM place WHERE id = place), started,
		 ended, heard, outcome, side, partial, agents, failed, unlinked, failed_calls, active`+clauses, args...) {
		var session agenttree.Summary
		var id, start, end, lastSeen, active int64
		scan(&id, &session.Key, &session.Project, &start, &end, &lastSeen, &session.State, &session.Side, &session.Partial,
			&session.Agents, &session.Failed, &session.Unlinked, &session.FailedCalls, &active)
		session.Start = micros(start).time()
		session.End = micros(end).time()
		session.Active = time.Duration(active)
		session.Cost.Partial = session.Partial
		seenLately := agenttree.IsRecent(micros(lastSeen).time(), now)
		if seenLately && !s.exited(session.Key) {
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
		t.addSessionTotals(ids, sessions, prices)
	})
	return sessions, err
}

// addSessionTotals gives some outlines their tokens and cost. ids[i] is the row of sessions[i].
func (t *transaction) addSessionTotals(ids []int64, sessions []agenttree.Summary, prices price.Table) {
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
}

// Threads returns the threads of some sessions, each with the key of its session.
func (s *Store) Threads(ctx context.Context, filter Filter) (sessions map[lineage.AgentID]string, err error) {
	err = s.query(ctx, func(t *transaction) {
		sessions = map[lineage.AgentID]string{}
		clauses, args := filter.clauses(t, s.scope(t))
		for scan := range t.rows(`
			SELECT thread, key FROM (SELECT id, key`+clauses+`) AS chosen JOIN agent ON session = chosen.id`, args...) {
			var thread lineage.AgentID
			var key string
			if scan(&thread, &key) {
				sessions[thread] = key
			}
		}
	})
	return sessions, err
}

// exited reports whether the Codex that ran a thread in one of the view's homes is known to be gone.
// That is never stored, since a thread can be resumed.
func (s *Store) exited(thread string) bool { return s.writers.Exited(s.homes, thread) }

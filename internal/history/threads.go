package history

import (
	"context"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Threads returns the threads of some sessions, each with the key of its session.
func (s *Store) Threads(ctx context.Context, filter Filter) (sessions map[lineage.AgentID]string, err error) {
	err = s.query(ctx, func(t *transaction) {
		sessions = map[lineage.AgentID]string{}
		clauses, args := filter.clauses(t, s.scope(t))
		for scan := range t.rows(`SELECT thread, key FROM (SELECT id, key`+clauses+`) AS chosen JOIN agent ON session = chosen.id`, args...) {
			var thread lineage.AgentID
			var key string
			if scan(&thread, &key) {
				sessions[thread] = key
			}
		}
	})
	return sessions, err
}

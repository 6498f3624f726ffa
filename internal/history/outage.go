package history

import (
	"context"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// LastAlive returns when a collector was last known to run, or the zero time.
func (s *Store) LastAlive(ctx context.Context) (time.Time, error) {
	heard, err := s.LastHeard(ctx)
	if err != nil {
		return heard, err
	}
	var alive micros
	err = s.read(ctx, func(t *transaction) { alive = micros(t.number(`SELECT alive FROM state`)) })
	return max(alive, toMicros(heard)).time(), err
}

// AddOutage notes a time in which the collector did not listen. A session that may have lost records in it is then partial.
func (s *Store) AddOutage(ctx context.Context, start, end time.Time) error {
	return s.write(ctx, func(t *transaction) {
		t.exec(`INSERT OR REPLACE INTO outage VALUES (?, ?)`, toMicros(end), toMicros(start))
		t.markStale(column[bundleID](t, `SELECT id FROM bundle WHERE ended >= ?`, toMicros(start.Add(-agenttree.HeardLately))))
	})
}

// noteAlive spares an idle disk: later than this, an outage can cut no turn that was open.
func (t *transaction) noteAlive() {
	t.exec(`UPDATE state SET alive = ? WHERE heard > 0 AND alive < heard + ?`, toMicros(time.Now()), agenttree.HeardLately.Microseconds())
}

func (t *transaction) wasCut(session *agenttree.Session) bool {
	for scan := range t.rows(`SELECT started, ended FROM outage WHERE ended > ? ORDER BY ended`, toMicros(session.Start)) {
		var start, end micros
		if !scan(&start, &end) || start.time().After(session.End.Add(agenttree.HeardLately)) {
			break
		}
		if session.WasCutBy(start.time(), end.time()) {
			return true
		}
	}
	return false
}

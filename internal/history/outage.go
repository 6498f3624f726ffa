package history

import (
	"context"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// LastAlive returns when a collector was last known to run, or the zero time.
func (s *Store) LastAlive(ctx context.Context) (time.Time, error) {
	heard, err := s.LastReceived(ctx)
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
		earliest := start.Add(-agenttree.RunningWindow)
		mayBeCut := column[bundleID](t, `SELECT id FROM bundle WHERE ended >= ?`, toMicros(earliest))
		t.markStale(mayBeCut)
	})
}

// noteAlive notes that a collector runs now. It stops a while after the last record, which spares an idle disk:
// from then on, an outage can cut no turn that was open.
func (t *transaction) noteAlive() {
	t.exec(`UPDATE state SET alive = ? WHERE heard > 0 AND alive < heard + ?`, toMicros(time.Now()), agenttree.RunningWindow.Microseconds())
}

// wasCut reports whether a session may have lost records in an outage.
func (t *transaction) wasCut(session *agenttree.Session) bool {
	latest := session.End.Add(agenttree.RunningWindow)
	for scan := range t.rows(`SELECT started, ended FROM outage WHERE ended > ? ORDER BY ended`, toMicros(session.Start)) {
		var start, end micros
		if !scan(&start, &end) {
			break
		}
		if start.time().After(latest) {
			break
		}
		if session.WasCutBy(start.time(), end.time()) {
			return true
		}
	}
	return false
}

// LastReceived returns when a collector last received a record of Codex's, or the zero time.
func (s *Store) LastReceived(ctx context.Context) (time.Time, error) {
	var heard micros
	err := s.read(ctx, func(t *transaction) {
		heard = micros(t.number(`SELECT max(heard, (SELECT coalesce(max(received), 0) FROM inbox)) FROM state`))
	})
	return heard.time(), err
}

package history

import (
	"context"
	"path/filepath"
)

// maxMisses is how many bundles in a row may be unreadable before the rest is given up.
const maxMisses = 10_000

// salvage copies from the damaged file that this one replaces each bundle that
// can be read whole. It goes on where any process left off.
func (d *database) salvage(ctx context.Context) error {
	var names []string
	if err := d.read(ctx, func(t *transaction) { names = column[string](t, `SELECT file FROM salvage`) }); err != nil || len(names) == 0 {
		return err
	}
	// This pragma makes SQLite read on in a file that has been cut short.
	damaged, err := connect(filepath.Join(filepath.Dir(d.path), names[0]), "writable_schema(on)")
	if err != nil {
		return d.write(ctx, func(t *transaction) { t.exec(`DELETE FROM salvage`) })
	}
	defer damaged.pool.Close() //nolint:errcheck // only read
	for more := true; more && err == nil; {
		err = d.write(ctx, func(t *transaction) { more = t.salvageNext(damaged) })
	}
	return err
}

// salvageNext takes one bundle, or after the last one the rest. It reports whether there is more.
func (t *transaction) salvageNext(damaged *database) bool {
	position := column[bundleID](t, `SELECT position FROM salvage`)
	if len(position) == 0 {
		return false
	}
	for after := position[0]; after < position[0]+maxMisses; after++ {
		var bundle bundleID
		if damaged.read(t.ctx, func(old *transaction) {
			bundle = bundleID(old.number(`SELECT bundle FROM chunk WHERE bundle > ? ORDER BY bundle LIMIT 1`, after))
		}) != nil {
			continue
		}
		if bundle == 0 {
			break
		}
		t.salvageBundle(damaged, bundle)
		t.exec(`UPDATE salvage SET position = ?`, bundle)
		return true
	}
	t.salvageRest(damaged)
	t.exec(`DELETE FROM salvage`)
	return false
}

func (t *transaction) salvageBundle(damaged *database, bundle bundleID) {
	var chunks []batch
	if damaged.read(t.ctx, func(old *transaction) {
		columns := wholeChunk
		if old.number(`SELECT 1 FROM pragma_table_info('chunk') WHERE name = 'transcripts'`) == 0 {
			columns = chunkTelemetry // it was damaged before it could be migrated
		}
		for _, chunk := range old.chunksOf(bundle) {
			chunks = append(chunks, old.readChunk(chunk, columns))
		}
	}) == nil {
		for _, chunk := range chunks {
			t.file(chunk)
		}
		return
	}
	_ = damaged.read(t.ctx, func(old *transaction) { // What cannot be read is left.
		t.markLost(column[key](old, `SELECT key FROM bundle_key WHERE bundle = ?`, bundle))
	})
}

// salvageRest takes as much as can be read of each small table.
func (t *transaction) salvageRest(damaged *database) {
	for _, copyTable := range []func(old *transaction){
		func(old *transaction) {
			for scan := range old.rows(`SELECT logs, spans FROM inbox`) {
				var export batch
				scan(&export.logs, &export.spans)
				if _, err := export.decode(); err == nil {
					t.file(export)
				}
			}
		},
		func(old *transaction) {
			for scan := range old.rows(`SELECT ended, started FROM outage`) {
				var end, start micros
				if scan(&end, &start) {
					t.exec(`INSERT OR IGNORE INTO outage VALUES (?, ?)`, end, start)
				}
			}
		},
		func(old *transaction) {
			for _, h := range old.homes() {
				t.exec(`INSERT OR IGNORE INTO home VALUES (?, ?, ?, ?)`, h.id, h.path, h.landmarks.oldest, h.landmarks.newest)
			}
		},
		func(old *transaction) { t.markLost(column[key](old, `SELECT key FROM lost`)) },
		func(old *transaction) {
			if size := old.number(`SELECT max_size FROM state`); size > 0 {
				t.exec(`UPDATE state SET max_size = ?`, size)
			}
		},
	} {
		_ = damaged.read(t.ctx, copyTable)
	}
}

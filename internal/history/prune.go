package history

import "context"

// defaultMaxSize holds until a Recorder is given another.
const defaultMaxSize = 1 << 30

// maxFreePages is how much room the file keeps after a burst through the inbox.
const maxFreePages = 2048

// prune deletes whole bundles, the longest silent first, until the file is within its limit.
func (d *database) prune(ctx context.Context) error {
	var over bool
	err := d.read(ctx, func(t *transaction) { over = t.overLimit(0) || t.number(`PRAGMA freelist_count`) > maxFreePages })
	for err == nil && over {
		err = d.write(ctx, func(t *transaction) {
			oldest := column[bundleID](t, `SELECT id FROM bundle ORDER BY ended LIMIT ?`, bundlesAtOnce)
			for _, bundle := range oldest {
				if !t.overLimit(t.number(`PRAGMA freelist_count`)) {
					break
				}
				// Should a session be resumed, its start is then known to be missing.
				for _, session := range column[string](t, `SELECT key FROM session WHERE bundle = ?`, bundle) {
					t.exec(`INSERT OR IGNORE INTO lost VALUES (?)`, idKey(session))
				}
				t.exec(`UPDATE state SET pruned = max(pruned, ended) FROM bundle WHERE id = ?1 AND EXISTS (SELECT 1 FROM session WHERE bundle = ?1)`, bundle)
				t.exec(`DELETE FROM bundle WHERE id = ?`, bundle)
			}
			t.nextRevision()
			for range t.rows(`PRAGMA incremental_vacuum`) {
				continue // Each step gives one page back.
			}
			over = len(oldest) > 0 && t.overLimit(0)
		})
	}
	return err
}

func (t *transaction) overLimit(freePages int64) bool {
	pages := t.number(`PRAGMA page_count`) - freePages
	return pages*t.number(`PRAGMA page_size`) > t.number(`SELECT max_size FROM state`)
}

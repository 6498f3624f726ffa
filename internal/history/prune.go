package history

import (
	"context"
	"errors"

	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// defaultMaxSize holds until a Recorder is given another.
const defaultMaxSize = 1 << 30

// maxFreePages is how much room the file keeps after a burst through the inbox.
const maxFreePages = 2048

// prune deletes whole bundles, the longest silent first, until the file is within its limit.
func (d *database) prune(ctx context.Context) error {
	var over bool
	err := d.read(ctx, func(t *transaction) { over = t.overLimit(0) || t.number(`PRAGMA freelist_count`) > maxFreePages })
	if err == nil && over {
		// Only the index tells which sessions a bundle has, and so what is lost with it.
		err = errors.Join(d.refresh(ctx, unhurried), d.forgetMissingHomes(ctx))
	}
	for err == nil && over {
		err = d.write(ctx, func(t *transaction) {
			oldest := column[bundleID](t, `SELECT id FROM bundle ORDER BY ended LIMIT ?`, bundlesAtOnce)
			for _, bundle := range oldest {
				if !t.overLimit(t.number(`PRAGMA freelist_count`)) {
					break
				}
				t.pruneBundle(bundle)
			}
			t.forgetOldLosses()
			t.notePruned()
			for range t.rows(`PRAGMA incremental_vacuum`) {
				continue // Each step gives one page back.
			}
			over = len(oldest) > 0 && t.overLimit(0)
		})
	}
	return err
}

func (t *transaction) pruneBundle(bundle bundleID) {
	for _, session := range column[string](t, `SELECT key FROM session WHERE bundle = ?`, bundle) {
		// Should it be resumed, its start is then known to be missing.
		t.exec(`INSERT OR IGNORE INTO lost VALUES (?)`, idKey(session))
		t.exec(`INSERT OR REPLACE INTO pruned SELECT ?, ended FROM bundle WHERE id = ?`, idKey(session), bundle)
	}
	t.exec(`
		UPDATE transcript SET pruned = (SELECT max_size FROM state)
		WHERE thread IN (SELECT key FROM bundle_key WHERE bundle = ?)`, bundle)
	t.exec(`DELETE FROM bundle WHERE id = ?`, bundle)
}

// unprune takes back the note on each pruned session whose first lines are among some parts. If
// it is not whole again, it says so itself: it stays among the lost, which matters only then.
func (t *transaction) unprune(parts []rollout.Part) {
	if t.number(`SELECT pruned FROM state`) == 0 {
		return
	}
	var begun []key
	for i := range parts {
		if !parts[i].Continues {
			begun = append(begun, idKey(string(parts[i].Thread.ID)))
		}
	}
	if len(column[key](t, `DELETE FROM pruned WHERE key IN (SELECT value FROM json_each(?)) RETURNING key`, list(begun))) > 0 {
		t.notePruned()
	}
}

func (t *transaction) notePruned() {
	t.exec(`UPDATE state SET pruned = (SELECT coalesce(max(ended), 0) FROM pruned), revision = revision + 1`)
}

func (t *transaction) overLimit(freePages int64) bool {
	pages := t.number(`PRAGMA page_count`) - freePages
	return pages*t.number(`PRAGMA page_size`) > t.number(`SELECT max_size FROM state`)
}

package history

import (
	"context"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// This file bounds the tables whose rows outlive their sessions, and would in the end leave no room for any.

// maxLost is how many sessions the history remembers to have lost, beside those that it has a part of.
const maxLost = 100_000

// forgetOldLosses bounds the tables `lost` and `pruned`. The sessions that ended longest ago go first.
func (t *transaction) forgetOldLosses() {
	if t.number(`SELECT count(*) FROM lost`) <= maxLost {
		return
	}
	// A tenth more goes, so that this is seldom needed.
	forgotten := list(column[key](t, `
		SELECT key FROM lost LEFT JOIN pruned USING (key) WHERE key NOT IN (SELECT key FROM bundle_key)
		ORDER BY pruned.ended DESC NULLS FIRST LIMIT -1 OFFSET ?`, maxLost*9/10))
	// One row, under the key 0, stands for them all from now on. So totals of their time stay marked.
	t.exec(`
		INSERT OR REPLACE INTO pruned SELECT 0, max(ended) FROM pruned
		WHERE key = 0 OR key IN (SELECT value FROM json_each(?)) HAVING count(*) > 0`, forgotten)
	t.exec(`DELETE FROM pruned WHERE key IN (SELECT value FROM json_each(?))`, forgotten)
	t.exec(`DELETE FROM lost WHERE key IN (SELECT value FROM json_each(?))`, forgotten)
}

// A row of the table `transcript` only saves work: without it, the file is read again, and that replaces the earlier reading.

// forgetMissingFiles leaves a home no more rows than it has files. A failure changes no answer, and the next listing tries again.
func (d *database) forgetMissingFiles(ctx context.Context, home rollout.HomeID, files []codexhome.Transcript) {
	var rows int64
	err := d.read(ctx, func(t *transaction) { rows = t.number(`SELECT count(*) FROM transcript WHERE home = ?`, home) })
	if err != nil || rows <= int64(len(files)) {
		return
	}
	present := make([]key, len(files))
	for i, file := range files {
		present[i] = idKey(string(file))
	}
	_ = d.write(ctx, func(t *transaction) {
		t.exec(`DELETE FROM transcript WHERE home = ? AND key NOT IN (SELECT value FROM json_each(?))`, home, list(present))
	})
}

// forgetMissingHomes deletes the rows of pruned sessions whose home is gone, as that of a CI run is. No listing would.
func (d *database) forgetMissingHomes(ctx context.Context) error {
	var homes []home
	err := d.read(ctx, func(t *transaction) {
		withPruned := column[rollout.HomeID](t, `SELECT DISTINCT home FROM transcript WHERE pruned != 0`)
		homes = slices.DeleteFunc(t.homes(), func(h home) bool { return !slices.Contains(withPruned, h.id) })
	})
	homes = slices.DeleteFunc(homes, func(h home) bool { return codexhome.HasTranscripts(h.path) })
	if err != nil || len(homes) == 0 {
		return err
	}
	return d.write(ctx, func(t *transaction) {
		for _, h := range homes {
			t.exec(`DELETE FROM transcript WHERE home = ? AND pruned != 0`, h.id)
		}
	})
}

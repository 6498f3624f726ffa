package history

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// A transcript that is empty, or of which nothing can be read, is stored as a placeholder: a part
// that only marks its thread. Figures outlast their files, but a placeholder goes when its file does.

// notePlaceholder remembers the file of an increment that has only a placeholder.
func (t *transaction) notePlaceholder(inc increment) {
	if len(inc.parts) != 1 || !inc.parts[0].IsPlaceholder() {
		return
	}
	t.exec(`INSERT OR REPLACE INTO placeholder VALUES (?, ?, ?)`,
		[]byte(inc.file.path), idKey(string(inc.thread)), inc.parts[0].Reading.ID)
}

// dropPlaceholders removes the placeholders whose files have been deleted.
func (d *database) dropPlaceholders(ctx context.Context) error {
	var paths []string
	err := d.read(ctx, func(t *transaction) { paths = column[string](t, `SELECT path FROM placeholder`) })
	if err != nil {
		return err
	}
	gone := slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return !errors.Is(err, fs.ErrNotExist)
	})
	if len(gone) == 0 {
		return nil
	}
	return d.write(ctx, func(t *transaction) {
		for _, path := range gone {
			t.dropPlaceholder(path)
		}
	})
}

func (t *transaction) dropPlaceholder(path string) {
	var thread key
	var reading int64
	for scan := range t.rows(`DELETE FROM placeholder WHERE path = ? RETURNING thread, reading`, []byte(path)) {
		scan(&thread, &reading)
	}
	t.exec(`DELETE FROM transcript WHERE key = ?`, idKey(path))
	for _, bundle := range t.bundlesWith([]key{thread}) {
		t.rewriteParts(bundle, func(parts []rollout.Part) ([]rollout.Part, bool) { return withoutPlaceholder(parts, reading) })
	}
}

// withoutPlaceholder removes a reading that has only placeholders. A reading that had something before it failed keeps its mark.
func withoutPlaceholder(parts []rollout.Part, reading int64) (kept []rollout.Part, changed bool) {
	isOfReading := func(part rollout.Part) bool { return part.Reading.ID == reading }
	hasRecords := func(part rollout.Part) bool { return isOfReading(part) && !part.IsPlaceholder() }
	if slices.ContainsFunc(parts, hasRecords) {
		return parts, false
	}
	kept = slices.DeleteFunc(slices.Clone(parts), isOfReading)
	return kept, len(kept) < len(parts)
}

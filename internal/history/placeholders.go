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

// notePlaceholder remembers the file of a piece that has nothing else.
func (t *transaction) notePlaceholder(p piece) {
	if len(p.parts) == 1 && p.parts[0].IsPlaceholder() {
		t.exec(`INSERT OR REPLACE INTO placeholder VALUES (?, ?, ?)`, []byte(p.file.path), idKey(string(p.thread)), p.parts[0].Reading.ID)
	}
}

// dropPlaceholders takes back those whose files have been deleted.
func (d *database) dropPlaceholders(ctx context.Context) error {
	var paths []string
	if err := d.read(ctx, func(t *transaction) { paths = column[string](t, `SELECT path FROM placeholder`) }); err != nil {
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
		t.rewriteParts(bundle, func(parts []rollout.Part) (kept []rollout.Part, changed bool) {
			// A reading that had something before it failed keeps its mark.
			isOwn := func(part rollout.Part) bool { return part.Reading.ID == reading }
			if slices.ContainsFunc(parts, func(part rollout.Part) bool { return isOwn(part) && !part.IsPlaceholder() }) {
				return parts, false
			}
			kept = slices.DeleteFunc(slices.Clone(parts), isOwn)
			return kept, len(kept) < len(parts)
		})
	}
}

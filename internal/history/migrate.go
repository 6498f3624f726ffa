package history

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"
)

var (
	//go:embed schema.sql
	firstSchema string
	//go:embed schema2.sql
	secondSchema string
	//go:embed schema3.sql
	thirdSchema string
	//go:embed schema4.sql
	fourthSchema string
	//go:embed index.sql
	indexSchema string
)

// migrations take the stored records from each version to the next. SQLite's
// user_version counts those that a file has had. A released one never changes.
var migrations = []func(*transaction){
	func(t *transaction) {
		t.exec(firstSchema)
		// Starting at the time, a file's revisions are above those of any that it replaces.
		t.exec(`INSERT INTO state VALUES (?, 0, ?)`, time.Now().UnixMicro(), defaultMaxSize)
	},
	func(t *transaction) { t.exec(secondSchema) },
	func(t *transaction) { t.exec(thirdSchema) },
	func(t *transaction) { t.exec(fourthSchema) },
}

// indexVersion is raised when index.sql changes, or the way in which agenttree
// counts. An index of any other version is made again, so that old sessions get the change.
const indexVersion = 5

// ErrNewer reports a history that a later release has written.
var ErrNewer = errors.New("it was written by a newer otelcol-codex")

// prepare brings a file of any earlier version, or an empty one, to this one.
func (d *database) prepare(ctx context.Context) error {
	var version int
	if err := d.pool.QueryRowContext(ctx, `PRAGMA user_version`).Scan(&version); err != nil {
		return err
	}
	switch {
	case version > len(migrations):
		return fmt.Errorf("%w, in version %d; this one reads version %d", ErrNewer, version, len(migrations))
	case version == len(migrations):
		var indexed int
		if err := d.pool.QueryRowContext(ctx, `SELECT index_version FROM state`).Scan(&indexed); err != nil || indexed == indexVersion {
			return err
		}
	case version <= 0:
		version = 0
		if _, err := d.pool.ExecContext(ctx, `PRAGMA auto_vacuum = incremental; PRAGMA journal_mode = wal`); err != nil {
			return err
		}
	}
	return d.write(ctx, func(t *transaction) {
		for _, migrate := range migrations[version:] {
			migrate(t)
		}
		t.exec(fmt.Sprintf(`PRAGMA user_version = %d`, len(migrations)))
		t.exec(indexSchema)
		t.exec(`UPDATE bundle SET indexed = 0, indexed_at = 0`)
		t.exec(`UPDATE state SET index_version = ?`, indexVersion)
	})
}

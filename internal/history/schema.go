package history

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/history/migrations"
)

var (
	//go:embed schema.sql
	recordsSchema string
	//go:embed index.sql
	indexSchema string
)

// indexVersion is raised when index.sql changes, or the way in which agenttree
// counts. An index of any other version is made again, so that old sessions get the change.
const indexVersion = 5

// ErrNewer reports a history that a later release has written.
var ErrNewer = errors.New("it was written by a newer otelcol-codex")

// prepare gives today's tables to a file that is empty or of any earlier version.
func (d *database) prepare(ctx context.Context) error {
	var version int
	if err := d.pool.QueryRowContext(ctx, `PRAGMA user_version`).Scan(&version); err != nil {
		return err
	}
	switch {
	case version > migrations.Latest:
		return fmt.Errorf("%w, in version %d; this one reads version %d", ErrNewer, version, migrations.Latest)
	case version <= 0:
		return d.createTables(ctx)
	case version < migrations.Latest:
		return d.migrate(ctx, version)
	}
	return d.prepareIndex(ctx)
}

func (d *database) createTables(ctx context.Context) error {
	if _, err := d.pool.ExecContext(ctx, `PRAGMA auto_vacuum = incremental; PRAGMA journal_mode = wal`); err != nil {
		return err
	}
	return d.write(ctx, func(t *transaction) {
		t.exec(recordsSchema)
		// Revisions start at the present time, so that they are above those of any file that this one replaces.
		t.exec(`INSERT INTO state (revision, heard, max_size) VALUES (?, 0, ?)`, time.Now().UnixMicro(), defaultMaxSize)
		t.markLatestVersion()
		t.resetIndex()
	})
}

func (d *database) migrate(ctx context.Context, from int) error {
	return d.write(ctx, func(t *transaction) {
		for _, script := range migrations.From(from) {
			t.exec(script)
		}
		t.markLatestVersion()
		t.resetIndex()
	})
}

// prepareIndex resets an index of another version.
func (d *database) prepareIndex(ctx context.Context) error {
	var version int
	if err := d.pool.QueryRowContext(ctx, `SELECT index_version FROM state`).Scan(&version); err != nil {
		return err
	}
	if version == indexVersion {
		return nil
	}
	return d.write(ctx, (*transaction).resetIndex)
}

func (t *transaction) markLatestVersion() {
	t.exec(fmt.Sprintf(`PRAGMA user_version = %d`, migrations.Latest))
}

// resetIndex leaves the tables of the index empty, and every bundle due for indexing.
func (t *transaction) resetIndex() {
	t.exec(indexSchema)
	t.exec(`UPDATE bundle SET indexed = 0, indexed_at = 0`)
	t.exec(`UPDATE state SET index_version = ?`, indexVersion)
}

package history

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

//go:embed schema.sql
var schema string

// version is that of schema.sql and of the keys' hashes, kept as SQLite's user_version.
// To apply a fix in agenttree to the index too, raise it and set each bundle's `indexed` to 0.
const version = 1

// ErrNewer reports a history that a later release has written.
var ErrNewer = errors.New("it was written by a newer otelcol-codex")

// errDamaged reports stored records that cannot be decoded, which SQLite cannot notice.
var errDamaged = errors.New("stored records are damaged")

// resultCode returns SQLite's extended code, or 0 for any other error.
func resultCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code()
	}
	return 0
}

func isDamage(err error) bool {
	primary := resultCode(err) & 0xff
	return primary == sqlite3.SQLITE_CORRUPT || primary == sqlite3.SQLITE_NOTADB || errors.Is(err, errDamaged)
}

// lacksRoomToShare reports that SQLite could not make the file through which processes share a database.
func lacksRoomToShare(err error) bool {
	code := resultCode(err)
	return code == sqlite3.SQLITE_IOERR_SHMOPEN || code == sqlite3.SQLITE_IOERR_SHMSIZE
}

// companions are the endings of the files that SQLite keeps beside a database.
var companions = []string{"-wal", "-shm"}

// database is one open file, which may since have lost its name.
type database struct {
	pool     *sql.DB
	path     string
	identity fs.FileInfo
	// writing spares this process's writers SQLite's polling for its lock.
	writing sync.Mutex
}

// connect makes no file. With synchronous=NORMAL a commit survives the
// process's death at once, and a power cut from the next checkpoint on.
func connect(path string, pragmas ...string) (*database, error) {
	identity, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	options := url.Values{
		"mode": {"rw"}, "_txlock": {"immediate"}, "_busy_timeout": {"10000"}, "_foreign_keys": {"on"}, "_synchronous": {"normal"},
		"_pragma": append(pragmas, "journal_size_limit(8388608)"),
	}
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	pool, err := sql.Open("sqlite", name.String())
	return &database{pool: pool, path: path, identity: identity}, err
}

// createFile makes an empty file for the owner alone, unless there is one.
// SQLite gives its companions the same mode.
func createFile(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Those of a deleted file may still be in use by another process.
	for _, ending := range companions {
		if err := os.Remove(path + ending); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.WriteFile(path, nil, 0o600)
}

// prepare checks the version, and gives an empty file its tables.
func (d *database) prepare(ctx context.Context) error {
	var found int
	if err := d.pool.QueryRowContext(ctx, `PRAGMA user_version`).Scan(&found); err != nil || found == version {
		return err
	}
	if found > version {
		return fmt.Errorf("%w, in version %d; this one reads version %d", ErrNewer, found, version)
	}
	if _, err := d.pool.ExecContext(ctx, `PRAGMA auto_vacuum = incremental; PRAGMA journal_mode = wal`); err != nil {
		return err
	}
	return d.write(ctx, func(t *transaction) {
		t.exec(schema)
		t.exec(fmt.Sprintf(`PRAGMA user_version = %d`, version))
		// Starting at the time, a file's revisions are above those of any that it replaces.
		t.exec(`INSERT INTO state VALUES (?, 0, ?)`, time.Now().UnixMicro(), defaultMaxSize)
	})
}

func (d *database) isAt(path string) bool {
	found, err := os.Stat(path)
	return err == nil && os.SameFile(found, d.identity)
}

func (d *database) read(ctx context.Context, work func(*transaction)) error {
	return d.transact(ctx, &sql.TxOptions{ReadOnly: true}, work)
}

func (d *database) write(ctx context.Context, work func(*transaction)) error {
	d.writing.Lock()
	defer d.writing.Unlock()
	return d.transact(ctx, nil, work)
}

func (d *database) transact(ctx context.Context, options *sql.TxOptions, work func(*transaction)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Transactions are short, and a context that can end costs each statement a goroutine.
	ctx = context.WithoutCancel(ctx)
	tx, err := d.pool.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	t := &transaction{ctx: ctx, tx: tx, statements: map[string]*sql.Stmt{}}
	if work(t); t.err != nil {
		_ = tx.Rollback() // After some errors SQLite has done so itself.
		return t.err
	}
	return tx.Commit()
}

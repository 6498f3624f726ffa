package history

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
)

// The endings of the files that SQLite keeps beside a database.
const (
	logEnding    = "-wal"
	sharedEnding = "-shm"
)

var companions = []string{logEnding, sharedEnding}

// busyMilliseconds is how long another process's lock is waited for.
const busyMilliseconds = "10000"

// database is one open file, which may since have lost its name.
type database struct {
	pool     *sql.DB
	path     string
	identity fs.FileInfo
	// writing spares this process's writers SQLite's polling for its lock.
	writing sync.Mutex
	// keeper is its store's, or nil if the file is not shared with other processes.
	keeper *keeper
	// handedOver is set once the pool is closed so that another process can move the file.
	handedOver atomic.Bool
	// stopListening is nil unless it listens for such a request.
	stopListening func()
}

// connect opens a file that exists. With synchronous=NORMAL a commit survives the
// process's death at once, and a power cut from SQLite's next checkpoint on.
func connect(path string, pragmas ...string) (*database, error) {
	identity, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	// Windows looks a file's ID up at the first comparison, when the path may be another file's.
	os.SameFile(identity, identity)
	options := url.Values{
		"mode":          {"rw"},
		"_txlock":       {"immediate"},
		"_busy_timeout": {busyMilliseconds},
		"_foreign_keys": {"on"},
		"_synchronous":  {"normal"},
		"_pragma":       append(pragmas, "journal_size_limit(8388608)"),
	}
	pool, err := sql.Open("sqlite", fileURI(path, options))
	return &database{pool: pool, path: path, identity: identity}, err
}

func fileURI(path string, options url.Values) string {
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	return name.String()
}

// createFile makes an empty file for the owner alone, unless there is one.
// SQLite gives its companions the same mode.
func createFile(path string) error {
	_, err := os.Stat(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// The companions of a deleted file may still be in use by another process.
	for _, ending := range companions {
		err := os.Remove(path + ending)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.WriteFile(path, nil, 0o600)
}

// isAt reports whether the file at a path is still the one that was opened.
func (d *database) isAt(path string) bool {
	found, err := os.Stat(path)
	return err == nil && os.SameFile(found, d.identity)
}

func (d *database) isUsableAt(path string) bool { return !d.handedOver.Load() && d.isAt(path) }

func (d *database) close() error {
	if d.stopListening != nil {
		d.stopListening()
	}
	return d.pool.Close()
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
	t := &transaction{ctx: ctx, database: d, tx: tx, statements: map[string]*sql.Stmt{}}
	work(t)
	if t.err != nil {
		_ = tx.Rollback() // After some errors SQLite has done so itself.
		return t.err
	}
	return tx.Commit()
}

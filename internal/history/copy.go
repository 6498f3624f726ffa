package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"runtime"
	"time"

	"modernc.org/sqlite"
)

// A query writes before it reads: it files exports, reads transcripts and indexes both. Where
// the history may not be written, as in Codex's sandbox, all that is done in a copy in memory.
// Not even the temporary folder need be writable there.

// A copy is tried so often, with such a rest, while other processes open and close the file.
const (
	copyAttempts = 50
	copyRest     = 20 * time.Millisecond
)

// copyToMemory returns a database with all that is committed at path, which need not exist. It writes no file.
func copyToMemory(ctx context.Context, path string) (*database, error) {
	var lastErr error
	for range copyAttempts {
		d, mayRetry, err := tryCopy(ctx, path)
		if err == nil {
			return d, nil
		}
		if !mayRetry || ctx.Err() != nil {
			return nil, err
		}
		lastErr = err
		time.Sleep(copyRest)
	}
	return nil, lastErr
}

func tryCopy(ctx context.Context, path string) (d *database, mayRetry bool, err error) {
	before, err := statFiles(path)
	if err != nil {
		return nil, false, err
	}
	d, err = before.copy(ctx, path)
	after, _ := statFiles(path) // A failure makes it differ.
	hasChanged := after != before
	if err != nil {
		// In a shared file, another process may be just about to recover the log.
		return nil, hasChanged || before.isShared(), err
	}
	if hasChanged && !before.isShared() {
		return nil, true, errors.Join(errors.New("it keeps changing"), d.pool.Close())
	}
	return d, false, nil
}

// storedFiles is the state of a database and its companions.
type storedFiles struct{ main, log, shared storedFile }

// storedFile is zero for a file that does not exist.
type storedFile struct {
	exists  bool
	version fileVersion
}

func statFiles(path string) (files storedFiles, err error) {
	byEnding := map[string]*storedFile{"": &files.main, logEnding: &files.log, sharedEnding: &files.shared}
	for ending, file := range byEnding {
		info, err := os.Stat(path + ending)
		if IsAbsent(err) {
			continue
		}
		if err != nil {
			return storedFiles{}, err
		}
		*file = storedFile{exists: true, version: versionOf(info)}
	}
	return files, nil
}

// isShared reports whether SQLite's own locks keep a reader's view whole, however others write. They need both
// companions, which a reader cannot make. Without them, the reader must check that no file changed while it read.
func (f storedFiles) isShared() bool { return f.log.exists && f.shared.exists }

func (f storedFiles) readingOptions() url.Values {
	options := url.Values{"mode": {"ro"}, "_busy_timeout": {busyMilliseconds}}
	switch {
	case f.isShared():
		// SQLite reads it as any reader would.
	case f.log.exists:
		// SQLite reads a log with no shared file only as its sole user. The lock for that needs the right to write, so none is taken.
		options.Set("_pragma", "locking_mode(exclusive)")
		options.Set("vfs", "unix-none")
		if runtime.GOOS == "windows" {
			options.Set("vfs", "win32-none")
		}
	default:
		options.Set("immutable", "1")
	}
	return options
}

// copy returns a database in memory, which is empty if the main file is.
func (f storedFiles) copy(ctx context.Context, path string) (*database, error) {
	pool, err := sql.Open("sqlite", "file::memory:?_foreign_keys=on&_pragma=temp_store(memory)")
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(1) // Each connection would have a database of its own.
	if f.main.version.size > 0 {
		err = restore(ctx, pool, fileURI(path, f.readingOptions()))
	}
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &database{pool: pool, path: path}, nil
}

// restore fills a pool's one connection from another database, in a single transaction.
func restore(ctx context.Context, pool *sql.DB, source string) error {
	connection, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer connection.Close() //nolint:errcheck // It only goes back to the pool.
	return connection.Raw(func(driver any) error {
		type restorer interface {
			NewRestore(source string) (*sqlite.Backup, error)
		}
		backup, err := driver.(restorer).NewRestore(source)
		if err != nil {
			return err
		}
		const allPages = -1
		_, err = backup.Step(allPages)
		return errors.Join(err, backup.Finish())
	})
}

// useCopy runs work on the copy, which it makes the first time. cause is why the file will not do.
func (s *Store) useCopy(ctx context.Context, cause error, work func(*database) error) error {
	d, err := s.currentCopy(ctx, cause)
	if err == nil {
		err = work(d)
	}
	if err != nil {
		return fmt.Errorf("%s, which cannot be written: %w", s.path, err)
	}
	return nil
}

func (s *Store) currentCopy(ctx context.Context, cause error) (*database, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inMemory.Load() {
		return s.open, nil
	}
	_ = s.release() // Nothing was written.
	d, err := copyToMemory(ctx, s.path)
	if err != nil {
		return nil, err
	}
	if err := d.prepare(ctx); err != nil {
		return nil, errors.Join(err, d.pool.Close())
	}
	s.open = d
	s.inMemory.Store(true)
	s.warn(fmt.Sprintf("What is new is counted but not kept, as the history cannot be written: %v", cause))
	return d, nil
}

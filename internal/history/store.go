package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
)

// Store is the history at one path, and is safe for concurrent use. It makes
// the file at first use, and again if the file is deleted or found damaged.
//
// Invariants: queries and writes go through use, which may run them again on another database.
// A process makes, migrates or moves the file only while it holds the file's lock, unless the disk is full.
type Store struct {
	path string
	warn func(string)
	// A view answers a command about some homes. Any other store is there to keep records, and answers about all homes.
	isView  bool
	homes   []string
	writers codexhome.Writers

	// mu guards open, which is nil until the first use.
	mu   sync.Mutex
	open *database
	// inMemory is set once open is a copy, which it stays until Close.
	inMemory atomic.Bool
	// behind is set while queries cannot bring the index up to date.
	behind atomic.Bool
	unread atomic.Pointer[unreadRecords]
	keeper keeper
}

// New returns the history at path. warn is told when a damaged file is set aside.
func New(path string, warn func(message string)) *Store {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return &Store{path: path, warn: warn}
}

// NewView is New for a command that asks about some of Codex's homes, given by their true paths.
// If the file may not be written, it works on a copy in memory, and tells warn.
func NewView(path string, homes []string, warn func(message string)) *Store {
	s := New(path, warn)
	s.isView = true
	s.homes = homes
	return s
}

// Close releases the file.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.release()
}

// release closes the open database. The caller holds mu.
func (s *Store) release() error {
	open := s.open
	s.open = nil
	s.inMemory.Store(false)
	if open == nil {
		return nil
	}
	return open.close()
}

// use runs work on the file or, once that has proved read-only, on a copy. It may run work more than once.
func (s *Store) use(ctx context.Context, work func(*database) error) error {
	if s.inMemory.Load() {
		return s.useCopy(ctx, nil, work)
	}
	err := s.useFile(ctx, work)
	if s.needsCopy(err) {
		return s.useCopy(ctx, err, work)
	}
	return err
}

func (s *Store) needsCopy(err error) bool { return s.isView && isReadOnly(err) }

// useFile runs work on the file that is at the path now. If that proves damaged,
// it runs it again on a new one.
func (s *Store) useFile(ctx context.Context, work func(*database) error) error {
	d, err := s.current(ctx)
	if lacksRoomToShare(err) {
		if err := s.useAlone(ctx, work); err != nil {
			return fmt.Errorf("%s, on a full disk: %w", s.path, err)
		}
		return nil
	}
	if err == nil {
		err = work(d)
	}
	// Another process has had the file closed, to set it aside.
	wasCutOff := err != nil && d != nil && d.handedOver.Load()
	if wasCutOff {
		return s.useFile(ctx, work)
	}
	if isDamage(err) {
		d, err = s.replace(ctx, d, err)
		if err == nil {
			err = work(d)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.path, err)
	}
	return nil
}

// useAlone locks other processes out for the time of the work, which needs no room on the disk.
func (s *Store) useAlone(ctx context.Context, work func(*database) error) error {
	d, err := connect(s.path, "locking_mode(exclusive)")
	if err != nil {
		return err
	}
	defer d.pool.Close() //nolint:errcheck // all that it wrote is committed
	if err := d.prepareFile(ctx); err != nil {
		return err
	}
	return work(d)
}

// prepareFile is prepare for a file on a disk. If there is no room to make or migrate its tables, the error has errNoPlace.
func (d *database) prepareFile(ctx context.Context) error {
	err := d.prepare(ctx)
	if lacksRoom(err) {
		return fmt.Errorf("%w: %w", errNoPlace, err)
	}
	return err
}

func (s *Store) read(ctx context.Context, work func(*transaction)) error {
	return s.use(ctx, func(d *database) error { return d.read(ctx, work) })
}

func (s *Store) write(ctx context.Context, work func(*transaction)) error {
	return s.use(ctx, func(d *database) error { return d.write(ctx, work) })
}

// current returns the open database, and opens it if need be. If the error shows damage, it returns the damaged database too.
func (s *Store) current(ctx context.Context) (d *database, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isUsable := s.open != nil && (s.inMemory.Load() || s.open.isUsableAt(s.path))
	if isUsable {
		return s.open, nil
	}
	err = s.exclusively(ctx, func() error {
		d, err = s.reopen(ctx)
		return err
	})
	return d, err
}

// exclusively keeps other processes from making or moving the file meanwhile.
func (s *Store) exclusively(ctx context.Context, work func() error) error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return fmt.Errorf("%w: %w", errNoPlace, err)
	}
	lock := flock.New(s.path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", errNoPlace, err))
	}
	return errors.Join(work(), lock.Unlock())
}

// reopen opens the file that is at the path now, or makes one. The caller holds mu and the file's lock.
func (s *Store) reopen(ctx context.Context) (*database, error) {
	_ = s.release() // That file is gone, or has been handed over.
	withdrawRequestToClose(s.path)
	if err := createFile(s.path); err != nil {
		return nil, fmt.Errorf("%w: %w", errNoPlace, err)
	}
	d, err := connect(s.path)
	if err != nil {
		return nil, err
	}
	if err := d.prepareFile(ctx); err != nil {
		return d, errors.Join(err, d.pool.Close())
	}
	if openFilesStay {
		d.closeOnRequest()
	}
	d.keeper = &s.keeper
	s.open = d
	return d, nil
}

// replace sets a damaged file aside, unless someone else already has, and opens the new one.
func (s *Store) replace(ctx context.Context, damaged *database, cause error) (d *database, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.exclusively(ctx, func() error {
		if !damaged.isAt(s.path) {
			d, err = s.reopen(ctx)
			return err
		}
		_ = s.release() // It is known to be damaged.
		aside := damagedCopyName(s.path, time.Now())
		if err := moveAside(ctx, s.path, aside); err != nil {
			return fmt.Errorf("it is damaged (%w), and cannot be set aside: %w", cause, err)
		}
		const warning = "The history was damaged (%v), and is set aside as %s. A new one takes the sessions that can still be read."
		s.warn(fmt.Sprintf(warning, cause, aside))
		d, err = s.reopen(ctx)
		if err != nil {
			return err
		}
		return d.write(ctx, func(t *transaction) { t.exec(`INSERT INTO salvage VALUES (?, 0)`, filepath.Base(aside)) })
	})
	return d, err
}

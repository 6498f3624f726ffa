package filestorageextension

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"
)

// syncPatience is how long a write waits for its sync. A request can pass several writes, and is to be answered within a second.
const syncPatience = 200 * time.Millisecond

var errLate = errors.New("the disk has not synced within " + syncPatience.String())

// syncer syncs a client's files, once for all the writes that come while it is busy.
type syncer struct {
	// folder is synced when a file is new in it.
	folder   string
	syncData func(*os.File) error

	mu sync.Mutex
	// running is the sync under way, and next is for the writes since it began.
	running, next *round
	synced        *os.File
	done          sync.WaitGroup
}

type round struct {
	files []*os.File
	began time.Time
	done  chan struct{}
	err   error
}

// request returns what waits until a file is synced as it is now, or for syncPatience.
func (s *syncer) request(file *os.File) (wait func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = &round{done: make(chan struct{})}
	}
	r, deadline := s.next, time.Now().Add(syncPatience)
	if !slices.Contains(r.files, file) {
		r.files = append(r.files, file)
	}
	if s.running == nil {
		s.start()
	} else {
		deadline = s.running.began.Add(syncPatience) // A sync that is overdue for one write is overdue for all.
	}
	return func() error {
		timer := time.NewTimer(time.Until(deadline))
		defer timer.Stop()
		select {
		case <-r.done:
			return r.err
		case <-timer.C:
			return errLate
		}
	}
}

// start needs the lock.
func (s *syncer) start() {
	r := s.next
	if s.running, s.next = r, nil; r == nil {
		return
	}
	r.began = time.Now()
	s.done.Go(func() {
		for _, file := range r.files {
			r.err = errors.Join(r.err, s.sync(file))
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		close(r.done)
		s.start()
	})
}

func (s *syncer) sync(file *os.File) error {
	if file != s.synced {
		syncFolder(s.folder)
		s.synced = file
	}
	// A log is closed only once all of it is in the database.
	if err := s.syncData(file); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}

// syncFolder does what the system can: Windows syncs no folder.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_, _ = folder.Sync(), folder.Close()
	}
}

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

// syncer syncs a client's logs, once for all the writes that come while it is busy.
type syncer struct {
	// folder is synced when a file is new in it.
	folder   string
	syncData func(*os.File) error

	mu sync.Mutex
	// running is the sync under way, and next is for the writes since it began.
	running, next *round
	synced        *segment
	done          sync.WaitGroup
}

// extent is a log up to a size.
type extent struct {
	log  *segment
	size int64
}

type round struct {
	// extents has each log once, the older first.
	extents []extent
	began   time.Time
	done    chan struct{}
	err     error
}

// request returns what waits until a log is synced as it is now, or for syncPatience. It needs the client's lock.
func (s *syncer) request(log *segment) (wait func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = &round{done: make(chan struct{})}
	}
	r := s.next
	r.extents = slices.DeleteFunc(r.extents, func(e extent) bool { return e.log == log })
	r.extents = append(r.extents, extent{log, log.size})
	deadline := time.Now().Add(syncPatience)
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
	s.running = r
	s.next = nil
	if r == nil {
		return
	}
	r.began = time.Now()
	s.done.Go(func() {
		for _, e := range r.extents {
			r.err = errors.Join(r.err, s.sync(e))
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		close(r.done)
		s.start()
	})
}

func (s *syncer) sync(e extent) error {
	err := s.syncData(e.log.file)
	if errors.Is(err, os.ErrClosed) {
		return nil // A log is closed only once all of it is in the database.
	}
	if err != nil {
		return err
	}
	if e.log != s.synced {
		syncFolder(s.folder)
		s.synced = e.log
	}
	_ = e.log.vouch(e.size) // The earlier receipt stays true.
	return nil
}

// syncFolder does what the system can: Windows syncs no folder.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_, _ = folder.Sync(), folder.Close()
	}
}

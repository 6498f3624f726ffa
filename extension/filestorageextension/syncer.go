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
//
// Invariants:
//   - One round runs at a time, and next is nil unless one is running.
//   - A log's receipt claims a size only after the log has been synced up to that size.
type syncer struct {
	// folder is synced when a log is new in it.
	folder   string
	syncData func(*os.File) error
	// goroutines counts those of the rounds.
	goroutines sync.WaitGroup
	// lastSynced is the log that was synced last. Only the running round uses it.
	lastSynced *logWriter

	mu      sync.Mutex
	running *syncRound
	// next gathers the requests since running began.
	next *syncRound
}

// syncRound is one sync of each log that has been asked for.
type syncRound struct {
	// extents has each log once, the older first.
	extents []extent
	began   time.Time
	// done is closed when err is final.
	done chan struct{}
	err  error
}

// extent is a log up to a size.
type extent struct {
	log  *logWriter
	size int64
}

// request asks for a log to be synced as it is now. It returns a function that waits for that sync,
// and gives up with errLate. The caller holds the lock of the log's client.
func (s *syncer) request(log *logWriter) (await func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = &syncRound{done: make(chan struct{})}
	}
	round := s.next
	round.add(log)

	deadline := time.Now().Add(syncPatience)
	if s.running == nil {
		s.startNext()
	} else {
		deadline = s.running.began.Add(syncPatience) // A sync that is overdue for one write is overdue for all.
	}
	return func() error { return round.await(deadline) }
}

// add puts a log last in the round, with its present size.
func (r *syncRound) add(log *logWriter) {
	r.extents = slices.DeleteFunc(r.extents, func(e extent) bool { return e.log == log })
	r.extents = append(r.extents, extent{log: log, size: log.size})
}

func (r *syncRound) await(deadline time.Time) error {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case <-r.done:
		return r.err
	case <-timer.C:
		return errLate
	}
}

// startNext runs the next round, or leaves the syncer idle if there is none. The caller holds mu.
func (s *syncer) startNext() {
	round := s.next
	s.running = round
	s.next = nil
	if round == nil {
		return
	}
	round.began = time.Now()
	s.goroutines.Go(func() { s.run(round) })
}

func (s *syncer) run(round *syncRound) {
	for _, e := range round.extents {
		round.err = errors.Join(round.err, s.sync(e))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	close(round.done)
	s.startNext()
}

func (s *syncer) sync(e extent) error {
	err := s.syncData(e.log.file)
	if errors.Is(err, os.ErrClosed) {
		return nil // A log is closed only once all of it is in the database.
	}
	if err != nil {
		return err
	}
	if e.log != s.lastSynced {
		syncFolder(s.folder)
		s.lastSynced = e.log
	}
	_ = e.log.writeReceipt(e.size) // If that fails, the earlier receipt stays true.
	return nil
}

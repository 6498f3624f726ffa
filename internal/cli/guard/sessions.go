package guard

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/codex/appserver"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

const (
	// listInterval is how often new transcripts are looked for, while any thread is at work.
	listInterval = time.Second
	// afterTurn is how long a thread still counts as at work. A goal's next turn begins at once, and may be as short.
	afterTurn = 2 * time.Second
	// keepIdle is how long a session is remembered after its last turn. It is then read again if it goes on.
	keepIdle = time.Hour
	// keepCatalog bounds the catalog's size by the transcripts of a day, and of the sessions that are at work.
	keepCatalog = 24 * time.Hour
)

// sessions has those of one home that are at work, or were lately.
type sessions struct {
	home     string
	projects project.Locator
	buffer   *bufio.Reader
	// catalog is nil until a thread is at work.
	catalog      *catalog
	catalogSince time.Time
	byRoot       map[lineage.AgentID]*session
}

// atWork is a thread that is in a turn, or just was.
type atWork struct {
	appserver.Thread
	id lineage.AgentID
	// ledger is nil if the thread has no transcript, and open is nil if that has no open turn.
	ledger *ledger
	open   *turn
	// isLost means that its transcript has been removed. Codex then goes on writing to a file that nobody can open.
	isLost bool
}

func newSessions(home string) *sessions {
	return &sessions{home: home, buffer: bufio.NewReaderSize(nil, rollout.BufferBytes), byRoot: map[lineage.AgentID]*session{}}
}

// update reads what is new in the sessions of the threads that are at work, and returns those threads.
// It touches no file while all are idle.
func (s *sessions) update(threads map[lineage.AgentID]appserver.Thread, prices limit.Prices, now time.Time) ([]atWork, error) {
	maps.DeleteFunc(s.byRoot, func(_ lineage.AgentID, idle *session) bool { return now.Sub(idle.lastWork) > keepIdle })
	var working []atWork
	var faults []error
	for id, thread := range threads {
		if !thread.IsActive && now.Sub(thread.Since) > afterTurn {
			continue
		}
		found, err := s.readSessionOf(id, prices, now)
		faults = append(faults, err)
		work := atWork{Thread: thread, id: id}
		if found != nil {
			work.ledger = found.ledger
			work.open = found.ledger.openTurn(id)
			newest := found.tails[s.catalog.newestFile(id)]
			work.isLost = newest != nil && newest.isGone
		}
		if thread.IsActive && work.open == nil {
			s.catalog.miss(id)
		}
		working = append(working, work)
	}
	return working, errors.Join(faults...)
}

// readSessionOf reads a session only once for one time, however many of its threads are at work.
func (s *sessions) readSessionOf(thread lineage.AgentID, prices limit.Prices, now time.Time) (*session, error) {
	s.refreshCatalog(now)
	root, hasTranscript := s.catalog.rootOf(thread)
	if !hasTranscript {
		return nil, nil
	}
	if s.byRoot[root] == nil {
		s.byRoot[root] = newSession(root)
	}
	found := s.byRoot[root]
	if found.lastWork.Equal(now) {
		return found, nil
	}
	found.lastWork = now
	err := found.readOn(s.catalog.filesOf(root), reading{projects: &s.projects, buffer: s.buffer, prices: prices})
	if errors.Is(err, errRewritten) {
		s.byRoot[root] = newSession(root)
		return s.byRoot[root], nil
	}
	if err != nil {
		return found, fmt.Errorf("some of session %s is not counted: %w", root, err)
	}
	return found, nil
}

func (s *sessions) refreshCatalog(now time.Time) {
	switch {
	case now.Sub(s.catalogSince) > keepCatalog:
		s.catalog = newCatalog(s.home, &s.projects, now)
		s.catalogSince = now
	case now.Sub(s.catalog.newest) >= listInterval:
		s.catalog.refresh(now)
	}
}

package ui

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/cli/search"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

const (
	// maxSearches is how many are remembered, as for several tabs, and searchLife for how long after their last use.
	maxSearches = 4
	searchLife  = 15 * time.Minute
	// maxShownHits is for the session that is open.
	maxShownHits   = 100
	maxShownFaults = 3
)

// searches has the latest searches of the transcripts, in memory only.
//
// A search runs only while a request for it is open, so a page cancels it by hanging up.
// Meanwhile, and afterwards, the list has what it has found.
type searches struct {
	store *history.Store
	homes []string

	mu sync.Mutex
	// recent has the one that was last used at its end.
	recent []*keptSearch
}

type keptSearch struct {
	text string
	scan *search.Scan
	// sessions are those of its latest run. The lock of searches guards them.
	sessions search.Sessions
	expiry   *time.Timer
}

// run searches the transcripts that are new or have changed since the text was last searched for.
func (s *searches) run(ctx context.Context, text string) error {
	query, err := search.Words(text)
	if err != nil {
		return badQuestionError{err}
	}
	sessions, err := s.store.Threads(ctx, history.Filter{})
	if err != nil {
		return err
	}
	return s.begin(text, query, sessions).Run(ctx, sessions, activity.ListedIn(s.homes), nil)
}

func (s *searches) begin(text string, query search.Query, sessions search.Sessions) *search.Scan {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := s.use(text)
	if kept == nil {
		kept = &keptSearch{text: text, scan: search.NewScan(query)}
		kept.expiry = time.AfterFunc(searchLife, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.forget(kept)
		})
		s.recent = append(s.recent, kept)
	}
	if len(s.recent) > maxSearches {
		s.forget(s.recent[0])
	}
	kept.sessions = sessions
	return kept.scan
}

// use returns the search for a text, or nil, and keeps it for longer.
func (s *searches) use(text string) *keptSearch {
	i := slices.IndexFunc(s.recent, func(kept *keptSearch) bool { return kept.text == text })
	if i < 0 {
		return nil
	}
	kept := s.recent[i]
	s.recent = append(slices.Delete(s.recent, i, i+1), kept)
	kept.expiry.Reset(searchLife)
	return kept
}

func (s *searches) forget(old *keptSearch) {
	old.expiry.Stop()
	s.recent = slices.DeleteFunc(s.recent, func(kept *keptSearch) bool { return kept == old })
}

// found returns the hits so far for what a question has typed, by session, and the state of that search. Both are nil if there is none.
func (s *searches) found(q page.Question) (map[string][]search.Hit, *page.Search) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := s.use(q.Find)
	if kept == nil {
		return nil, nil
	}
	// The progress is read first, so that it never promises more than the hits have.
	progress := kept.scan.Progress()
	hits := kept.scan.Hits(kept.sessions)
	faults := kept.scan.Faults()
	state := &page.Search{Done: progress.Done, Total: progress.Total, Faults: faults[:min(len(faults), maxShownFaults)]}
	here := hits[q.Except]
	for _, hit := range here[:min(len(here), maxShownHits)] {
		state.Hits = append(state.Hits, page.NewHit(hit))
	}
	state.MoreHits = len(here) - len(state.Hits)
	return hits, state
}

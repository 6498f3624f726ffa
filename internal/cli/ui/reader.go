package ui

import (
	"context"
	"slices"
	"sync"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// reader puts what the history has into the page's types.
type reader struct {
	store  *history.Store
	homes  []string
	prices *price.Follower
	viewer *history.Viewer
	// poller is nil if transcripts are not read.
	poller *history.TranscriptReader
	titles *activity.Titles
	// transcripts has what the agents did.
	transcripts activity.Source
	searches    searches

	mu      sync.Mutex
	catalog catalog
}

func newReader(from local.History, prices *price.Follower) *reader {
	return &reader{
		store: from.Store, prices: prices, viewer: from.View(prices.Edition), poller: from.Transcripts,
		titles: activity.NewTitles(from.Homes), transcripts: activity.InHomes(from.Homes), catalog: catalog{store: from.Store},
		homes: from.Homes, searches: searches{store: from.Store, homes: from.Homes},
	}
}

func (r *reader) updateCatalog(ctx context.Context) error {
	prices, edition := r.prices.Edition()
	return r.catalog.update(ctx, prices, edition)
}

func (r *reader) list(ctx context.Context, question page.Question) (page.Listing, error) {
	periods, err := newPeriods(question)
	if err != nil {
		return page.Listing{}, err
	}
	hits, search := r.searches.found(question)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.updateCatalog(ctx); err != nil {
		return page.Listing{}, err
	}
	listing, err := r.catalog.list(ctx, inquiry{Question: question, periods: periods, title: r.titles.Now(), hits: hits})
	listing.Search = search
	return listing, err
}

func (r *reader) session(ctx context.Context, key string) (session *page.Session, err error) {
	if err = r.viewer.Session(ctx, key, func(found *agenttree.Session) { session = new(page.NewSession(found)) }); session != nil {
		session.Summary.Title = r.titles.Now()(key)
	}
	return session, err
}

// activity reads the transcript only once the viewer is free again.
func (r *reader) activity(ctx context.Context, key, agentID, stepID string, all bool) (*page.Activity, error) {
	var found *agenttree.Agent
	err := r.viewer.Session(ctx, key, func(session *agenttree.Session) {
		for agent := range session.Agents() {
			if agent.ID == agentID {
				found = &agenttree.Agent{ID: agent.ID, Steps: slices.Clone(agent.Steps)}
			}
		}
	})
	if found == nil {
		return nil, err
	}
	return new(page.ReadActivity(ctx, found, r.transcripts, stepID, all)), nil
}

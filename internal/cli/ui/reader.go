package ui

import (
	"context"
	"slices"
	"sync"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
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
		store:       from.Store,
		prices:      prices,
		viewer:      from.View(prices.Edition),
		poller:      from.Transcripts,
		titles:      activity.NewTitles(from.Homes),
		transcripts: activity.InHomes(from.Homes),
		catalog:     catalog{store: from.Store},
		homes:       from.Homes,
		searches:    searches{store: from.Store, homes: from.Homes},
	}
}

func (r *reader) updateCatalog(ctx context.Context) error {
	prices, edition := r.prices.Edition()
	return r.catalog.update(ctx, prices, edition)
}

func (r *reader) inquire(ctx context.Context, question page.Question) (inquiry, error) {
	periods, err := newPeriods(question, func() ([]rollout.Plan, error) { return r.store.Plans(ctx) })
	if err != nil {
		return inquiry{}, err
	}
	hits, search := r.searches.found(question)
	return inquiry{Question: question, periods: periods, title: r.titles.Now(), hits: hits, search: search}, nil
}

func (r *reader) list(ctx context.Context, question page.Question) (page.Listing, error) {
	q, err := r.inquire(ctx, question)
	if err != nil {
		return page.Listing{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.updateCatalog(ctx); err != nil {
		return page.Listing{}, err
	}
	return r.catalog.list(ctx, q)
}

func (r *reader) session(ctx context.Context, key string) (session *page.Session, err error) {
	err = r.viewer.Session(ctx, key, func(found *agenttree.Session) {
		session = new(page.NewSession(found))
	})
	if session != nil {
		session.Summary.Title = r.titles.Now()(key)
	}
	return session, err
}

// agent returns a copy of an agent, so that its transcript can be read while the viewer is free. It is nil if there is none.
func (r *reader) agent(ctx context.Context, key, id string) (found *agenttree.Agent, err error) {
	err = r.viewer.Session(ctx, key, func(session *agenttree.Session) {
		for agent := range session.Agents() {
			if agent.ID == id {
				found = new(*agent)
				found.Steps = slices.Clone(agent.Steps)
			}
		}
	})
	return found, err
}

func (r *reader) conversation(ctx context.Context, key, agentID string) (*page.Conversation, error) {
	agent, err := r.agent(ctx, key, agentID)
	if agent == nil {
		return nil, err
	}
	return new(page.ReadConversation(ctx, agent, r.transcripts)), nil
}

func (r *reader) content(ctx context.Context, key, agentID, item string) (*page.Content, error) {
	agent, err := r.agent(ctx, key, agentID)
	if agent == nil {
		return nil, err
	}
	return new(page.ReadContent(ctx, agent, r.transcripts, item)), nil
}

package ui

import (
	"context"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// reader puts what the history has into the page's types.
type reader struct {
	store  *history.Store
	prices *price.Follower
	viewer *history.Viewer
	// poller is nil if transcripts are not read.
	poller *history.TranscriptReader
	titles *activity.Titles
	// transcripts has what the agents did.
	transcripts activity.Source
}

func newReader(from local.History, prices *price.Follower) reader {
	return reader{
		store: from.Store, prices: prices, viewer: from.View(prices.Edition), poller: from.Transcripts,
		titles: activity.NewTitles(from.Homes), transcripts: activity.InHomes(from.Homes),
	}
}

func (r reader) changes(ctx context.Context, after history.Revision) (changes page.Changes, err error) {
	prices, edition := r.prices.Edition()
	changes = page.Changes{Overview: page.NewOverview(page.DayOf(time.Now())), Prices: edition}
	if err := r.poller.Poll(ctx); err != nil {
		return changes, err
	}
	// The revision is read first, so that what changes meanwhile is sent again, and not missed.
	revision, err := r.store.Revision(ctx)
	if err != nil {
		return changes, err
	}
	plans, err := r.store.Plans(ctx)
	if err != nil {
		return changes, err
	}
	changes.Revision = int64(revision)
	changes.Plan = view.PlanLines(plans, time.Now())
	changes.Running, err = r.store.Keys(ctx, history.Filter{HeardAfter: time.Now().Add(-agenttree.HeardLately)})
	if err != nil || revision == after {
		return changes, err
	}
	sessions, err := r.store.Sessions(ctx, history.Filter{ChangedAfter: after}, prices)
	if err != nil {
		return changes, err
	}
	if err := r.addIndexed(ctx, &changes.Overview, sessions, prices); err != nil {
		return changes, err
	}
	changes.Count, err = r.store.Count(ctx, history.Filter{})
	title := r.titles.Now()
	for i := range changes.Sessions {
		changes.Sessions[i].Title = title(changes.Sessions[i].Key)
	}
	return changes, err
}

func (r reader) addIndexed(ctx context.Context, to *page.Overview, sessions []agenttree.Summary, prices price.Table) error {
	if len(sessions) == 0 {
		return nil
	}
	query := history.UsageQuery{By: []history.Dimension{history.ByDay, history.BySession, history.ByModel, history.ByProject}}
	for _, session := range sessions {
		to.Sessions, query.Sessions = append(to.Sessions, page.NewSummary(session)), append(query.Sessions, session.Key)
	}
	usage, err := r.store.Usage(ctx, query, prices)
	for _, row := range usage.Rows {
		to.Spend = append(to.Spend, page.Spend{Day: page.Day(row.Key[0]), Session: row.Key[1], Model: row.Key[2], Project: row.Key[3], Cost: page.Cost(row.Cost)})
	}
	return err
}

func (r reader) keys(ctx context.Context) ([]string, error) {
	return r.store.Keys(ctx, history.Filter{})
}

func (r reader) session(ctx context.Context, key string) (session *page.Session, err error) {
	if err = r.viewer.Session(ctx, key, func(found *agenttree.Session) { session = new(page.NewSession(found)) }); session != nil {
		session.Summary.Title = r.titles.Now()(key)
	}
	return session, err
}

// activity reads the transcript only once the viewer is free again.
func (r reader) activity(ctx context.Context, key, agentID, stepID string, all bool) (*page.Activity, error) {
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

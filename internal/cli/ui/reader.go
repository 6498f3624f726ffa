package ui

import (
	"context"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// reader puts what the history has into the page's types.
type reader struct {
	store  *history.Store
	prices *price.Follower
}

func (r reader) changes(ctx context.Context, after history.Revision) (page.Changes, error) {
	// The revision is read first, so that what changes meanwhile is sent again, and not missed.
	revision, err := r.store.Revision(ctx)
	prices, edition := r.prices.Edition()
	changes := page.Changes{
		Overview: page.Overview{Sessions: []page.Summary{}, Spend: []page.Spend{}, Today: page.DayOf(time.Now())},
		Revision: int64(revision), Prices: edition,
	}
	if err != nil || revision == after {
		return changes, err
	}
	sessions, err := r.store.Sessions(ctx, history.Filter{ChangedAfter: after}, prices)
	if err != nil {
		return changes, err
	}
	titles := codexhome.Titles()
	for _, session := range sessions {
		changes.Sessions = append(changes.Sessions, page.Summary{
			Interval: page.NewInterval(session.Start, session.End), LastDay: page.DayOf(session.End),
			Key: session.Key, Project: session.Project, Title: titles[session.Key], State: session.State, IsSide: session.Side, Partial: session.Partial,
			Counts: page.Counts(session.Counts), Cost: page.Cost(session.Cost),
		})
	}
	if changes.Spend, err = r.spend(ctx, sessions); err != nil {
		return changes, err
	}
	changes.Count, err = r.store.Count(ctx, history.Filter{})
	return changes, err
}

func (r reader) spend(ctx context.Context, sessions []history.Session) ([]page.Spend, error) {
	query := history.UsageQuery{By: []history.Dimension{history.ByDay, history.BySession, history.ByModel}, Since: time.Now()}
	wanted := make(map[string]bool, len(sessions))
	for _, session := range sessions {
		wanted[session.Key] = true
		if session.Start.Before(query.Since) && !session.Start.IsZero() {
			query.Since = session.Start
		}
	}
	usage, err := r.store.Usage(ctx, query, r.prices.Table())
	spend := []page.Spend{}
	for _, row := range usage.Rows {
		if day, session, model := row.Key[0], row.Key[1], row.Key[2]; wanted[session] {
			spend = append(spend, page.Spend{Day: page.Day(day), Session: session, Model: model, Cost: page.Cost(row.Cost)})
		}
	}
	return spend, err
}

// session returns nil if the history has none with the key.
func (r reader) session(ctx context.Context, key string) (*page.Session, error) {
	tree, err := r.store.Tree(ctx, []string{key}, history.TreeOptions{Prices: r.prices.Table()})
	if err != nil || len(tree.Sessions) == 0 {
		return nil, err
	}
	session := page.NewSession(tree.Sessions[0])
	session.Summary.Title = codexhome.Titles()[key]
	return &session, nil
}

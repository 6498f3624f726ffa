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
	// long has the long sessions that are at work. The index lags behind those.
	long   *history.Follower
	titles *activity.Titles
	// transcripts has what the agents did.
	transcripts activity.Source
}

func newReader(from local.History, prices *price.Follower) reader {
	long := from.Follow(history.FollowOptions{Prices: prices.Edition, LongOnly: true, Transcripts: from.Transcripts})
	return reader{from.Store, prices, long, activity.NewTitles(from.Homes), activity.InHomes(from.Homes)}
}

func (r reader) changes(ctx context.Context, after history.Revision) (changes page.Changes, err error) {
	prices, edition := r.prices.Edition()
	changes = page.Changes{Overview: page.NewOverview(page.DayOf(time.Now())), Prices: edition}
	// The revision is read first, so that what changes meanwhile is sent again, and not missed.
	revision, err := r.revision(ctx)
	if err != nil {
		return changes, err
	}
	plans, err := r.store.Plans(ctx)
	changes.Revision, changes.Plan = int64(revision), view.PlanLines(plans.With(r.long.Plans()), time.Now())
	if err != nil {
		return changes, err
	}
	err = r.long.Update(ctx, time.Now(), func(long []history.Followed) (err error) {
		if changes.Running, err = r.running(ctx, long); err != nil || revision == after {
			return err
		}
		indexed, err := r.store.Sessions(ctx, history.Filter{ChangedAfter: after}, prices)
		if err != nil {
			return err
		}
		for _, session := range long {
			indexed = slices.DeleteFunc(indexed, func(s agenttree.Summary) bool { return s.Key == session.Key() })
			if session.Revision > after {
				changes.Add(session.Session)
			}
		}
		if err := r.addIndexed(ctx, &changes.Overview, indexed, prices); err != nil {
			return err
		}
		keys, err := r.keysWith(ctx, long)
		changes.Count = len(keys)
		return err
	})
	title := r.titles.Now()
	for i := range changes.Sessions {
		changes.Sessions[i].Title = title(changes.Sessions[i].Key)
	}
	return changes, err
}

func (r reader) running(ctx context.Context, long []history.Followed) ([]string, error) {
	keys, err := r.store.Keys(ctx, history.Filter{HeardAfter: time.Now().Add(-agenttree.HeardLately)})
	for _, session := range long {
		if keys = slices.DeleteFunc(keys, func(key string) bool { return key == session.Key() }); session.Running {
			keys = append(keys, session.Key())
		}
	}
	return keys, err
}

// revision finds the long sessions first, or asking for it would index them.
func (r reader) revision(ctx context.Context) (history.Revision, error) {
	if err := r.long.Update(ctx, time.Now(), func([]history.Followed) error { return nil }); err != nil {
		return 0, err
	}
	return r.store.Revision(ctx)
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

func (r reader) keys(ctx context.Context) (keys []string, err error) {
	err = r.long.Update(ctx, time.Now(), func(long []history.Followed) error {
		keys, err = r.keysWith(ctx, long)
		return err
	})
	return keys, err
}

func (r reader) keysWith(ctx context.Context, long []history.Followed) ([]string, error) {
	keys, err := r.store.Keys(ctx, history.Filter{})
	for _, session := range long {
		if !slices.Contains(keys, session.Key()) {
			keys = append(keys, session.Key())
		}
	}
	return keys, err
}

// withSession does nothing if the history has none with the key.
func (r reader) withSession(ctx context.Context, key string, use func(*agenttree.Session)) error {
	return r.long.Update(ctx, time.Now(), func(long []history.Followed) error {
		if i := slices.IndexFunc(long, func(s history.Followed) bool { return s.Key() == key }); i >= 0 {
			use(long[i].Session)
			return nil
		}
		tree, err := r.store.Tree(ctx, []string{key}, history.TreeOptions{Prices: r.prices.Table()})
		if err == nil && len(tree.Sessions) > 0 {
			use(tree.Sessions[0])
		}
		return err
	})
}

func (r reader) session(ctx context.Context, key string) (session *page.Session, err error) {
	if err = r.withSession(ctx, key, func(found *agenttree.Session) { session = new(page.NewSession(found)) }); session != nil {
		session.Summary.Title = r.titles.Now()(key)
	}
	return session, err
}

// activity reads the transcript only once the follower is free again.
func (r reader) activity(ctx context.Context, key, agentID, stepID string, all bool) (*page.Activity, error) {
	var found *agenttree.Agent
	err := r.withSession(ctx, key, func(session *agenttree.Session) {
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

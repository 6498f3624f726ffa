package watch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// linger is how long a session stays in view after it last changed. Between two prompts it is not running.
const linger = 10 * time.Minute

// follower keeps the sessions that are running or changed lately.
type follower struct {
	store    *history.Store
	filter   history.Filter
	evidence []string
	prices   func() price.Table

	started  bool
	revision history.Revision
	sessions map[string]followed
	titles   map[string]string
}

type followed struct {
	*agenttree.Session
	changed time.Time
}

func newFollower(store *history.Store, filter history.Filter, evidence []string, prices func() price.Table) *follower {
	filter.NoSide = true
	return &follower{store: store, filter: filter, evidence: evidence, prices: prices, sessions: map[string]followed{}}
}

func (f *follower) update(ctx context.Context, now time.Time) error {
	revision, err := f.store.Revision(ctx)
	if err != nil {
		return err
	}
	if !f.started || revision != f.revision {
		// A history that was started anew counts from 0 again.
		if err = f.load(ctx, now, !f.started || revision < f.revision); err != nil {
			return err
		}
		f.started, f.revision = true, revision
	}
	for key, session := range f.sessions {
		(&agenttree.Tree{Sessions: []*agenttree.Session{session.Session}}).Derive(f.prices(), now)
		if !session.Running && now.Sub(session.changed) > linger {
			delete(f.sessions, key)
		}
	}
	return nil
}

// load reads the sessions that changed, or at the start those that may be running.
func (f *follower) load(ctx context.Context, now time.Time, isStart bool) error {
	filter, changed := f.filter, now
	if isStart {
		filter.Since, changed = now.Add(-agenttree.HeardLately), time.Time{}
	} else {
		filter.ChangedAfter = f.revision
	}
	keys, err := f.store.Keys(ctx, filter)
	if err != nil {
		return err
	}
	tree, err := f.store.Tree(ctx, keys, history.TreeOptions{Evidence: f.evidence})
	if err != nil {
		return err
	}
	for _, session := range tree.Sessions {
		// An agent is a session of its own until its edge is proven.
		for agent := range session.Agents() {
			delete(f.sessions, agent.ID)
		}
		f.sessions[session.Key()] = followed{session, changed}
	}
	f.titles = codexhome.Titles()
	return nil
}

// list has the running sessions first, and otherwise the newest.
func (f *follower) list() []*agenttree.Session {
	var running, resting []*agenttree.Session
	for _, session := range slices.SortedFunc(maps.Values(f.sessions), func(a, b followed) int {
		return cmp.Or(b.Start.Compare(a.Start), cmp.Compare(a.Key(), b.Key()))
	}) {
		if session.Running {
			running = append(running, session.Session)
		} else {
			resting = append(resting, session.Session)
		}
	}
	return append(running, resting...)
}

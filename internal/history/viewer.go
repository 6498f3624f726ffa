package history

import (
	"context"
	"sync"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// Viewer gives the tree of one session at a time, to a caller that asks again whenever that changes. A long
// session that is at work is followed from the first time, and has only its latest steps. It is safe for concurrent use.
type Viewer struct {
	store  *Store
	prices func() (price.Table, int)

	mu     sync.Mutex
	viewed map[bundleID]*viewedBundle
}

// viewedSteps is the fewest steps that are kept of a session at work. The person who reads it wants all of a long day's turns.
const viewedSteps = 2500

// viewedBundle is valid only for its database and its edition of the prices.
type viewedBundle struct {
	followedBundle
	database     *database
	priceEdition int
	// expiry frees its memory once nobody asks for it.
	expiry *time.Timer
}

// View returns a Viewer. prices is as in FollowOptions.
func (s *Store) View(prices func() (price.Table, int)) *Viewer {
	return &Viewer{store: s, prices: prices, viewed: map[bundleID]*viewedBundle{}}
}

// Session passes on the session with a key, if there is one. It is valid until use returns.
func (v *Viewer) Session(ctx context.Context, key string, use func(*agenttree.Session)) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	prices, edition := v.prices()
	now := time.Now()
	var tree *agenttree.Tree
	err := v.store.query(ctx, func(t *transaction) {
		tree = nil // The work may run more than once.
		id := t.longBundleAtWork(key, v.store.scope(t), now)
		if id == 0 {
			return
		}
		tree = v.follow(t.database, id, edition).readNew(ctx, t, id, nil, now, prices)
		tree.NameProjects(t.projects())
		tree.Derive(prices, now)
		tree.NoteExits(v.store.exited)
	})
	if err != nil {
		clear(v.viewed) // A tree may be half read.
		return err
	}
	if tree == nil {
		tree, err = v.store.Tree(ctx, []string{key}, TreeOptions{Prices: prices})
		if err != nil {
			return err
		}
	}
	for _, session := range tree.Sessions {
		if session.Key() == key {
			use(session)
			break
		}
	}
	return nil
}

// longBundleAtWork returns the bundle of a session if it is long and may be at work, or else 0.
// It returns 0 for an excerpt too, which is built anew each time.
func (t *transaction) longBundleAtWork(key string, within *scope, now time.Time) bundleID {
	isWhole := `whole IS NULL AND ` + string(t.visibleIn(within))
	return bundleID(t.number(`
		SELECT bundle.id FROM session JOIN bundle ON bundle.id = bundle
		WHERE key = ? AND records >= ? AND (bundle.ended >= ? OR heard >= ?) AND `+isWhole+` LIMIT 1`,
		key, longBundle, toMicros(now.Add(-agenttree.RunningWindow)), toMicros(now.Add(-agenttree.WaitsForPerson))))
}

// follow returns what is kept of a bundle. It starts anew in another database,
// and with other prices, since the final steps were summed at the old ones.
func (v *Viewer) follow(d *database, id bundleID, edition int) *viewedBundle {
	b := v.viewed[id]
	isValid := b != nil && b.database == d && b.priceEdition == edition
	if !isValid {
		b = &viewedBundle{followedBundle: followedBundle{keptSteps: viewedSteps}, database: d, priceEdition: edition}
		b.expiry = time.AfterFunc(agenttree.RunningWindow, func() { v.forget(id, b) })
		v.viewed[id] = b
	}
	b.expiry.Reset(agenttree.RunningWindow)
	return b
}

// forget does nothing if the bundle has been started anew since.
func (v *Viewer) forget(id bundleID, b *viewedBundle) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.viewed[id] == b {
		delete(v.viewed, id)
	}
}

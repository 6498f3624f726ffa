package history

import (
	"context"
	"slices"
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

// viewedSteps is the fewest steps that are kept of a session at work. Its reader wants all of a long day's turns.
const viewedSteps = 2500

type viewedBundle struct {
	followedBundle
	database *database
	edition  int
	// expiry frees its memory once nobody asks.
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
		tree = nil
		// An excerpt is built anew each time.
		isWhole := `whole IS NULL AND ` + string(t.visibleIn(v.store.scope(t)))
		for scan := range t.rows(`
			SELECT bundle.id FROM session JOIN bundle ON bundle.id = bundle
			WHERE key = ? AND records >= ? AND (bundle.ended >= ? OR heard >= ?) AND `+isWhole+` LIMIT 1`,
			key, longBundle, toMicros(now.Add(-agenttree.HeardLately)), toMicros(now.Add(-agenttree.WaitsForPerson))) {
			var id bundleID
			if scan(&id) {
				tree = v.follow(t.database, id, edition).readNew(ctx, t, id, nil, now, prices)
				tree.NameProjects(t.projects())
				tree.Derive(prices, now)
				tree.NoteExits(v.store.exited)
			}
		}
	})
	if err != nil {
		clear(v.viewed) // one may have read a part
		return err
	}
	if tree == nil {
		tree, err = v.store.Tree(ctx, []string{key}, TreeOptions{Prices: prices})
		if err != nil {
			return err
		}
	}
	if i := slices.IndexFunc(tree.Sessions, func(s *agenttree.Session) bool { return s.Key() == key }); i >= 0 {
		use(tree.Sessions[i])
	}
	return nil
}

// follow starts anew in another file, and at other prices, since what is folded has the old ones.
func (v *Viewer) follow(d *database, id bundleID, edition int) *viewedBundle {
	b := v.viewed[id]
	if b == nil || b.database != d || b.edition != edition {
		b = &viewedBundle{followedBundle: followedBundle{keptSteps: viewedSteps}, database: d, edition: edition}
		b.expiry = time.AfterFunc(agenttree.HeardLately, func() {
			v.mu.Lock()
			defer v.mu.Unlock()
			if v.viewed[id] == b {
				delete(v.viewed, id)
			}
		})
		v.viewed[id] = b
	}
	b.expiry.Reset(agenttree.HeardLately)
	return b
}

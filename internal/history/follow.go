package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// silenceCheck is how often a session with no new record is looked at, to see whether it still counts as running.
const silenceCheck = 10 * time.Second

// FollowOptions choose what a Follower has.
type FollowOptions struct {
	// Evidence is as in TreeOptions.
	Evidence []string
	// Prices returns the prices, and a number that changes when they do.
	Prices func() (price.Table, int)
	// Transcripts, if set, is polled at each update.
	Transcripts *TranscriptReader
	// All keeps every session, and not only those that run or changed lately.
	All bool
}

// Follower keeps the trees of the sessions that are at work, with its own prices and evidence. A new record
// costs it the same however long its session is. It is safe for concurrent use.
type Follower struct {
	store   *Store
	options FollowOptions

	mu       sync.Mutex
	database *database
	edition  int
	// newest is the last chunk that it has seen.
	newest  chunkID
	bundles map[bundleID]*followedBundle
	// readings has the plans that it has seen, by account. The index may be behind, as a Follower does not write it.
	readings map[string]rollout.Plans
	plans    atomic.Pointer[[]rollout.Plan]
}

// Followed is a session, and the history's revision when it last changed.
type Followed struct {
	*agenttree.Session
	Revision Revision
}

type followedBundle struct {
	// tree has the sessions that are in the store's scope.
	tree     *agenttree.Tree
	revision Revision
	records  int64
	// changed is zero until a record comes while it is followed.
	changed, derived time.Time
	stale            bool
	// keptSteps, unless it is 0, is the KeptSteps of its builder.
	keptSteps int
	// reader is set once the bundle is long.
	reader *growingReader
}

// Follow returns a Follower that has read nothing yet.
func (s *Store) Follow(options FollowOptions) *Follower {
	return &Follower{store: s, options: options, readings: map[string]rollout.Plans{}}
}

// Update reads what is new, and passes the sessions on, the newest first. They are valid until use returns.
func (f *Follower) Update(ctx context.Context, now time.Time, use func([]Followed) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	prices, edition := f.options.Prices()
	if err := f.options.Transcripts.Poll(ctx); err != nil {
		return err
	}
	if err := f.store.queryRecords(ctx, func(t *transaction) {
		changed := f.database != t.database
		f.findChanges(t, now, edition)
		for id, bundle := range f.bundles {
			changed = changed || bundle.stale
			f.refresh(ctx, t, id, bundle, now, prices)
		}
		if changed {
			f.survey(t)
		}
	}); err != nil {
		f.database = nil // it may have read a part
		return err
	}
	var sessions []Followed
	for _, bundle := range f.bundles {
		for _, session := range bundle.tree.Sessions {
			sessions = append(sessions, Followed{session, bundle.revision})
		}
	}
	slices.SortFunc(sessions, func(a, b Followed) int { return cmp.Or(b.Start.Compare(a.Start), cmp.Compare(a.Key(), b.Key())) })
	return use(sessions)
}

// survey names the projects, and finds the latest readings of the plan.
func (f *Follower) survey(t *transaction) {
	var all agenttree.Tree
	for _, bundle := range f.bundles {
		all.Sessions = append(all.Sessions, bundle.tree.Sessions...)
	}
	all.NameProjects(t.projects())
	f.plans.Store(new(f.store.plans(t, f.readings)))
}

// Plans returns the latest readings that it has seen, or that the index had.
func (f *Follower) Plans() []rollout.Plan { return *cmp.Or(f.plans.Load(), new([]rollout.Plan)) }

func (f *Follower) findChanges(t *transaction, now time.Time, edition int) {
	if f.database != t.database {
		f.database, f.newest, f.bundles = t.database, 0, map[bundleID]*followedBundle{}
		if !f.options.All {
			f.newest = chunkID(t.number(`SELECT coalesce(max(id), 0) FROM chunk`))
			for _, id := range column[bundleID](t, `SELECT id FROM bundle WHERE ended >= ? UNION SELECT bundle FROM session WHERE heard >= ?`,
				toMicros(now.Add(-agenttree.HeardLately)), toMicros(now.Add(-agenttree.WaitsForPerson))) {
				f.bundles[id] = &followedBundle{stale: true}
			}
		}
	}
	if f.edition != edition {
		f.edition = edition
		for id, bundle := range f.bundles {
			f.bundles[id] = &followedBundle{stale: true, changed: bundle.changed} // what was folded has the old prices
		}
	}
	for scan := range t.rows(`SELECT id, bundle FROM chunk WHERE id > ? ORDER BY id`, f.newest) {
		var id bundleID
		if scan(&f.newest, &id); f.bundles[id] == nil {
			f.bundles[id] = &followedBundle{}
		}
		f.bundles[id].stale, f.bundles[id].changed = true, now
	}
	// A bundle goes when it is pruned, or proves to be part of another.
	kept := map[bundleID]*followedBundle{}
	for scan := range t.rows(`SELECT id, records FROM bundle WHERE id IN (SELECT value FROM json_each(?))`, list(slices.Collect(maps.Keys(f.bundles)))) {
		var id bundleID
		var records int64
		if scan(&id, &records) {
			b := f.bundles[id]
			kept[id], b.stale, b.records = b, b.stale || records != b.records, records
		}
	}
	f.bundles = kept
}

// refresh brings a bundle's tree up to date, and drops the bundle once it is no longer to be followed.
func (f *Follower) refresh(ctx context.Context, t *transaction, id bundleID, b *followedBundle, now time.Time, prices price.Table) {
	isOpen := func() bool {
		return slices.ContainsFunc(b.tree.Sessions, func(s *agenttree.Session) bool { return s.Running || s.Silent })
	}
	if b.stale {
		options := TreeOptions{Evidence: f.options.Evidence}
		var whole *agenttree.Tree
		if b.records >= longBundle {
			whole = b.readNew(ctx, t, id, f.options.Evidence, now, prices)
		} else {
			whole = t.build(id, options)
		}
		b.tree = &agenttree.Tree{Sessions: t.narrow(id, whole.Sessions, f.store.scope(t), options)}
		f.noteReadings(t, id, b.tree.Sessions)
		b.revision = t.revision()
	}
	if b.stale || (isOpen() && now.Sub(b.derived) > silenceCheck) {
		b.tree.Derive(prices, now)
		b.derived = now
		seemedOpen := isOpen()
		b.tree.NoteExits(f.store.exited)
		// A session that is killed while it is followed stays as long as one that ends.
		if seemedOpen && !isOpen() && !b.stale {
			b.changed = now
		}
	}
	b.stale = false
	if !f.options.All && !isOpen() && now.Sub(b.changed) > agenttree.HeardLately {
		delete(f.bundles, id)
	}
}

// noteReadings takes the plans of a bundle's sessions in the store's scope.
func (f *Follower) noteReadings(t *transaction, id bundleID, sessions []*agenttree.Session) {
	accounts := f.store.accounts(t)
	for _, account := range accounts {
		own := sessions
		if len(accounts) > 1 {
			own = t.narrow(id, sessions, account.scope, TreeOptions{})
		}
		for _, session := range own {
			if account.scope == nil || len(t.homesOf(session)) > 0 {
				f.readings[account.home] = f.readings[account.home].With(plansOf(session))
			}
		}
	}
}

// readNew returns the tree of a long bundle. It reads from the start only if it must.
func (b *followedBundle) readNew(
	ctx context.Context, t *transaction, id bundleID, evidence []string, now time.Time, prices price.Table,
) *agenttree.Tree {
	if b.reader != nil {
		if tree := b.reader.readNew(ctx, t, now, prices); tree != nil {
			return tree
		}
	}
	return readFromStart(func(mode startMode) *agenttree.Tree {
		reader, err := newGrowingReader(id, evidence, now, mode)
		if !t.ok(err) {
			return new(agenttree.Tree)
		}
		reader.builder.KeptSteps = cmp.Or(b.keptSteps, reader.builder.KeptSteps)
		b.reader = reader
		return reader.readNew(ctx, t, now, prices)
	})
}

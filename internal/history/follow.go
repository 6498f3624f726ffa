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
//
// Invariants: after an Update that succeeds, every followed bundle has a tree and none is stale. It never writes the index.
type Follower struct {
	store   *Store
	options FollowOptions

	mu sync.Mutex
	// database is the one that the bundles are in. With any other, or nil, the next Update starts again.
	database *database
	// priceEdition is the number that came with the prices in the trees.
	priceEdition int
	// lastChunk is the latest chunk that it has seen.
	lastChunk chunkID
	bundles   map[bundleID]*followedBundle
	// seenPlans has the plans in the followed sessions, by account.home. The index may not have them yet.
	seenPlans map[string]rollout.Plans
	// plans is the answer of Plans, which takes no lock.
	plans atomic.Pointer[[]rollout.Plan]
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
	// changed is zero until a record comes while the bundle is followed.
	changed time.Time
	// derived is when the tree's figures and states were last worked out.
	derived time.Time
	// stale means that the tree is missing, or lacks some records.
	stale bool
	// keptSteps, unless it is 0, is the KeptSteps of its builder.
	keptSteps int
	// reader is set once the bundle is long.
	reader *growingReader
}

// isOpen reports whether any of the bundle's sessions may still be at work.
func (b *followedBundle) isOpen() bool {
	return slices.ContainsFunc(b.tree.Sessions, func(s *agenttree.Session) bool { return s.Running || s.Silent })
}

// Follow returns a Follower that has read nothing yet.
func (s *Store) Follow(options FollowOptions) *Follower {
	return &Follower{store: s, options: options, seenPlans: map[string]rollout.Plans{}}
}

// Update reads what is new, and passes the sessions on, the newest first. They are valid until use returns.
func (f *Follower) Update(ctx context.Context, now time.Time, use func([]Followed) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	prices, edition := f.options.Prices()
	if err := f.options.Transcripts.Poll(ctx); err != nil {
		return err
	}
	err := f.store.queryRecords(ctx, func(t *transaction) {
		changed := f.database != t.database
		if changed {
			f.start(t, now)
		}
		f.usePrices(edition)
		f.findNewChunks(t, now)
		f.checkBundles(t)
		for id, bundle := range f.bundles {
			changed = changed || bundle.stale
			f.refresh(ctx, t, id, bundle, now, prices)
		}
		if changed {
			f.nameProjects(t)
			f.plans.Store(new(f.store.plans(t, f.seenPlans)))
		}
	})
	if err != nil {
		f.database = nil // The trees may be half read.
		return err
	}
	return use(f.sessions())
}

func (f *Follower) sessions() (sessions []Followed) {
	for _, bundle := range f.bundles {
		for _, session := range bundle.tree.Sessions {
			sessions = append(sessions, Followed{session, bundle.revision})
		}
	}
	slices.SortFunc(sessions, func(a, b Followed) int { return cmp.Or(b.Start.Compare(a.Start), cmp.Compare(a.Key(), b.Key())) })
	return sessions
}

func (f *Follower) nameProjects(t *transaction) {
	var all agenttree.Tree
	for _, bundle := range f.bundles {
		all.Sessions = append(all.Sessions, bundle.tree.Sessions...)
	}
	all.NameProjects(t.projects())
}

// Plans returns the latest plans that the Follower has seen, or that the index had.
func (f *Follower) Plans() []rollout.Plan {
	plans := f.plans.Load()
	if plans == nil {
		return nil
	}
	return *plans
}

// start forgets all bundles, and chooses the first ones to follow in the transaction's database.
func (f *Follower) start(t *transaction, now time.Time) {
	f.database = t.database
	f.bundles = map[bundleID]*followedBundle{}
	if f.options.All {
		// Every chunk is then new, and so every bundle is followed.
		f.lastChunk = 0
		return
	}
	f.lastChunk = chunkID(t.number(`SELECT coalesce(max(id), 0) FROM chunk`))
	mayBeAtWork := column[bundleID](t, `SELECT id FROM bundle WHERE ended >= ? UNION SELECT bundle FROM session WHERE heard >= ?`,
		toMicros(now.Add(-agenttree.RunningWindow)), toMicros(now.Add(-agenttree.WaitsForPerson)))
	for _, id := range mayBeAtWork {
		f.bundles[id] = &followedBundle{stale: true}
	}
}

// usePrices has every bundle read again if the prices have changed, since its final steps were summed at the old ones.
func (f *Follower) usePrices(edition int) {
	if f.priceEdition == edition {
		return
	}
	f.priceEdition = edition
	for id, bundle := range f.bundles {
		f.bundles[id] = &followedBundle{stale: true, changed: bundle.changed}
	}
}

// findNewChunks follows each bundle that has got a chunk, and marks it as stale.
func (f *Follower) findNewChunks(t *transaction, now time.Time) {
	for scan := range t.rows(`SELECT id, bundle FROM chunk WHERE id > ? ORDER BY id`, f.lastChunk) {
		var id bundleID
		scan(&f.lastChunk, &id)
		bundle := f.bundles[id]
		if bundle == nil {
			bundle = &followedBundle{}
			f.bundles[id] = bundle
		}
		bundle.stale = true
		bundle.changed = now
	}
}

// checkBundles drops the bundles that were pruned or merged into others, and marks as stale those whose count of records has changed.
func (f *Follower) checkBundles(t *transaction) {
	followed := list(slices.Collect(maps.Keys(f.bundles)))
	remaining := map[bundleID]*followedBundle{}
	for scan := range t.rows(`SELECT id, records FROM bundle WHERE id IN (SELECT value FROM json_each(?))`, followed) {
		var id bundleID
		var records int64
		if !scan(&id, &records) {
			break
		}
		bundle := f.bundles[id]
		if records != bundle.records {
			bundle.records = records
			bundle.stale = true
		}
		remaining[id] = bundle
	}
	f.bundles = remaining
}

// refresh brings a bundle's tree up to date, and drops the bundle once it is no longer to be followed.
func (f *Follower) refresh(ctx context.Context, t *transaction, id bundleID, b *followedBundle, now time.Time, prices price.Table) {
	switch {
	case b.stale:
		f.readTree(ctx, t, id, b, now, prices)
		b.tree.Derive(prices, now)
		b.tree.NoteExits(f.store.exited)
		b.derived = now
		b.stale = false
	case b.isOpen() && now.Sub(b.derived) > silenceCheck:
		f.checkSilence(b, now, prices)
	}
	isOver := !b.isOpen() && now.Sub(b.changed) > agenttree.RunningWindow
	if isOver && !f.options.All {
		delete(f.bundles, id)
	}
}

func (f *Follower) readTree(ctx context.Context, t *transaction, id bundleID, b *followedBundle, now time.Time, prices price.Table) {
	options := TreeOptions{Evidence: f.options.Evidence}
	var whole *agenttree.Tree
	if b.records >= longBundle {
		whole = b.readNew(ctx, t, id, f.options.Evidence, now, prices)
	} else {
		whole = t.build(id, options)
	}
	b.tree = &agenttree.Tree{Sessions: t.narrow(id, whole.Sessions, f.store.scope(t), options)}
	f.notePlans(t, id, b.tree.Sessions)
	b.revision = t.revision()
}

// checkSilence works out whether the sessions of a bundle with no new record still count as running.
func (f *Follower) checkSilence(b *followedBundle, now time.Time, prices price.Table) {
	b.tree.Derive(prices, now)
	b.derived = now
	seemedOpen := b.isOpen()
	b.tree.NoteExits(f.store.exited)
	// A session that is killed while it is followed stays as long as one that ends.
	wasKilled := seemedOpen && !b.isOpen()
	if wasKilled {
		b.changed = now
	}
}

// notePlans takes the plans of a bundle's sessions in the store's scope.
func (f *Follower) notePlans(t *transaction, id bundleID, sessions []*agenttree.Session) {
	accounts := f.store.accounts(t)
	for _, account := range accounts {
		own := sessions
		if len(accounts) > 1 {
			own = t.narrow(id, sessions, account.scope, TreeOptions{})
		}
		for _, session := range own {
			// A session whose home is unknown may be of any account.
			isOfAccount := account.scope == nil || len(t.homesOf(session)) > 0
			if isOfAccount {
				f.seenPlans[account.home] = f.seenPlans[account.home].With(plansOf(session))
			}
		}
	}
}

// readNew returns the tree of a long bundle. It reads from the start only if it must.
func (b *followedBundle) readNew(
	ctx context.Context, t *transaction, id bundleID, evidence []string, now time.Time, prices price.Table,
) *agenttree.Tree {
	if b.reader != nil {
		tree := b.reader.readNew(ctx, t, now, prices)
		if tree != nil {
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

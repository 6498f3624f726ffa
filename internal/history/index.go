package history

import (
	"context"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// pace is how long a bundle waits, for each of its records, before it is
// indexed again. Indexing takes about 10 µs a record, so a live session costs a
// fixed share of the time that it runs, however long it gets.
type pace time.Duration

const (
	atOnce    pace = 0
	unhurried      = pace(5 * time.Millisecond)
)

const (
	// bundlesAtOnce is how many are indexed in one transaction.
	bundlesAtOnce = 32
	// maxIndexers lets one build trees while another writes rows, which takes about as long.
	maxIndexers = 2
)

// catchUp puts every record that has come into a bundle.
func (d *database) catchUp(ctx context.Context) error {
	if err := d.salvage(ctx); err != nil {
		return err
	}
	return d.fileInbox(ctx)
}

// refresh indexes the bundles that are due.
func (d *database) refresh(ctx context.Context, p pace) error {
	if err := d.resetIdleTails(ctx); err != nil {
		return err
	}
	short, long, err := d.dueBundles(ctx, p)
	if err != nil {
		return err
	}
	var indexers errgroup.Group
	indexers.SetLimit(maxIndexers)
	indexers.Go(func() error { return d.indexEachLong(ctx, long, p) })
	for bundles := range slices.Chunk(short, bundlesAtOnce) {
		indexers.Go(func() error { return d.indexWhole(ctx, bundles) })
	}
	return indexers.Wait()
}

// resetIdleTails has each idle tail of telemetry indexed once more, whole. That corrects the little that a tail
// lets pass: a late span that only moves the ends of a turn, and a long turn whose calls prove fuller in its other source.
func (d *database) resetIdleTails(ctx context.Context) error {
	const idleTails = `
		SELECT id FROM tail CROSS JOIN bundle ON id = tail.bundle
		WHERE indexed = records AND indexed_at < ? AND id NOT IN (SELECT bundle FROM checkpoint)`
	before := toMicros(time.Now().Add(-idleTime))
	var found bool
	err := d.read(ctx, func(t *transaction) { found = t.number(idleTails, before) != 0 })
	if err != nil || !found {
		return err
	}
	return d.write(ctx, func(t *transaction) {
		for _, bundle := range column[bundleID](t, idleTails, before) {
			t.exec(`UPDATE bundle SET indexed = 0, indexed_at = 0 WHERE id = ?`, bundle)
			_ = os.Remove(d.keeperLock(bundle)) // A keeper that was killed leaves its file.
		}
	})
}

// indexEachLong indexes one bundle at a time, so that only one long session is in memory.
func (d *database) indexEachLong(ctx context.Context, bundles []bundleID, p pace) error {
	for _, bundle := range bundles {
		done, err := d.indexLong(ctx, bundle, p)
		if err != nil {
			return err
		}
		if done {
			continue
		}
		if err := d.indexWhole(ctx, []bundleID{bundle}); err != nil {
			return err
		}
	}
	return nil
}

func (d *database) indexWhole(ctx context.Context, bundles []bundleID) error {
	trees, err := d.buildTrees(ctx, bundles)
	if err != nil || len(trees) == 0 {
		return err
	}
	return d.index(ctx, trees)
}

// dueBundles returns the bundles that have new records, and have waited as long as the pace says.
// A long bundle need not wait in a process that keeps tails.
func (d *database) dueBundles(ctx context.Context, p pace) (short, long []bundleID, err error) {
	keepsTails := d.keeper.isRunning()
	err = d.read(ctx, func(t *transaction) {
		for scan := range t.rows(`
			SELECT id, records >= ?1 FROM bundle
			WHERE indexed < records AND (abs(?2 - indexed_at) >= records * ?3 OR (?4 AND records >= ?1))`,
			longBundle, toMicros(time.Now()), time.Duration(p).Microseconds(), keepsTails) {
			var bundle bundleID
			var isLong bool
			scan(&bundle, &isLong)
			if isLong {
				long = append(long, bundle)
			} else {
				short = append(short, bundle)
			}
		}
	})
	return short, long, err
}

// builtTree is a bundle's tree when it had so many records.
type builtTree struct {
	bundle  bundleID
	records int64
	tree    encodedTree
}

// buildTrees takes no write lock, so that a long session delays no writer.
func (d *database) buildTrees(ctx context.Context, bundles []bundleID) (trees []builtTree, err error) {
	err = d.read(ctx, func(t *transaction) {
		for _, bundle := range bundles {
			records := t.number(`SELECT records FROM bundle WHERE id = ? AND indexed < records`, bundle)
			if records == 0 {
				continue
			}
			tree := t.build(bundle, TreeOptions{})
			trees = append(trees, builtTree{bundle: bundle, records: records, tree: encodeTree(tree, rowProgress{})})
		}
	})
	return trees, err
}

// index writes the rows of some trees in one transaction.
func (d *database) index(ctx context.Context, trees []builtTree) error {
	return d.write(ctx, func(t *transaction) {
		rows := newRowWriter(t)
		defer rows.finish()
		for _, built := range trees {
			if !t.markIndexed(built.bundle, built.records) {
				continue
			}
			t.exec(`DELETE FROM tail WHERE bundle = ?`, built.bundle)
			rows.writeTree(built.bundle, built.tree)
		}
	})
}

// markIndexed notes that the index has so many of a bundle's records. It reports false, and notes nothing,
// if another process has merged the bundle, pruned it, or indexed at least as much of it.
func (t *transaction) markIndexed(bundle bundleID, records int64) bool {
	const update = `UPDATE bundle SET indexed = ?1, indexed_at = ?2 WHERE id = ?3 AND indexed < ?1 RETURNING 1`
	return t.finds(update, records, toMicros(time.Now()), bundle)
}

// markStale makes some bundles due for indexing. It counts one more record in each, so that a tree that is being built is stale too.
func (t *transaction) markStale(bundles []bundleID) {
	t.exec(`UPDATE bundle SET records = records + 1 WHERE id IN (SELECT value FROM json_each(?))`, list(bundles))
	t.nextRevision()
}

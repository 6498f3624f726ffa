package history

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// pace is how long a bundle rests, for each of its records, before it is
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
	if err := d.settle(ctx); err != nil {
		return err
	}
	short, long, err := d.due(ctx, p)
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

// indexEachLong takes one at a time, so that memory follows the longest alone.
func (d *database) indexEachLong(ctx context.Context, bundles []bundleID, p pace) error {
	for _, bundle := range bundles {
		done, err := d.indexLong(ctx, bundle, p)
		if err == nil && !done {
			err = d.indexWhole(ctx, []bundleID{bundle})
		}
		if err != nil {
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

// due returns the bundles that have new records and have rested. A long one need not rest where its tail is kept.
func (d *database) due(ctx context.Context, p pace) (short, long []bundleID, err error) {
	keepsTails := d.keeper.stays()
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
	tree    packedTree
}

// buildTrees takes no write lock, so that a long session delays no writer.
func (d *database) buildTrees(ctx context.Context, bundles []bundleID) (trees []builtTree, err error) {
	err = d.read(ctx, func(t *transaction) {
		for _, bundle := range bundles {
			if records := t.number(`SELECT records FROM bundle WHERE id = ? AND indexed < records`, bundle); records > 0 {
				tree := t.build(bundle, TreeOptions{})
				trees = append(trees, builtTree{bundle, records, packTree(tree, progress{})})
			}
		}
	})
	return trees, err
}

func (d *database) index(ctx context.Context, trees []builtTree) error {
	return d.write(ctx, func(t *transaction) {
		rows := newRowWriter(t)
		defer rows.finish()
		for _, b := range trees {
			// Meanwhile another process may have merged it, pruned it, or indexed more of it.
			if t.number(`UPDATE bundle SET indexed = ?1, indexed_at = ?2 WHERE id = ?3 AND indexed < ?1 RETURNING 1`,
				b.records, toMicros(time.Now()), b.bundle) == 0 {
				continue
			}
			t.exec(`DELETE FROM tail WHERE bundle = ?`, b.bundle)
			rows.writeTree(b.bundle, b.tree)
		}
	})
}

// outdate counts news of a loss as one more record of each bundle, so that a tree that is being built is behind too.
func (t *transaction) outdate(bundles []bundleID) {
	t.exec(`UPDATE bundle SET records = records + 1 WHERE id IN (SELECT value FROM json_each(?))`, list(bundles))
	t.nextRevision()
}

func (t *transaction) nextRevision() Revision {
	return Revision(t.number(`UPDATE state SET revision = revision + 1 RETURNING revision`))
}

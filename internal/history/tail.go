package history

import (
	"context"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// tail indexes a long bundle as it grows. A call is written once it is final, and only the latest calls are replaced.
//
// Invariant: progress describes the index only while the bundle's row in the table `tail` has this revision.
// Each write checks that in its own transaction, so a process that is killed or overtaken leaves the index whole.
type tail struct {
	// reader is nil until the tail starts.
	reader   *growingReader
	progress rowProgress
	// revision is 0 until the first write, which then replaces all of the bundle's rows.
	revision Revision
}

// bundleState is what the history says of a long bundle and its rows.
type bundleState struct {
	// records is 0 if the bundle is gone.
	records int64
	// indexed is how many of the records the index has seen.
	indexed int64
	ended   micros
	// revision is that of the last write of the bundle's tail, or 0.
	revision      Revision
	hasTelemetry  bool
	hasCheckpoint bool
}

// hasIndexed reports whether the index has so many of the bundle's records, or the bundle is gone.
func (s bundleState) hasIndexed(records int64) bool { return s.indexed >= min(records, s.records) }

func (d *database) stateOf(ctx context.Context, bundle bundleID) (state bundleState, err error) {
	err = d.read(ctx, func(t *transaction) { state = t.stateOf(bundle) })
	return state, err
}

func (t *transaction) stateOf(bundle bundleID) (state bundleState) {
	for scan := range t.rows(`
		SELECT records, indexed, ended, coalesce(revision, 0), checkpoint.bundle NOTNULL
		FROM bundle LEFT JOIN tail ON tail.bundle = id LEFT JOIN checkpoint ON checkpoint.bundle = id WHERE id = ?`, bundle) {
		scan(&state.records, &state.indexed, &state.ended, &state.revision, &state.hasCheckpoint)
	}
	state.hasTelemetry = len(t.withTelemetry(t.chunksOf(bundle))) > 0
	return state
}

// canContinue reports whether the tail has started, and no other process has written the bundle's rows since it did.
func (tl *tail) canContinue(state bundleState) bool {
	isOvertaken := tl.revision != 0 && tl.revision != state.revision
	return tl.reader != nil && !isOvertaken
}

// start forgets all that the tail has read.
func (tl *tail) start(t *transaction, bundle bundleID, mode startMode) {
	reader, err := newGrowingReader(bundle, nil, time.Now(), mode)
	t.ok(err)
	*tl = tail{reader: reader, progress: rowProgress{}}
	reader.builder.OnFold = func(agent string, step agenttree.Step) {
		p := tl.progress.of(agent)
		p.pending = append(p.pending, step)
	}
}

// readNew returns the bundle's tree, less the steps that are final. It reads as little as it can.
func (tl *tail) readNew(ctx context.Context, t *transaction, bundle bundleID, state bundleState) *agenttree.Tree {
	// A checkpoint's calls became final with no telemetry, which may know them better.
	gainedTelemetry := state.hasTelemetry && state.hasCheckpoint
	if !tl.canContinue(state) || gainedTelemetry {
		tl.start(t, bundle, gradually)
		if !state.hasTelemetry {
			tl.resume(t, state.revision)
		}
	}
	tree := tl.reader.readNew(ctx, t, time.Now(), price.Table{})
	if tree == nil || tl.progress.isMisplaced(tree) {
		tree = readFromStart(func(mode startMode) *agenttree.Tree {
			tl.start(t, bundle, mode)
			return tl.reader.readNew(ctx, t, time.Now(), price.Table{})
		})
	}
	return tree
}

// update indexes the records that the bundle has now, unless another process gets there first. It takes
// the write lock only to write.
func (tl *tail) update(ctx context.Context, d *database, bundle bundleID) error {
	var state bundleState
	var tree *agenttree.Tree
	err := d.read(ctx, func(t *transaction) {
		state = t.stateOf(bundle)
		if state.records > 0 {
			tree = tl.readNew(ctx, t, bundle, state)
		}
	})
	if err == nil && tree != nil {
		encoded := encodeTree(tree, tl.progress)
		err = d.write(ctx, func(t *transaction) { tl.write(t, bundle, encoded, state) })
	}
	if err != nil {
		// The tail may have read, or may count as written, records that the index lacks.
		*tl = tail{}
	}
	return err
}

// write stores a tree that was read when the bundle was in the given state. It does nothing if the index has moved on since.
func (tl *tail) write(t *transaction, bundle bundleID, tree encodedTree, read bundleState) {
	now := t.stateOf(bundle)
	isGone := now.records == 0
	indexIsAhead := now.indexed > read.records
	if isGone || indexIsAhead || !tl.canContinue(now) {
		return
	}
	needsCheckpoint := tl.revision == 0 || tl.progress.hasPending()
	rows := newRowWriter(t)
	rows.writeTree(bundle, tree)
	rows.finish()
	tl.revision = rows.revision
	t.exec(`UPDATE bundle SET indexed = ?, indexed_at = ? WHERE id = ?`, read.records, toMicros(time.Now()), bundle)
	t.exec(`INSERT INTO tail VALUES (?, ?) ON CONFLICT DO UPDATE SET revision = excluded.revision`, bundle, tl.revision)
	switch {
	case read.hasTelemetry:
		t.exec(`DELETE FROM checkpoint WHERE bundle = ?`, bundle)
	case needsCheckpoint:
		tl.saveCheckpoint(t)
	}
}

package history

import (
	"context"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// tail indexes a long bundle as it grows. A call is written once it is final, and only the latest are replaced.
//
// The index has the rows that progress says only while the bundle's row in the table `tail` has this revision.
// Each write checks that in its own transaction, so a process that is killed or overtaken leaves the index whole.
type tail struct {
	reader   *growingReader
	progress progress
	// revision is 0 until its first write, which then replaces all of the bundle's rows.
	revision Revision
}

// bundleState is what the history says of a long bundle and its rows.
type bundleState struct {
	// records is 0 if the bundle is gone.
	records, indexed int64
	ended            micros
	// revision is that of its tail, or 0.
	revision                    Revision
	hasTelemetry, hasCheckpoint bool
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

// canGoOn reports whether no other process has written the bundle's rows since this tail did.
func (tl *tail) canGoOn(state bundleState) bool {
	return tl.reader != nil && (tl.revision == 0 || tl.revision == state.revision)
}

// start forgets all that the tail has read.
func (tl *tail) start(t *transaction, bundle bundleID, mode startMode) {
	reader, err := newGrowingReader(bundle, nil, time.Now(), mode)
	t.ok(err)
	*tl = tail{reader: reader, progress: progress{}}
	reader.builder.OnFinal = func(agent string, step agenttree.Step) {
		p := tl.progress.of(agent)
		p.pending = append(p.pending, step)
	}
}

// readOn returns the bundle's tree, less the steps that are final. It reads as little as it can.
func (tl *tail) readOn(ctx context.Context, t *transaction, bundle bundleID, state bundleState) *agenttree.Tree {
	// A checkpoint's calls became final with no telemetry, which may know them better.
	gainedTelemetry := state.hasTelemetry && state.hasCheckpoint
	if !tl.canGoOn(state) || gainedTelemetry {
		tl.start(t, bundle, gradually)
		if !state.hasTelemetry {
			tl.resume(t, state.revision)
		}
	}
	tree := tl.reader.readOn(ctx, t, time.Now(), price.Table{})
	if tree == nil || tl.progress.isMisplaced(tree) {
		tree = readAnew(func(mode startMode) *agenttree.Tree {
			tl.start(t, bundle, mode)
			return tl.reader.readOn(ctx, t, time.Now(), price.Table{})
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
			tree = tl.readOn(ctx, t, bundle, state)
		}
	})
	if err == nil && tree != nil {
		packed := packTree(tree, tl.progress)
		err = d.write(ctx, func(t *transaction) { tl.write(t, bundle, packed, state) })
	}
	if err != nil {
		*tl = tail{} // it may have read, or count as written, what the index lacks
	}
	return err
}

// write stores a tree of the bundle as it was in some state.
func (tl *tail) write(t *transaction, bundle bundleID, tree packedTree, read bundleState) {
	now := t.stateOf(bundle)
	if now.records == 0 || now.indexed > read.records || !tl.canGoOn(now) {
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

func (p progress) hasPending() bool {
	for _, agent := range p {
		if len(agent.pending) > 0 {
			return true
		}
	}
	return false
}

// isMisplaced reports that a turn has proved to run elsewhere than its final calls say.
func (p progress) isMisplaced(tree *agenttree.Tree) bool {
	for _, session := range tree.Sessions {
		for agent := range session.Agents() {
			written := p[agent.ID]
			if written != nil && written.final > 0 && written.locator(session, agent)(written.lastTurn) != written.lastPlace {
				return true
			}
		}
	}
	return false
}

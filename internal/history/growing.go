package history

import (
	"context"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

const (
	// longBundle is the number of records from which a bundle is no longer built anew at each change.
	longBundle = 2000
	// chunkTime is what a full chunk counts for on a builder's clock, so that calls become final while a past is read.
	chunkTime = 5 * time.Second
)

// growingReader keeps the tree of a long bundle, and reads only the chunks that are new.
// It relies on the rule that under one bundle ID, records are only ever added.
type growingReader struct {
	*bundleReader
	// readChunks has the IDs of the chunks that the builder has had, in ascending order.
	readChunks []chunkID
	// updated is when the reader last returned a tree, or else when it was made.
	updated time.Time
	start   startMode
}

// startMode is how a new growingReader reads the bundle's past.
type startMode int

const (
	// gradually makes calls final while it reads, which keeps memory low. It fails if a record in the past came late.
	gradually startMode = iota
	// allAtOnce makes nothing final before it has every record, as a whole build does. It cannot fail.
	allAtOnce
)

// readFromStart returns the first tree of a new reader. It tries the way that takes less memory first.
func readFromStart(read func(startMode) *agenttree.Tree) *agenttree.Tree {
	tree := read(gradually)
	if tree != nil {
		return tree
	}
	return read(allAtOnce)
}

func newGrowingReader(bundle bundleID, evidence []string, now time.Time, start startMode) (*growingReader, error) {
	reader, err := newBundleReader(bundle, evidence)
	return &growingReader{bundleReader: reader, updated: now, start: start}, err
}

// readNew returns the tree as it is now, or nil if a new record changes what was final. Only a new reader can then go on.
// A chunk that was merged from older ones repeats some records, which does no harm.
func (r *growingReader) readNew(ctx context.Context, t *transaction, now time.Time, prices price.Table) *agenttree.Tree {
	chunks := t.chunksOf(r.bundle)
	newChunks := slices.DeleteFunc(slices.Clone(chunks), r.hasRead)
	readsAllAtOnce := len(r.readChunks) == 0 && r.start == allAtOnce
	mustStartAgain := func() bool { return r.builder.Outdated() && !readsAllAtOnce }

	// Transcripts come first, so that no call becomes final before they can stand in for what telemetry lacks.
	r.readTranscripts(t, newChunks)
	for i, chunk := range t.withTelemetry(newChunks) {
		isRunning := t.ok(ctx.Err())
		if isRunning && i > 0 && !readsAllAtOnce {
			r.builder.Advance(chunkTime, prices)
		}
		r.readTelemetry(t, chunk)
		if mustStartAgain() {
			return nil
		}
	}
	tree := r.tree(t, func() *agenttree.Tree { return r.builder.Update(now.Sub(r.updated), prices) })
	if mustStartAgain() {
		return nil
	}
	r.readChunks = chunks
	r.updated = now
	return tree
}

func (r *growingReader) hasRead(chunk chunkID) bool {
	_, found := slices.BinarySearch(r.readChunks, chunk)
	return found
}

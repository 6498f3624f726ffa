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
type growingReader struct {
	*bundleReader
	// read has the IDs of the chunks that the builder has had, in order.
	read    []chunkID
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

// readAnew returns the first tree of a new reader. It tries the way that takes less memory first.
func readAnew(read func(startMode) *agenttree.Tree) *agenttree.Tree {
	if tree := read(gradually); tree != nil {
		return tree
	}
	return read(allAtOnce)
}

func newGrowingReader(bundle bundleID, evidence []string, now time.Time, start startMode) (*growingReader, error) {
	reader, err := newBundleReader(bundle, evidence)
	return &growingReader{bundleReader: reader, updated: now, start: start}, err
}

// readOn returns the tree as it is now, or nil if a new record changes what was final. Only a new reader can then go on.
// A chunk that was packed anew repeats some records, which does no harm.
func (r *growingReader) readOn(ctx context.Context, t *transaction, now time.Time, prices price.Table) *agenttree.Tree {
	chunks := t.chunksOf(r.bundle)
	fresh := slices.DeleteFunc(slices.Clone(chunks), func(chunk chunkID) bool {
		_, found := slices.BinarySearch(r.read, chunk)
		return found
	})
	hasWholePast := len(r.read) == 0 && r.start == allAtOnce
	// Nothing is folded before the transcripts can stand in for what telemetry lacks.
	r.readTranscripts(t, fresh)
	for i, chunk := range t.withTelemetry(fresh) {
		if t.ok(ctx.Err()) && i > 0 && !hasWholePast {
			r.builder.Advance(chunkTime, prices)
		}
		r.readTelemetry(t, chunk)
		if r.builder.Outdated() && !hasWholePast {
			return nil
		}
	}
	tree := r.tree(t, func() *agenttree.Tree { return r.builder.Update(now.Sub(r.updated), prices) })
	if r.builder.Outdated() && !hasWholePast {
		return nil
	}
	r.read = chunks
	r.updated = now
	return tree
}

// withTelemetry returns those of the chunks that have any logs or spans.
func (t *transaction) withTelemetry(chunks []chunkID) []chunkID {
	empty := len(batch{}.pack().logs)
	return column[chunkID](t, `
		SELECT id FROM chunk WHERE id IN (SELECT value FROM json_each(?)) AND max(length(logs), length(spans)) > ? ORDER BY id`,
		list(chunks), empty)
}

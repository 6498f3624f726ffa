package spawnlinkprocessor

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

const seeds = 60

// forest is two random sessions whose children are each proven in one random way.
type forest struct {
	random   *rand.Rand
	children map[string]codextest.Child
	records  []codextest.Record
}

func forEachForest(t *testing.T, test func(*testing.T, *forest)) {
	t.Helper()
	kinds := slices.Sorted(maps.Keys(codextest.Proofs))
	for seed := range uint64(seeds) {
		f := &forest{random: rand.New(rand.NewPCG(seed, 3)), children: map[string]codextest.Child{}}
		for _, root := range []string{"x", "y"} {
			f.records = append(f.records, codextest.Root(root))
			for _, child := range codextest.RandomTree(f.random, root, 1+f.random.IntN(12)) {
				f.children[child.ID] = child
				f.records = append(f.records, codextest.Proofs[kinds[f.random.IntN(len(kinds))]](root, child)...)
			}
		}
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, f) })
	}
}

// run sends the records in a random order and in random batches, and requires
// that each is exported once and that no edge is wrong. It counts the records of
// children that were exported with less than their whole lineage.
func (f *forest) run(t *testing.T) (incomplete int) {
	t.Helper()
	for i := range f.records {
		f.records[i] = f.records[i].With("serial", strconv.Itoa(i))
	}
	f.random.Shuffle(len(f.records), func(i, j int) { f.records[i], f.records[j] = f.records[j], f.records[i] })
	r := start(t)
	for batch := range slices.Chunk(f.records, 1+f.random.IntN(9)) {
		r.send(batch...)
	}
	require.NoError(t, r.stop())

	serials := map[string]bool{}
	for _, o := range r.out() {
		require.False(t, serials[o.Get("serial")], "a record was exported twice")
		serials[o.Get("serial")] = true
		if made := o.Get(stamp.KeyChild); made != "" {
			require.Equal(t, f.children[made].Parent, o.Get(stamp.KeyAgent))
			if o.Span != nil {
				require.Equal(t, codextest.SpanID(f.children[made].SpawnSpan()), o.Span.SpanID())
			}
		}
		child, got := f.children[o.Get(stamp.KeyAgent)], edgeOf(o)
		require.Contains(t, []string{"", child.Parent}, got.parent)
		require.Contains(t, []string{"", child.Call}, got.call)
		require.Contains(t, []string{"", strconv.Itoa(child.Depth)}, got.depth)
		if (child.ID != "" && got != spawned(child.Parent, child.Call, strconv.Itoa(child.Depth))) || o.Get(stamp.KeyStatus) == "unlinked" {
			incomplete++
		}
	}
	require.Len(t, serials, len(f.records))
	return incomplete
}

func TestAnyOrderBatchingOrDuplicationGivesTheSameTree(t *testing.T) {
	forEachForest(t, func(t *testing.T, f *forest) {
		for range f.random.IntN(len(f.records)) {
			f.records = append(f.records, f.records[f.random.IntN(len(f.records))])
		}
		require.Zero(t, f.run(t))
	})
}

func TestDroppingRecordsNeverMakesAWrongEdge(t *testing.T) {
	incomplete := 0
	forEachForest(t, func(t *testing.T, f *forest) {
		f.records = slices.DeleteFunc(f.records, func(codextest.Record) bool { return f.random.IntN(4) == 0 })
		incomplete += f.run(t)
	})
	require.Positive(t, incomplete, "dropping must remove some edges")
}

func TestScramblingEveryTimestampChangesNothing(t *testing.T) {
	forEachForest(t, func(t *testing.T, f *forest) {
		for i := range f.records {
			f.records[i].Start, f.records[i].End = pcommon.Timestamp(f.random.Uint64()), pcommon.Timestamp(f.random.Uint64())
		}
		require.Zero(t, f.run(t))
	})
}

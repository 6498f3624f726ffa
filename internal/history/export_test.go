package history

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// StoredText returns all that a history has of transcripts, unpacked, and its index's words.
func StoredText(tb testing.TB, s *Store) string {
	tb.Helper()
	var texts []string
	require.NoError(tb, s.query(tb.Context(), func(t *transaction) {
		texts = column[string](t, `SELECT cursor FROM transcript WHERE cursor NOTNULL UNION ALL SELECT names || ids FROM words UNION ALL SELECT project FROM place`)
		for _, chunk := range column[chunkID](t, `SELECT id FROM chunk`) {
			texts = append(texts, string(t.readChunk(chunk, chunkTranscripts).transcripts))
		}
	}))
	return strings.Join(texts, "\n")
}

// IndexAround indexes a history, with something else done between reading its records and writing their trees.
func IndexAround(tb testing.TB, s *Store, meanwhile func()) {
	tb.Helper()
	require.NoError(tb, s.use(tb.Context(), func(d *database) error {
		var bundles []bundleID
		require.NoError(tb, d.catchUp(tb.Context()))
		require.NoError(tb, d.write(tb.Context(), func(t *transaction) {
			bundles = column[bundleID](t, `UPDATE bundle SET indexed = 0 RETURNING id`)
		}))
		trees, err := d.buildTrees(tb.Context(), bundles)
		require.NoError(tb, err)
		require.NotEmpty(tb, trees)
		meanwhile()
		return d.index(tb.Context(), trees)
	}))
}

// MarkLost notes that records of an agent are gone.
func MarkLost(tb testing.TB, s *Store, agent string) {
	tb.Helper()
	require.NoError(tb, s.write(tb.Context(), func(t *transaction) { t.markLost([]key{idKey(agent)}) }))
}

// SetRoom changes how many bytes may wait for the disk.
func (r *Recorder) SetRoom(room int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.room = room
}

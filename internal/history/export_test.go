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
		texts = column[string](t, `SELECT cursor FROM transcript WHERE cursor NOTNULL UNION ALL SELECT names || ids FROM session_words UNION ALL SELECT project FROM place`)
		for _, chunk := range column[chunkID](t, `SELECT id FROM chunk`) {
			texts = append(texts, string(t.readChunk(chunk, chunkTranscripts).transcripts))
		}
	}))
	return strings.Join(texts, "\n")
}

// SetRoom changes how many bytes may wait for the disk.
func (r *Recorder) SetRoom(room int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.room = room
}

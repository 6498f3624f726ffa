package history

import (
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// This file stores a bundle's records as rows of the table `chunk`.

const (
	// chunkSize is how many bytes of records are filed, or compressed, at a time.
	chunkSize = 1 << 20
	// smallChunk is the size below which a chunk is merged with however little comes after it.
	smallChunk = 32 << 10
)

// chunkID only grows. A chunk that is merged from others gets a higher ID than any before.
type chunkID int64

// addChunk merges the batch with the bundle's latest small chunks, since a few records alone hardly compress.
// It takes each chunk that is less than twice what it has so far, so a record is compressed a logarithmic number of times.
func (t *transaction) addChunk(bundle bundleID, all batch) {
	var merged []chunkID
	for scan := range t.rows(`SELECT id, size, logs, spans, transcripts FROM chunk WHERE bundle = ? ORDER BY id DESC`, bundle) {
		var id chunkID
		var size int
		var chunk compressedBatch
		if !scan(&id, &size, &chunk.logs, &chunk.spans, &chunk.transcripts) {
			break
		}
		isSmall := size < max(2*all.size(), smallChunk)
		fits := size+all.size() <= chunkSize
		if !isSmall || !fits {
			break
		}
		older, err := chunk.decompress()
		t.ok(err)
		older.add(all)
		all = older
		merged = append(merged, id)
	}
	for _, id := range merged {
		t.exec(`DELETE FROM chunk WHERE id = ?`, id)
	}
	chunk := all.compress()
	t.exec(`INSERT INTO chunk (bundle, size, logs, spans, transcripts) VALUES (?, ?, ?, ?, ?)`,
		bundle, all.size(), chunk.logs, chunk.spans, chunk.transcripts)
}

func (t *transaction) chunksOf(bundle bundleID) []chunkID {
	return column[chunkID](t, `SELECT id FROM chunk WHERE bundle = ? ORDER BY id`, bundle)
}

// The columns of a chunk, in the order of a batch's fields.
const (
	wholeChunk       = `logs, spans, transcripts`
	chunkTelemetry   = `logs, spans, NULL`
	chunkTranscripts = `NULL, NULL, transcripts`
)

// readChunk takes one of the lists of columns above.
func (t *transaction) readChunk(id chunkID, columns string) (stored batch) {
	for scan := range t.rows(`SELECT `+columns+` FROM chunk WHERE id = ?`, id) {
		var chunk compressedBatch
		var err error
		scan(&chunk.logs, &chunk.spans, &chunk.transcripts)
		stored, err = chunk.decompress()
		t.ok(err)
	}
	return stored
}

func (t *transaction) readParts(id chunkID) []rollout.Part {
	parts, err := decodeParts(t.readChunk(id, chunkTranscripts).transcripts)
	t.ok(err)
	return parts
}

// withTelemetry returns those of the chunks that have any logs or spans.
func (t *transaction) withTelemetry(chunks []chunkID) []chunkID {
	emptyLength := len(batch{}.compress().logs)
	return column[chunkID](t, `
		SELECT id FROM chunk WHERE id IN (SELECT value FROM json_each(?)) AND max(length(logs), length(spans)) > ? ORDER BY id`,
		list(chunks), emptyLength)
}

package history

import (
	"bytes"
	"context"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// chunkSize is how much protobuf is filed, or compressed, at a time.
const chunkSize = 1 << 20

type (
	bundleID int64
	// A chunk that is packed anew gets a higher ID than any before.
	chunkID int64
)

func (t *transaction) addToInbox(export batch, received time.Time) {
	t.exec(`INSERT INTO inbox VALUES (NULL, ?, ?, ?)`, toMicros(received), export.logs, export.spans)
}

// fileInbox files what is in the inbox now, and not what writers add meanwhile.
func (d *database) fileInbox(ctx context.Context) error {
	var waiting int64
	err := d.read(ctx, func(t *transaction) { waiting = t.number(`SELECT count(*) FROM inbox`) })
	for err == nil && waiting > 0 {
		err = d.write(ctx, func(t *transaction) {
			if taken := t.fileOldest(); taken > 0 {
				waiting -= taken
			} else {
				waiting = 0
			}
		})
	}
	return err
}

// fileOldest returns how many exports it took from the inbox.
func (t *transaction) fileOldest() (taken int64) {
	var all batch
	var last int64
	var received micros
	for scan := range t.rows(`SELECT id, received, logs, spans FROM inbox ORDER BY id`) {
		var export batch
		scan(&last, &received, &export.logs, &export.spans)
		all.add(export)
		if taken++; all.size() >= chunkSize {
			break
		}
	}
	t.fileTelemetry(all)
	t.exec(`DELETE FROM inbox WHERE id <= ?`, last)
	t.exec(`UPDATE state SET heard = max(heard, ?), revision = revision + 1`, received)
	return taken
}

// file adds records to the bundles that have their keys.
func (t *transaction) file(all batch) {
	parts, err := decodeParts(all.transcripts)
	t.ok(err)
	t.fileTelemetry(all)
	t.fileTranscripts(parts)
}

func (t *transaction) fileTelemetry(all batch) {
	decoded, err := all.decode()
	if !t.ok(err) {
		return
	}
	for _, p := range split(decoded) {
		bundle := t.addToBundle(p.keys, p.encode(), p.count(), event.Time(p.ended))
		t.coverResults(bundle, micros(p.results.Start/1000), micros(p.results.End/1000))
	}
}

func (t *transaction) fileTranscripts(parts []rollout.Part) {
	for _, group := range groupParts(parts) {
		var sequence bytes.Buffer
		var records int
		var ended event.Time
		for _, part := range group.parts {
			t.ok(cbor.MarshalToBuffer(part, &sequence))
			records, ended = records+part.Records(), max(ended, part.End())
		}
		t.addToBundle(group.keys, batch{transcripts: sequence.Bytes()}, records, ended)
	}
	t.noteHomes(parts)
	if len(parts) > 0 {
		t.nextRevision()
	}
}

func (t *transaction) addToBundle(keys []key, added batch, records int, last event.Time) bundleID {
	// A record with no time, or from a wrong clock, must not keep its bundle forever.
	ended := toMicros(time.Now())
	if last != 0 {
		ended = min(ended, micros(last/1000))
	}
	bundle := t.bundleOf(keys)
	t.addChunk(bundle, added)
	t.exec(`UPDATE bundle SET records = records + ?, ended = max(ended, ?) WHERE id = ?`, records, ended, bundle)
	return bundle
}

func (t *transaction) coverResults(bundle bundleID, first, last micros) {
	if first != 0 {
		t.exec(`UPDATE bundle SET first_result = iif(first_result = 0, ?1, min(first_result, ?1)), last_result = max(last_result, ?2) WHERE id = ?3`, first, last, bundle)
	}
}

func (t *transaction) bundlesWith(keys []key) []bundleID {
	return column[bundleID](t, `SELECT DISTINCT bundle FROM bundle_key WHERE key IN (SELECT value FROM json_each(?))`, list(keys))
}

// bundleOf returns the one bundle that has the keys, which it makes or merges as needed.
func (t *transaction) bundleOf(keys []key) bundleID {
	keyList := list(keys)
	found := column[bundleID](t, `
		SELECT id FROM bundle WHERE id IN (SELECT bundle FROM bundle_key WHERE key IN (SELECT value FROM json_each(?)))
		ORDER BY records DESC`, keyList)
	if len(found) == 0 {
		found = append(found, bundleID(t.exec(`INSERT INTO bundle DEFAULT VALUES`)))
	}
	largest := found[0]
	for _, other := range found[1:] {
		t.exec(`UPDATE bundle_key SET bundle = ? WHERE bundle = ?`, largest, other)
		t.exec(`UPDATE chunk SET bundle = ? WHERE bundle = ?`, largest, other)
		t.exec(`UPDATE session SET bundle = ? WHERE bundle = ?`, largest, other)
		t.exec(`
			UPDATE bundle SET records = bundle.records + other.records, ended = max(bundle.ended, other.ended)
			FROM bundle AS other WHERE bundle.id = ? AND other.id = ?`, largest, other)
		var first, last micros
		for scan := range t.rows(`DELETE FROM bundle WHERE id = ? RETURNING first_result, last_result`, other) {
			scan(&first, &last)
		}
		t.coverResults(largest, first, last)
	}
	t.exec(`INSERT OR IGNORE INTO bundle_key SELECT value, ? FROM json_each(?)`, largest, keyList)
	return largest
}

// addChunk packs the bundle's small chunks anew with the batch, since a few
// records alone hardly compress. It takes those that are less than twice what
// it has so far, so a record is packed a logarithmic number of times.
func (t *transaction) addChunk(bundle bundleID, all batch) {
	const alwaysBelow = 32 << 10
	var taken []int64
	for scan := range t.rows(`SELECT id, size, logs, spans, transcripts FROM chunk WHERE bundle = ? ORDER BY id DESC`, bundle) {
		var id int64
		var size int
		var chunk compressedBatch
		if !scan(&id, &size, &chunk.logs, &chunk.spans, &chunk.transcripts) || size >= max(2*all.size(), alwaysBelow) || size+all.size() > chunkSize {
			break
		}
		older, err := chunk.decompress()
		t.ok(err)
		older.add(all)
		all, taken = older, append(taken, id)
	}
	for _, id := range taken {
		t.exec(`DELETE FROM chunk WHERE id = ?`, id)
	}
	chunk := all.compress()
	t.exec(`INSERT INTO chunk (bundle, size, logs, spans, transcripts) VALUES (?, ?, ?, ?, ?)`, bundle, all.size(), chunk.logs, chunk.spans, chunk.transcripts)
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

func (t *transaction) readChunk(id chunkID, columns string) (unpacked batch) {
	for scan := range t.rows(`SELECT `+columns+` FROM chunk WHERE id = ?`, id) {
		var chunk compressedBatch
		var err error
		scan(&chunk.logs, &chunk.spans, &chunk.transcripts)
		unpacked, err = chunk.decompress()
		t.ok(err)
	}
	return unpacked
}

// markLost notes that records with these keys are gone.
func (t *transaction) markLost(keys []key) {
	if len(keys) == 0 {
		return
	}
	t.exec(`INSERT OR IGNORE INTO lost SELECT value FROM json_each(?)`, list(keys))
	t.markStale(t.bundlesWith(keys))
}

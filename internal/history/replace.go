package history

import (
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// replaceEarlierReadings lets the readings that end with these pieces take the place of what was stored from their files before.
func (t *transaction) replaceEarlierReadings(pieces []piece) {
	finished := map[rollout.Reading]bool{}
	var threads []key
	for _, p := range pieces {
		if p.replaces {
			finished[p.reading] = true
			threads = append(threads, idKey(string(p.thread)))
		}
	}
	if len(threads) == 0 {
		return
	}
	for _, bundle := range t.bundlesWith(threads) {
		t.rewriteParts(bundle, func(parts []rollout.Part) ([]rollout.Part, bool) { return rollout.Replace(parts, finished) })
	}
}

// rewriteParts gives a bundle a new ID if it changes it. So under one ID records are
// only ever added, and whatever was worked out from the old ones goes with the old ID.
func (t *transaction) rewriteParts(bundle bundleID, rewrite func([]rollout.Part) (kept []rollout.Part, changed bool)) {
	chunks := t.chunksOf(bundle)
	var stored []rollout.Part
	var withParts []chunkID
	for _, chunk := range chunks {
		parts, err := decodeParts(t.readChunk(chunk, chunkTranscripts).transcripts)
		t.ok(err)
		if len(parts) > 0 {
			stored = append(stored, parts...)
			withParts = append(withParts, chunk)
		}
	}
	kept, changed := rewrite(stored)
	if !changed {
		return
	}

	renewed := t.exec(`
		INSERT INTO bundle (ended, records, first_result, last_result)
		SELECT ended, max(0, records - ?), first_result, last_result FROM bundle WHERE id = ?`, countRecords(stored), bundle)
	t.exec(`UPDATE bundle_key SET bundle = ? WHERE bundle = ?`, renewed, bundle)
	t.exec(`UPDATE chunk SET bundle = ? WHERE bundle = ?`, renewed, bundle)
	t.exec(`DELETE FROM bundle WHERE id = ?`, bundle)
	for _, chunk := range withParts {
		t.keepOnlyTelemetry(chunk)
	}
	for some := range slices.Chunk(kept, partsAtOnce) {
		t.fileTranscripts(some)
	}
	t.exec(`DELETE FROM bundle WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM chunk WHERE bundle = ?1)`, renewed)
	t.nextRevision()
}

// partsAtOnce keeps the chunks of a session with many agents to a modest size.
const partsAtOnce = 64

func (t *transaction) keepOnlyTelemetry(chunk chunkID) {
	size := t.readChunk(chunk, chunkTelemetry).size()
	if size == 0 {
		t.exec(`DELETE FROM chunk WHERE id = ?`, chunk)
		return
	}
	t.exec(`UPDATE chunk SET transcripts = NULL, size = ? WHERE id = ?`, size, chunk)
}

func countRecords(parts []rollout.Part) (records int) {
	for i := range parts {
		records += parts[i].Records()
	}
	return records
}

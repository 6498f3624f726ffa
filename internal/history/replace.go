package history

import (
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// replaceEarlierReadings lets the readings that end with these increments take the place of what was stored from their files before.
func (t *transaction) replaceEarlierReadings(increments []increment) {
	finished := map[rollout.Reading]bool{}
	var threads []key
	for _, inc := range increments {
		if inc.replaces {
			finished[inc.reading] = true
			threads = append(threads, idKey(string(inc.thread)))
		}
	}
	if len(threads) == 0 {
		return
	}
	for _, bundle := range t.bundlesWith(threads) {
		t.rewriteParts(bundle, func(parts []rollout.Part) ([]rollout.Part, bool) { return rollout.Replace(parts, finished) })
	}
}

// rewriteParts replaces a bundle's parts of transcripts, if rewrite changes them. The bundle then gets a new ID.
// So under one ID records are only ever added, and whatever was worked out from the old records goes with the old ID.
func (t *transaction) rewriteParts(bundle bundleID, rewrite func([]rollout.Part) (kept []rollout.Part, changed bool)) {
	stored, chunks := t.partsOf(bundle)
	kept, changed := rewrite(stored)
	if !changed {
		return
	}
	renewed := t.renewBundle(bundle, countRecords(stored))
	for _, chunk := range chunks {
		t.keepOnlyTelemetry(chunk)
	}
	for some := range slices.Chunk(kept, partsAtOnce) {
		t.fileTranscripts(some)
	}
	t.exec(`DELETE FROM bundle WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM chunk WHERE bundle = ?1)`, renewed)
	t.nextRevision()
}

// partsOf returns all of a bundle's parts of transcripts, and the chunks that have them.
func (t *transaction) partsOf(bundle bundleID) (all []rollout.Part, chunks []chunkID) {
	for _, chunk := range t.chunksOf(bundle) {
		parts := t.readParts(chunk)
		if len(parts) > 0 {
			all = append(all, parts...)
			chunks = append(chunks, chunk)
		}
	}
	return all, chunks
}

// renewBundle moves a bundle's keys and chunks to a new ID, which counts so many records fewer. Its rows in the index are deleted.
func (t *transaction) renewBundle(bundle bundleID, removedRecords int) bundleID {
	renewed := t.exec(`
		INSERT INTO bundle (ended, records, first_result, last_result)
		SELECT ended, max(0, records - ?), first_result, last_result FROM bundle WHERE id = ?`, removedRecords, bundle)
	t.exec(`UPDATE bundle_key SET bundle = ? WHERE bundle = ?`, renewed, bundle)
	t.exec(`UPDATE chunk SET bundle = ? WHERE bundle = ?`, renewed, bundle)
	t.exec(`DELETE FROM bundle WHERE id = ?`, bundle)
	return bundleID(renewed)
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

package history

import (
	"bytes"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// This file puts records into bundles.

// bundleID names a bundle: all the records that are connected by shared keys.
//
// Invariants: each key is in exactly one bundle. Under one ID records are only ever added, and an ID is never used again.
type bundleID int64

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
	for _, group := range groupTelemetry(decoded) {
		bundle := t.addToBundle(group.keys, group.encode(), group.count(), event.Time(group.ended))
		t.coverResults(bundle, eventMicros(group.results.Start), eventMicros(group.results.End))
	}
}

func (t *transaction) fileTranscripts(parts []rollout.Part) {
	for _, group := range groupTranscripts(parts) {
		var sequence bytes.Buffer
		var records int
		var ended event.Time
		for _, part := range group.parts {
			t.ok(cbor.MarshalToBuffer(part, &sequence))
			records += part.Records()
			ended = max(ended, part.End())
		}
		t.addToBundle(group.keys, batch{transcripts: sequence.Bytes()}, records, ended)
	}
	t.noteHomes(parts)
	if len(parts) > 0 {
		t.nextRevision()
	}
}

// addToBundle stores some records that belong together. last is the time of the latest, or 0.
func (t *transaction) addToBundle(keys []key, added batch, records int, last event.Time) bundleID {
	// A record with no time, or from a wrong clock, must not keep its bundle forever.
	ended := toMicros(time.Now())
	if last != 0 {
		ended = min(ended, eventMicros(last))
	}
	bundle := t.bundleOf(keys)
	t.addChunk(bundle, added)
	t.exec(`UPDATE bundle SET records = records + ?, ended = max(ended, ?) WHERE id = ?`, records, ended, bundle)
	return bundle
}

// coverResults widens the time in which a bundle has logs of tools' results. A first time of 0 means that there are none.
func (t *transaction) coverResults(bundle bundleID, first, last micros) {
	if first == 0 {
		return
	}
	t.exec(`
		UPDATE bundle SET first_result = iif(first_result = 0, ?1, min(first_result, ?1)), last_result = max(last_result, ?2)
		WHERE id = ?3`, first, last, bundle)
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
		t.mergeBundle(largest, other)
	}
	t.exec(`INSERT OR IGNORE INTO bundle_key SELECT value, ? FROM json_each(?)`, largest, keyList)
	return largest
}

// mergeBundle moves all that the other bundle has, and deletes it.
func (t *transaction) mergeBundle(into, other bundleID) {
	t.exec(`UPDATE bundle_key SET bundle = ? WHERE bundle = ?`, into, other)
	t.exec(`UPDATE chunk SET bundle = ? WHERE bundle = ?`, into, other)
	t.exec(`UPDATE session SET bundle = ? WHERE bundle = ?`, into, other)
	t.exec(`
		UPDATE bundle SET records = bundle.records + other.records, ended = max(bundle.ended, other.ended)
		FROM bundle AS other WHERE bundle.id = ? AND other.id = ?`, into, other)
	var first, last micros
	for scan := range t.rows(`DELETE FROM bundle WHERE id = ? RETURNING first_result, last_result`, other) {
		scan(&first, &last)
	}
	t.coverResults(into, first, last)
}

// markLost notes that records with these keys are gone.
func (t *transaction) markLost(keys []key) {
	if len(keys) == 0 {
		return
	}
	t.exec(`INSERT OR IGNORE INTO lost SELECT value FROM json_each(?)`, list(keys))
	t.markStale(t.bundlesWith(keys))
}

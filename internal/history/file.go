package history

import (
	"context"
	"time"
)

// chunkSize is how much protobuf is filed, or compressed, at a time.
const chunkSize = 1 << 20

type (
	bundleID int64
	// A chunk that is packed anew gets a higher ID than any before.
	chunkID int64
)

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
	t.file(all)
	t.exec(`DELETE FROM inbox WHERE id <= ?`, last)
	t.exec(`UPDATE state SET heard = max(heard, ?), revision = revision + 1`, received)
	return taken
}

// file adds records to the bundles that have their keys.
func (t *transaction) file(all batch) {
	decoded, err := all.decode()
	if !t.ok(err) {
		return
	}
	now := time.Now()
	for _, p := range split(decoded) {
		// A record with no time, or from a wrong clock, must not keep its bundle forever.
		ended := p.ended.AsTime()
		if p.ended == 0 || ended.After(now) {
			ended = now
		}
		bundle := t.bundleOf(p.keys)
		t.addChunk(bundle, p.encode())
		t.exec(`UPDATE bundle SET records = records + ?, ended = max(ended, ?) WHERE id = ?`, p.count(), toMicros(ended), bundle)
		t.coverResults(bundle, micros(p.results.Start/1000), micros(p.results.End/1000))
	}
}

func (t *transaction) coverResults(bundle bundleID, first, last micros) {
	if first != 0 {
		t.exec(`UPDATE bundle SET first_result = iif(first_result = 0, ?1, min(first_result, ?1)), last_result = max(last_result, ?2) WHERE id = ?3`, first, last, bundle)
	}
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
	for scan := range t.rows(`SELECT id, size, logs, spans FROM chunk WHERE bundle = ? ORDER BY id DESC`, bundle) {
		var id int64
		var size int
		var chunk packed
		if !scan(&id, &size, &chunk.logs, &chunk.spans) || size >= max(2*all.size(), alwaysBelow) || size+all.size() > chunkSize {
			break
		}
		older, err := chunk.unpack()
		t.ok(err)
		older.add(all)
		all, taken = older, append(taken, id)
	}
	for _, id := range taken {
		t.exec(`DELETE FROM chunk WHERE id = ?`, id)
	}
	chunk := all.pack()
	t.exec(`INSERT INTO chunk (bundle, size, logs, spans) VALUES (?, ?, ?, ?)`, bundle, all.size(), chunk.logs, chunk.spans)
}

func (t *transaction) chunksOf(bundle bundleID) []chunkID {
	return column[chunkID](t, `SELECT id FROM chunk WHERE bundle = ? ORDER BY id`, bundle)
}

func (t *transaction) readChunk(id chunkID) (unpacked batch) {
	for scan := range t.rows(`SELECT logs, spans FROM chunk WHERE id = ?`, id) {
		var chunk packed
		var err error
		scan(&chunk.logs, &chunk.spans)
		unpacked, err = chunk.unpack()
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
	t.exec(`UPDATE bundle SET indexed = 0 WHERE id IN (SELECT bundle FROM bundle_key WHERE key IN (SELECT value FROM json_each(?)))`, list(keys))
}

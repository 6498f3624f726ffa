package history

import (
	"os"

	"github.com/fxamacker/cbor/v2"

	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// This file decides which transcripts are to be read, and from where.

// knownFile is a row of the table of transcripts, without its cursor.
type knownFile struct {
	version fileVersion
	home    rollout.HomeID
	// isOutdated means that another version of the reader has read it.
	isOutdated, isDamaged bool
	// isPruned means that its session was deleted for room, and hasRoomAgain that the limit has been raised since.
	isPruned, hasRoomAgain bool
}

// knownFiles returns the rows of some files, or with nil of all.
func (t *transaction) knownFiles(some []*changedFile) map[key]knownFile {
	query := `SELECT key, size, modified, reader, damaged, pruned, home FROM transcript`
	var keys []key
	for _, file := range some {
		keys = append(keys, file.key())
	}
	if some != nil {
		query += ` WHERE key IN (SELECT value FROM json_each(?))`
	}
	known := map[key]knownFile{}
	limit := t.number(`SELECT max_size FROM state`)
	for scan := range t.rows(query, list(keys)) {
		var k key
		var file knownFile
		var reader, damaged, prunedAt int64
		scan(&k, &file.version.size, &file.version.modified, &reader, &damaged, &prunedAt, &file.home)
		file.isOutdated = reader != rollout.Version
		file.isDamaged = damaged != 0
		file.isPruned = prunedAt != 0
		file.hasRoomAgain = file.isPruned && prunedAt < limit
		known[k] = file
	}
	return known
}

// examine reports whether a file is to be read, and sets from where.
func (t *transaction) examine(file *changedFile, known knownFile) bool {
	info, err := os.Stat(string(file.path))
	switch {
	case err != nil:
		file.now = fileVersion{size: 1} // Reading it says why.
	case info.Mode().IsRegular() || info.IsDir():
		file.now = fileVersion{info.Size(), info.ModTime().UnixNano()}
	default:
		return false // A pipe would never end.
	}
	file.was = known.version
	isUnchanged := file.was == file.now
	switch {
	case file.was == fileVersion{}, known.hasRoomAgain:
		return true
	case isUnchanged && known.isPruned:
		return false
	case known.isOutdated, known.home != file.home:
		return true
	case isUnchanged && !known.isDamaged:
		return false
	}
	for _, stored := range column[[]byte](t, `SELECT cursor FROM transcript WHERE key = ?`, file.key()) {
		if cbor.Unmarshal(stored, &file.from) != nil {
			file.from = cursor{}
		}
	}
	return !isUnchanged || file.isMended()
}

// findKnownThreads spares a first read the search for earlier readings, of which it has none.
func (t *transaction) findKnownThreads(files []*changedFile) {
	threads := make([]key, len(files))
	mentions := map[key]int{}
	for i, file := range files {
		threads[i] = idKey(string(file.path.Thread()))
		mentions[threads[i]]++
	}
	for _, thread := range column[key](t, `SELECT key FROM bundle_key WHERE key IN (SELECT value FROM json_each(?))`, list(threads)) {
		mentions[thread]++
	}
	for i, file := range files {
		file.threadIsKnown = mentions[threads[i]] > 1 || file.was != fileVersion{}
	}
}

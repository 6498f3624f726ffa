package history

import (
	"context"
	"os"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// This file decides which transcripts are to be read, and from where.

// findChanges returns the files that are to be read. It looks only at some files, or at all files if some is nil.
func (r *TranscriptReader) findChanges(
	ctx context.Context, d *database, some []*transcriptFile, unrecorded unrecordedRuns,
) (changed []*transcriptFile, err error) {
	began := time.Now()
	files := some
	if some == nil {
		files, err = r.listFiles(ctx, d)
		if err != nil {
			return nil, err
		}
	}
	err = d.read(ctx, func(t *transaction) {
		known := t.knownFiles(some)
		for _, file := range files {
			if unrecorded.mayClaim(file.path) {
				continue
			}
			if t.needsReading(file, known[file.key()]) {
				changed = append(changed, file)
			}
			r.watch.note(file, began)
		}
		t.findKnownThreads(changed)
	})
	if some == nil {
		r.watch.scheduleRead(began)
		r.watch.scheduleSweep(began)
	}
	return changed, err
}

// listFiles returns the chosen files of all homes, and starts a new watch.
func (r *TranscriptReader) listFiles(ctx context.Context, d *database) (files []*transcriptFile, err error) {
	r.watch = newFileWatch(d)
	for _, dir := range r.options.Homes {
		paths, isComplete, err := r.listHome(ctx, d, dir)
		if err != nil {
			return nil, err
		}
		if len(paths) == 0 {
			continue
		}
		home, err := d.registerHome(ctx, newListing(dir, paths))
		if err != nil {
			return nil, err
		}
		r.watch.homes[dir] = home
		if isComplete {
			d.forgetMissingFiles(ctx, home, paths)
		}
		for _, path := range paths {
			if r.isChosen(path) {
				files = append(files, &transcriptFile{path: path, home: home})
			}
		}
	}
	return files, nil
}

// listHome warns of folders that cannot be listed, and notes the threads that may be in them. Its error is the history's.
func (r *TranscriptReader) listHome(
	ctx context.Context, d *database, dir string,
) (paths []codexhome.Transcript, isComplete bool, err error) {
	paths, faults := codexhome.Transcripts(dir)
	if len(faults) == 0 {
		return paths, true, nil
	}
	for _, fault := range faults {
		r.warn(dir, fault)
	}
	err = d.read(ctx, func(t *transaction) { r.unread.note(t.unlistedThreads(dir, paths)) })
	return paths, false, err
}

func (r *TranscriptReader) isChosen(path codexhome.Transcript) bool {
	return r.options.Threads == nil || r.options.Threads(path.Thread())
}

// knownFile is a row of the table `transcript`, without its cursor. It is zero for a file that has never been read.
type knownFile struct {
	version fileVersion
	home    rollout.HomeID
	// isOutdated means that another version of the reader has read the file.
	isOutdated bool
	// isDamaged means that its cursor watches some damaged lines.
	isDamaged bool
	// isPruned means that its session was deleted for room.
	isPruned bool
	// hasRoomAgain means that the history's limit has been raised since then.
	hasRoomAgain bool
}

// needsReading reports whether a file is to be read. It sets the file's versions, and its cursor if the reading can go on.
func (t *transaction) needsReading(file *transcriptFile, known knownFile) bool {
	info, err := os.Stat(string(file.path))
	switch {
	case err != nil:
		// Any version that differs will do. The attempt to read the file reports the error.
		file.current = fileVersion{size: 1}
	case info.Mode().IsRegular() || info.IsDir():
		file.current = versionOf(info)
	default:
		return false // A pipe would never end.
	}
	file.stored = known.version
	isNew := file.stored == fileVersion{}
	isUnchanged := file.stored == file.current
	hasOtherHome := known.home != file.home
	switch {
	case isNew, known.hasRoomAgain:
		return true
	case isUnchanged && known.isPruned:
		return false
	case known.isOutdated, hasOtherHome:
		return true
	case isUnchanged && !known.isDamaged:
		return false
	}
	t.loadCursor(file)
	return !isUnchanged || file.isMended()
}

// loadCursor leaves the zero cursor if the stored one cannot be decoded.
func (t *transaction) loadCursor(file *transcriptFile) {
	for _, stored := range column[[]byte](t, `SELECT cursor FROM transcript WHERE key = ?`, file.key()) {
		if cbor.Unmarshal(stored, &file.from) != nil {
			file.from = cursor{}
		}
	}
}

// knownFiles returns the rows of some files, or of all files if some is nil.
func (t *transaction) knownFiles(some []*transcriptFile) map[key]knownFile {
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

// findKnownThreads sets threadIsKnown, which spares a thread's first reading the search for earlier ones.
func (t *transaction) findKnownThreads(files []*transcriptFile) {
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
		// The file itself is one mention.
		isMentionedElsewhere := mentions[threads[i]] > 1
		wasReadBefore := file.stored != fileVersion{}
		file.threadIsKnown = isMentionedElsewhere || wasReadBefore
	}
}

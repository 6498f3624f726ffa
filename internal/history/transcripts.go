package history

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

const (
	// maxReaders is how many transcripts are read at once.
	maxReaders = 4
	// Pieces are stored once they have so many records, or were so many bytes.
	batchRecords = 8192
	batchBytes   = 256 << 20
)

// TranscriptOptions say what a TranscriptReader reads.
type TranscriptOptions struct {
	// Homes are Codex's, by their true paths. Nothing in them is written.
	Homes []string
	// Unrecorded lists the runs that stay out. It may be empty.
	Unrecorded UnrecordedList
	// Threads, if set, chooses the files. Since leaves out the turns that began earlier.
	Threads func(lineage.AgentID) bool
	Since   time.Time
}

// Progress is told how many of the new bytes are read.
type Progress func(done, total int64)

// TranscriptReader adds to a history what is new in Codex's transcripts. It is safe for concurrent use.
type TranscriptReader struct {
	store    *Store
	options  TranscriptOptions
	projects project.Locator

	mu   sync.Mutex
	seen sightings
	// warned has what it has complained of.
	warned map[string]bool
	// left is for the read that is under way.
	left unread
}

// Transcripts returns a reader that has read nothing yet.
func (s *Store) Transcripts(options TranscriptOptions) *TranscriptReader {
	return &TranscriptReader{store: s, options: options, warned: map[string]bool{}}
}

// Read takes all that is new. What it has stored stays if it is interrupted. A nil reader reads nothing, and progress may be nil.
func (r *TranscriptReader) Read(ctx context.Context, progress Progress) error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.read(ctx, nil, progress)
}

// read looks only at some files, or with nil at all.
func (r *TranscriptReader) read(ctx context.Context, some []*changedFile, progress Progress) error {
	unrecorded, err := r.options.Unrecorded.read()
	if err != nil {
		return err
	}
	return r.store.queryAfter(ctx, func(d *database) error {
		// What was seen for another database, as before one proved damaged, says nothing of this one.
		if r.seen.database != d {
			some = nil
		}
		if some == nil {
			r.left = unread{}
		}
		err := r.readChanges(ctx, d, some, unrecorded, progress)
		r.left.isSome = r.left.isSome || err != nil
		r.store.unread.Store(new(r.left))
		return err
	}, func(*transaction) {})
}

func (r *TranscriptReader) readChanges(
	ctx context.Context, d *database, some []*changedFile, unrecorded unrecordedRuns, progress Progress,
) error {
	// What a damaged history had of a file comes first, so that the new reading replaces it.
	if err := d.salvage(ctx); err != nil {
		return err
	}
	if err := d.purge(ctx, unrecorded); err != nil {
		return err
	}
	if err := d.dropPlaceholders(ctx); err != nil {
		return err
	}
	files, err := r.findChanges(ctx, d, some, unrecorded)
	if err != nil || len(files) == 0 {
		return err
	}
	if err := r.readFiles(ctx, d, files, unrecorded, progress); err != nil {
		r.left.noteFailure(files)
		return err
	}
	if slices.ContainsFunc(files, (*changedFile).mayReplace) {
		// The index counts in the size, and says which places are still in use.
		if err := d.refresh(ctx, unhurried); err != nil {
			return err
		}
		if err := d.write(ctx, (*transaction).dropUnusedPlaces); err != nil {
			return err
		}
	}
	return d.prune(ctx)
}

func (r *TranscriptReader) warn(path string, err error) {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		path, err = failure.Path, failure.Err
	}
	if !r.warned[path] {
		r.warned[path] = true
		r.store.warn(fmt.Sprintf("%s cannot be read, so the history may lack some of its work: %v", path, err))
	}
}

// listFiles returns the files of all homes that are to be looked at.
func (r *TranscriptReader) listFiles(ctx context.Context, d *database) (files []*changedFile, err error) {
	r.seen = newSightings(d)
	for _, dir := range r.options.Homes {
		paths, faults := codexhome.Transcripts(dir)
		for _, fault := range faults {
			r.warn(dir, fault)
		}
		if len(faults) > 0 {
			if err := d.read(ctx, func(t *transaction) { r.left.note(t.unlistedThreads(dir, paths)) }); err != nil {
				return nil, err
			}
		}
		if len(paths) == 0 {
			continue
		}
		home, err := d.enroll(ctx, newListing(dir, paths))
		if err != nil {
			return nil, err
		}
		r.seen.homes[dir] = home
		if len(faults) == 0 {
			d.forgetMissingFiles(ctx, home, paths)
		}
		for _, path := range paths {
			if r.isChosen(path) {
				files = append(files, &changedFile{path: path, home: home})
			}
		}
	}
	return files, nil
}

func (r *TranscriptReader) isChosen(path codexhome.Transcript) bool {
	return r.options.Threads == nil || r.options.Threads(path.Thread())
}

// findChanges returns those that are to be read, of some files or with nil of all.
func (r *TranscriptReader) findChanges(
	ctx context.Context, d *database, some []*changedFile, unrecorded unrecordedRuns,
) (changed []*changedFile, err error) {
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
			if t.examine(file, known[file.key()]) {
				changed = append(changed, file)
			}
			r.seen.note(file, began)
		}
		t.findKnownThreads(changed)
	})
	if some == nil {
		r.seen.readDue = time.Now().Add(readRestFactor * time.Since(began))
		r.seen.rest(began)
	}
	return changed, err
}

// readFiles stores some pieces while it reads the next. It indexes none, since a bundle may have more files to come.
func (r *TranscriptReader) readFiles(ctx context.Context, d *database, files []*changedFile, unrecorded unrecordedRuns, progress Progress) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var done, total, stored int64
	for _, file := range files {
		total += max(0, file.now.size-file.from.Offset)
	}
	var waiting []piece
	var records int
	for p := range r.startReaders(ctx, files) {
		if p.err != nil {
			r.warn(string(p.file.path), p.err)
			r.left.isSome = r.left.isSome || p.file.path.Thread() == ""
		}
		if done += p.bytes; progress != nil {
			progress(min(done, total), total)
		}
		if p.isKnown {
			continue
		}
		r.leaveOut(&p, unrecorded)
		for i := range p.parts {
			records += p.parts[i].Records()
		}
		if waiting = append(waiting, p); records < batchRecords && done-stored < batchBytes {
			continue
		}
		if err := d.storePieces(ctx, waiting); err != nil {
			return err
		}
		waiting = nil
		records = 0
		stored = done
	}
	return d.storePieces(context.WithoutCancel(ctx), waiting)
}

// startReaders closes the channel after the last piece, or soon after ctx ends. A file's pieces come in order.
func (r *TranscriptReader) startReaders(ctx context.Context, files []*changedFile) <-chan piece {
	queue, pieces := make(chan *changedFile, len(files)), make(chan piece, 64)
	for _, file := range files {
		queue <- file
	}
	close(queue)
	var readers sync.WaitGroup
	for range min(len(files), maxReaders, runtime.GOMAXPROCS(0)) {
		readers.Go(func() {
			text := bufio.NewReaderSize(nil, rollout.BufferBytes)
			for file := range queue {
				file.read(ctx, text, &r.projects, func(p piece) {
					select {
					case pieces <- p:
					case <-ctx.Done():
					}
				})
			}
		})
	}
	go func() {
		readers.Wait()
		close(pieces)
	}()
	return pieces
}

func (r *TranscriptReader) leaveOut(p *piece, unrecorded unrecordedRuns) {
	had := len(p.parts)
	p.parts = unrecorded.takeFrom(p.parts)
	if had > 0 && len(p.parts) == 0 {
		// The cursor would name the thread and its folder.
		p.cursor = nil
		p.damaged = false
	}
	for i := range p.parts {
		p.parts[i].Hide(time.Time{}, r.options.Since)
	}
}

func (d *database) storePieces(ctx context.Context, pieces []piece) error {
	if len(pieces) == 0 {
		return nil
	}
	return d.write(ctx, func(t *transaction) {
		var parts []rollout.Part
		for _, p := range pieces {
			parts = append(parts, p.parts...)
			t.noteProgress(p)
			t.notePlaceholder(p)
		}
		t.fileTranscripts(parts)
		t.unprune(parts)
		t.replaceEarlierReadings(pieces)
	})
}

func (t *transaction) noteProgress(p piece) {
	thread := idKey(string(p.thread))
	// A file that goes on after its session was pruned still lacks its start.
	t.exec(`
		INSERT INTO transcript (key, thread, size, modified, cursor, reader, damaged, home) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?9)
		ON CONFLICT DO UPDATE SET thread = ?2, size = ?3, modified = ?4, cursor = ?5, reader = ?6, damaged = ?7,
			home = ?9, pruned = iif(?8, 0, pruned)`,
		p.file.key(), thread, p.version.size, p.version.modified, p.cursor, rollout.Version, p.damaged, p.begins, p.file.home)
	if p.version.size == unreadable {
		// A whole copy may be in another place, or come back to it. To read that again takes the mark away.
		t.exec(`UPDATE transcript SET reader = 0 WHERE thread = ? AND key != ?`, thread, p.file.key())
	}
}

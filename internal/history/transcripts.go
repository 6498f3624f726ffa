package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// TranscriptOptions say what a TranscriptReader reads.
type TranscriptOptions struct {
	// Homes are Codex's, by their true paths. Nothing in them is written.
	Homes []string
	// Unrecorded lists the runs that stay out. It may be empty.
	Unrecorded UnrecordedList
	// Threads, if set, chooses the files.
	Threads func(lineage.AgentID) bool
	// Since leaves out the turns that began earlier.
	Since time.Time
}

// Progress is told how many of the new bytes are read.
type Progress func(done, total int64)

// TranscriptReader adds to a history what is new in Codex's transcripts. It is safe for concurrent use.
//
// Invariant: a file's cursor is stored in the same transaction as the parts that were read up to it.
// So a reader can be killed at any moment, and any process can go on.
type TranscriptReader struct {
	store    *Store
	options  TranscriptOptions
	projects project.Locator

	// mu is held for the whole of a Read or a Poll, and guards the fields below.
	mu    sync.Mutex
	watch fileWatch
	// warned has the paths that a warning has named.
	warned map[string]bool
	// unread is what has been left out since all files were last looked at.
	unread unreadRecords
}

// Transcripts returns a reader that has read nothing yet.
func (s *Store) Transcripts(options TranscriptOptions) *TranscriptReader {
	return &TranscriptReader{store: s, options: options, warned: map[string]bool{}}
}

// Read takes all that is new. What it has stored stays if it is interrupted.
// A nil reader reads nothing, and progress may be nil.
func (r *TranscriptReader) Read(ctx context.Context, progress Progress) error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.read(ctx, nil, progress)
}

// read looks only at some files, or at all files if some is nil.
func (r *TranscriptReader) read(ctx context.Context, some []*transcriptFile, progress Progress) error {
	unrecorded, err := r.options.Unrecorded.read()
	if err != nil {
		return err
	}
	update := func(d *database) error {
		// What was watched for another database, such as one that proved damaged, says nothing of this one.
		if r.watch.database != d {
			some = nil
		}
		if some == nil {
			r.unread = unreadRecords{}
		}
		err := r.readChanges(ctx, d, some, unrecorded, progress)
		if err != nil {
			r.unread.exists = true
		}
		r.store.unread.Store(new(r.unread))
		return err
	}
	return r.store.queryAfter(ctx, update, func(*transaction) {})
}

func (r *TranscriptReader) readChanges(
	ctx context.Context, d *database, some []*transcriptFile, unrecorded unrecordedRuns, progress Progress,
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
		r.unread.noteFailure(files)
		return err
	}
	if slices.ContainsFunc(files, (*transcriptFile).mayReplace) {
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

// warn names each path only once.
func (r *TranscriptReader) warn(path string, err error) {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		path = failure.Path
		err = failure.Err
	}
	if !r.warned[path] {
		r.warned[path] = true
		r.store.warn(fmt.Sprintf("%s cannot be read, so the history may lack some of its work: %v", path, err))
	}
}

package history

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"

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
	// restFactor keeps looking for changes to a twentieth of the time.
	restFactor = 20
)

// TranscriptOptions say what a TranscriptReader reads.
type TranscriptOptions struct {
	// Home is Codex's. Nothing in it is written.
	Home string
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

	mu sync.Mutex
	// due is when Poll next looks, and warned has what it has complained of.
	due    time.Time
	warned map[string]bool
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
	return r.read(ctx, progress)
}

// Poll is Read for a caller that comes back soon. In a large home it does not look each time.
func (r *TranscriptReader) Poll(ctx context.Context) error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Now().Before(r.due) {
		return nil
	}
	return r.read(ctx, nil)
}

func (r *TranscriptReader) read(ctx context.Context, progress Progress) error {
	unrecorded, err := r.options.Unrecorded.read()
	if err != nil {
		return err
	}
	return r.store.queryAfter(ctx, func(d *database) error {
		if err := d.purge(ctx, unrecorded); err != nil {
			return err
		}
		start := time.Now()
		files, err := r.findChanges(ctx, d, unrecorded)
		if r.due = time.Now().Add(restFactor * time.Since(start)); err != nil || len(files) == 0 {
			return err
		}
		if err := r.readFiles(ctx, d, files, unrecorded, progress); err != nil {
			return err
		}
		return d.prune(ctx)
	}, func(*transaction) {})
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

func (r *TranscriptReader) findChanges(ctx context.Context, d *database, unrecorded unrecordedRuns) (changed []*changedFile, err error) {
	paths, faults := codexhome.Transcripts(r.options.Home)
	for _, fault := range faults {
		r.warn(r.options.Home, fault)
	}
	err = d.read(ctx, func(t *transaction) {
		known := map[key]fileVersion{}
		for scan := range t.rows(`SELECT key, size, modified FROM transcript`) {
			var k key
			var version fileVersion
			scan(&k, &version.size, &version.modified)
			known[k] = version
		}
		for _, path := range paths {
			if unrecorded.mayClaim(path) || (r.options.Threads != nil && !r.options.Threads(path.Thread())) {
				continue
			}
			file := &changedFile{path: path, now: fileVersion{size: 1}} // if it cannot be examined, reading it says why
			if info, err := os.Stat(string(path)); err == nil && (info.Mode().IsRegular() || info.IsDir()) {
				file.now = fileVersion{info.Size(), info.ModTime().UnixNano()}
			} else if err == nil {
				continue // a pipe would never end
			}
			if file.was = known[file.key()]; file.was == file.now || file.now.size == 0 {
				continue
			}
			if changed = append(changed, file); file.was == (fileVersion{}) {
				continue
			}
			for _, stored := range column[[]byte](t, `SELECT cursor FROM transcript WHERE key = ?`, file.key()) {
				if cbor.Unmarshal(stored, &file.from) != nil {
					file.from = cursor{}
				}
			}
		}
	})
	return changed, err
}

// readFiles stores and indexes some pieces while it reads the next.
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
		}
		if done += p.bytes; progress != nil {
			progress(min(done, total), total)
		}
		if p.version.size == unreadable && p.version == p.file.was {
			continue
		}
		r.leaveOut(&p, unrecorded)
		for i := range p.parts {
			records += p.parts[i].Records()
		}
		if waiting = append(waiting, p); records < batchRecords && done-stored < batchBytes {
			continue
		}
		if err := errors.Join(d.storePieces(ctx, waiting), d.refresh(ctx, unhurried, d.followedBundles())); err != nil {
			return err
		}
		waiting, records, stored = nil, 0, done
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
	if p.parts = unrecorded.takeFrom(p.parts); had > 0 && len(p.parts) == 0 {
		p.cursor = nil // which would name the thread and its folder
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
			t.exec(`INSERT OR REPLACE INTO transcript VALUES (?, ?, ?, ?, ?)`,
				p.file.key(), idKey(string(p.file.path.Thread())), p.version.size, p.version.modified, p.cursor)
		}
		t.fileTranscripts(parts)
	})
}

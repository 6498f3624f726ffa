// Package search finds the turns in which something was asked, run, changed or answered.
//
// It scans Codex's transcripts each time, and keeps no index: what it finds is content, and stays in memory.
// A passage is one prompt, message, command or patch. A hit is the best matching passage of a turn.
package search

import (
	"context"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// maxHitsInFile is how many turns of one file are reported.
const maxHitsInFile = 10_000

// Scan is the search for one query. What it has found can be asked for while it runs, and after it was cancelled.
// It can be run again, and then reads only the files that it has not read as they are now. It is safe for concurrent use.
type Scan struct {
	query    Query
	projects project.Locator
	// running is held for the whole of a run.
	running sync.Mutex

	mu sync.Mutex
	// files has those that were read to their end or to a fault, by name.
	files    map[string]scannedFile
	progress Progress
}

// Progress is how far the latest run has come, in bytes of files.
type Progress struct {
	Done, Total int64
}

type scannedFile struct {
	version fileVersion
	hits    []Hit
	fault   error
}

type fileVersion struct{ size, modified int64 }

// threadFile is a file that is due, and the thread that it was asked for as.
type threadFile struct {
	activity.File
	thread  lineage.AgentID
	version fileVersion
}

// NewScan returns a Scan that has read nothing yet.
func NewScan(query Query) *Scan {
	return &Scan{query: query, files: map[string]scannedFile{}}
}

// Sessions has the key of each thread's session.
type Sessions map[lineage.AgentID]string

// Run reads the transcripts of some sessions, on all cores. It fails only if the context ends.
// report, which may be nil, is called after each file, by one goroutine at a time.
func (s *Scan) Run(ctx context.Context, sessions Sessions, source activity.Source, report func(Progress)) error {
	s.running.Lock()
	defer s.running.Unlock()
	s.mu.Lock()
	s.progress = Progress{}
	s.mu.Unlock()

	// Codex's IDs begin with the time, so the latest threads come first. A file whose name has no ID may be of any thread.
	threads := slices.AppendSeq([]lineage.AgentID{""}, maps.Keys(sessions))
	slices.Sort(threads)
	slices.Reverse(threads)
	asked := map[lineage.AgentID]bool{}
	listed := map[string]bool{}
	for len(threads) > 0 {
		var files []threadFile
		for _, thread := range threads {
			asked[thread] = true
			files = append(files, filesOf(thread, source, listed)...)
		}
		if err := s.readAll(ctx, files, report); err != nil {
			return err
		}
		// Only a fork's source can tell which of its hits are in copies.
		threads = slices.DeleteFunc(s.sources(), func(thread lineage.AgentID) bool { return asked[thread] })
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.files, func(name string, _ scannedFile) bool { return !listed[name] })
	return nil
}

// filesOf returns those of a thread that are not yet listed, and lists them.
func filesOf(thread lineage.AgentID, source activity.Source, listed map[string]bool) (files []threadFile) {
	found, _ := source(thread) // A thread with no transcript has nothing to find.
	for _, file := range found {
		if listed[file.Name] {
			continue
		}
		listed[file.Name] = true
		due := threadFile{File: file, thread: thread}
		// A pipe has no version, and any other fault comes again when the file is read.
		if info, err := os.Stat(file.Name); err == nil {
			due.version = fileVersion{info.Size(), info.ModTime().UnixNano()}
		}
		files = append(files, due)
	}
	return files
}

func (s *Scan) readAll(ctx context.Context, files []threadFile, report func(Progress)) error {
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for _, file := range s.withoutUnchanged(files) {
		if ctx.Err() != nil {
			break
		}
		readers.Go(func() error {
			scanned := s.read(ctx, file)
			if ctx.Err() == nil {
				s.keep(file.Name, scanned, report)
			}
			return nil
		})
	}
	_ = readers.Wait() // A file's fault is kept with the file.
	return ctx.Err()
}

// withoutUnchanged adds files to the progress, and returns those that have to be read.
func (s *Scan) withoutUnchanged(files []threadFile) (due []threadFile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, file := range files {
		s.progress.Total += file.version.size
		if before, wasRead := s.files[file.Name]; wasRead && before.version == file.version && before.fault == nil {
			s.progress.Done += file.version.size
		} else {
			due = append(due, file)
		}
	}
	return due
}

func (s *Scan) keep(name string, file scannedFile, report func(Progress)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[name] = file
	s.progress.Done += file.version.size
	if report != nil {
		report(s.progress)
	}
}

func (s *Scan) read(ctx context.Context, file threadFile) scannedFile {
	best := bestHits{}
	reader := rollout.NewPassageReader(file.thread, &s.projects, s.query.mayMatch, func(passage rollout.Passage) {
		if excerpt, isWhole, found := s.query.match(passage.Text); found && len(best) < maxHitsInFile {
			best.offer(newHit(passage, excerpt, isWhole))
		}
	})
	fault := file.Read(ctx, reader)
	return scannedFile{version: file.version, hits: slices.Collect(maps.Values(best)), fault: fault}
}

func (s *Scan) best() bestHits {
	s.mu.Lock()
	defer s.mu.Unlock()
	best := bestHits{}
	for _, file := range s.files {
		for _, hit := range file.hits {
			best.offer(hit)
		}
	}
	return best
}

// sources returns the threads from which some hits may have been copied.
func (s *Scan) sources() []lineage.AgentID {
	sources := map[lineage.AgentID]bool{}
	for _, hit := range s.best() {
		if hit.source != "" {
			sources[hit.source] = true
		}
	}
	return slices.Sorted(maps.Keys(sources))
}

// Hits returns what has been found so far in each session, the best first.
// Passages that have the words apart count only if none has them in a row, as they would bury those.
func (s *Scan) Hits(sessions Sessions) map[string][]Hit {
	hits := slices.DeleteFunc(s.best().withoutCopies(), func(hit Hit) bool { return sessions[hit.Thread] == "" })
	hasWhole := slices.ContainsFunc(hits, func(hit Hit) bool { return hit.isWhole })
	bySession := map[string][]Hit{}
	for _, hit := range hits {
		if hit.isWhole || !hasWhole {
			session := sessions[hit.Thread]
			bySession[session] = append(bySession[session], hit)
		}
	}
	for _, hits := range bySession {
		slices.SortFunc(hits, Compare)
	}
	return bySession
}

// Progress returns that of the latest run.
func (s *Scan) Progress() Progress {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.progress
}

// Faults has a sentence for each file that could not be searched to its end.
func (s *Scan) Faults() (sentences []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, file := range s.files {
		if file.fault != nil {
			sentences = append(sentences, fmt.Sprintf("%s cannot be searched to its end: %v.", name, file.fault))
		}
	}
	slices.Sort(sentences)
	return sentences
}

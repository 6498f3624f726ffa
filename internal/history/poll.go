package history

import (
	"context"
	"maps"
	"os"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// A home can have so many files that to compare them all with the history takes half a second. So a Poll does one of three things:
//
//	most often  The files that have changed lately are looked at.
//	a sweep     All files are listed and looked at, with no need of the history.
//	a Read      That also finds what is to be read again although it has not changed.

const (
	// A Read and a sweep are followed by a rest that is so many times as long.
	readRestFactor  = 50
	sweepRestFactor = 20
	// maxSweepRest bounds the delay of a session that is new or resumed.
	maxSweepRest = time.Second
	// A file counts as active for so long after a change, and only so many do.
	activeTime     = 10 * time.Minute
	maxActiveFiles = 500
)

// fileWatch is what a reader last saw of the homes' files. It only spares work: a Read starts a new one.
type fileWatch struct {
	// database is the one that the files were compared with.
	database *database
	readDue  time.Time
	sweepDue time.Time
	// homes has the ID of each home that has a file, by its path.
	homes map[string]rollout.HomeID
	files map[codexhome.Transcript]fileVersion
	// active has those of the files that have changed lately.
	active map[codexhome.Transcript]rollout.HomeID
}

// scheduleRead follows a Read that began at the given time.
func (w *fileWatch) scheduleRead(began time.Time) {
	w.readDue = time.Now().Add(readRestFactor * time.Since(began))
}

// scheduleSweep follows a Read or a sweep that began at the given time.
func (w *fileWatch) scheduleSweep(began time.Time) {
	rest := min(sweepRestFactor*time.Since(began), maxSweepRest)
	w.sweepDue = time.Now().Add(rest)
}

func newFileWatch(d *database) fileWatch {
	return fileWatch{
		database: d,
		homes:    map[string]rollout.HomeID{},
		files:    map[codexhome.Transcript]fileVersion{},
		active:   map[codexhome.Transcript]rollout.HomeID{},
	}
}

// note remembers a file that has been compared with the history.
func (w *fileWatch) note(file *transcriptFile, now time.Time) {
	w.files[file.path] = file.current
	if isActive(file.current, now) && len(w.active) < maxActiveFiles {
		w.active[file.path] = file.home
	}
}

func isActive(version fileVersion, now time.Time) bool {
	return now.Sub(time.Unix(0, version.modified)) < activeTime
}

// hasChanged leaves a file that cannot be looked at to the next Read.
func (w *fileWatch) hasChanged(path codexhome.Transcript) bool {
	info, err := os.Stat(string(path))
	return err == nil && w.files[path] != versionOf(info)
}

// Poll is Read for a caller that comes back soon. In a large home it does not look at every file each time.
func (r *TranscriptReader) Poll(ctx context.Context) error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if !now.Before(r.watch.readDue) {
		return r.read(ctx, nil, nil)
	}
	var changed []*transcriptFile
	if now.Before(r.watch.sweepDue) {
		changed = r.watch.changedActive(now)
	} else {
		changed = r.sweep()
	}
	if len(changed) == 0 {
		return nil
	}
	return r.read(ctx, changed, nil)
}

func (w *fileWatch) changedActive(now time.Time) (changed []*transcriptFile) {
	maps.DeleteFunc(w.active, func(path codexhome.Transcript, _ rollout.HomeID) bool { return !isActive(w.files[path], now) })
	for path, home := range w.active {
		if w.hasChanged(path) {
			changed = append(changed, &transcriptFile{path: path, home: home})
		}
	}
	return changed
}

// sweep returns the files that are new or have changed.
func (r *TranscriptReader) sweep() (changed []*transcriptFile) {
	defer r.watch.scheduleSweep(time.Now())
	for _, dir := range r.options.Homes {
		paths, _ := codexhome.Transcripts(dir) // A Read warns of what cannot be listed.
		home, isRegistered := r.watch.homes[dir]
		if len(paths) > 0 && !isRegistered {
			// Only a Read registers a home, so the next Poll is to be one.
			r.watch.readDue = time.Time{}
			continue
		}
		for _, path := range paths {
			if r.isChosen(path) && r.watch.hasChanged(path) {
				changed = append(changed, &transcriptFile{path: path, home: home})
			}
		}
	}
	return changed
}

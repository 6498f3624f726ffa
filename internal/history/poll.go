package history

import (
	"context"
	"maps"
	"os"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// A home can have so many files that to compare them all with the history takes half a second. Poll then has three paces:
//
//	each time  The files that have changed lately are looked at.
//	a sweep    All files are listed and looked at, with no need of the history.
//	a Read     That also finds what is to be read again although it has not changed.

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

// sightings is what a reader last saw of the homes' files.
type sightings struct {
	database          *database
	readDue, sweepDue time.Time
	// homes has the ID of each home that has a file, by its path.
	homes  map[string]rollout.HomeID
	files  map[codexhome.Transcript]fileVersion
	active map[codexhome.Transcript]rollout.HomeID
}

func newSightings(d *database) sightings {
	return sightings{
		database: d,
		homes:    map[string]rollout.HomeID{},
		files:    map[codexhome.Transcript]fileVersion{},
		active:   map[codexhome.Transcript]rollout.HomeID{},
	}
}

// note takes a file that has been examined.
func (s *sightings) note(file *changedFile, now time.Time) {
	s.files[file.path] = file.now
	if isActive(file.now, now) && len(s.active) < maxActiveFiles {
		s.active[file.path] = file.home
	}
}

func isActive(version fileVersion, now time.Time) bool {
	return now.Sub(time.Unix(0, version.modified)) < activeTime
}

// rest follows a look at all files that began at a time.
func (s *sightings) rest(began time.Time) {
	s.sweepDue = time.Now().Add(min(sweepRestFactor*time.Since(began), maxSweepRest))
}

// hasChanged leaves a file that cannot be looked at to the next Read.
func (s *sightings) hasChanged(path codexhome.Transcript) bool {
	info, err := os.Stat(string(path))
	return err == nil && s.files[path] != fileVersion{info.Size(), info.ModTime().UnixNano()}
}

// Poll is Read for a caller that comes back soon. In a large home it does not look at every file each time.
func (r *TranscriptReader) Poll(ctx context.Context) error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if !now.Before(r.seen.readDue) {
		return r.read(ctx, nil, nil)
	}
	var changed []*changedFile
	if now.Before(r.seen.sweepDue) {
		changed = r.seen.changedActive(now)
	} else {
		changed = r.sweep()
	}
	if len(changed) == 0 {
		return nil
	}
	return r.read(ctx, changed, nil)
}

func (s *sightings) changedActive(now time.Time) (changed []*changedFile) {
	maps.DeleteFunc(s.active, func(path codexhome.Transcript, _ rollout.HomeID) bool { return !isActive(s.files[path], now) })
	for path, home := range s.active {
		if s.hasChanged(path) {
			changed = append(changed, &changedFile{path: path, home: home})
		}
	}
	return changed
}

// sweep returns the files that are new or have changed.
func (r *TranscriptReader) sweep() (changed []*changedFile) {
	defer r.seen.rest(time.Now())
	for _, dir := range r.options.Homes {
		paths, _ := codexhome.Transcripts(dir) // A Read warns of what cannot be listed.
		home, isEnrolled := r.seen.homes[dir]
		if len(paths) > 0 && !isEnrolled {
			r.seen.readDue = time.Time{}
			continue
		}
		for _, path := range paths {
			if r.isChosen(path) && r.seen.hasChanged(path) {
				changed = append(changed, &changedFile{path: path, home: home})
			}
		}
	}
	return changed
}

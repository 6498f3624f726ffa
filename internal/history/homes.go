package history

import (
	"context"
	"os"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file keeps track of Codex's homes. Each stored part of a transcript names the home that it was read from.

// home is a row of the table `home`. Its ID is never 0, and stays the same when the folder moves.
type home struct {
	id   rollout.HomeID
	path string
	// landmarks are those of the last listing that had any file.
	landmarks landmarks
}

// landmarks are the hashes of a home's oldest and newest threads, by which it is known again in another place.
type landmarks struct{ oldest, newest key }

// listing is what a home has now.
type listing struct {
	path    string
	threads []lineage.AgentID
}

func newListing(path string, files []codexhome.Transcript) listing {
	listed := listing{path: path}
	for _, file := range files {
		thread := file.Thread()
		if thread != "" {
			listed.threads = append(listed.threads, thread)
		}
	}
	return listed
}

func (l listing) landmarks() landmarks {
	if len(l.threads) == 0 {
		return landmarks{}
	}
	// A thread's ID begins with the time at which it was made.
	return landmarks{oldest: idKey(string(slices.Min(l.threads))), newest: idKey(string(slices.Max(l.threads)))}
}

func (l listing) has(thread key) bool {
	return slices.ContainsFunc(l.threads, func(id lineage.AgentID) bool { return idKey(string(id)) == thread })
}

// isMoved reports whether a known home has moved to the listing's path. A copy has not moved, as the original is still in its place.
func (l listing) isMoved(from home) bool {
	_, err := os.Stat(from.path)
	return IsAbsent(err) && l.has(from.landmarks.oldest) && l.has(from.landmarks.newest)
}

// KnownHomes returns the paths of all the homes whose transcripts have been read, whichever the store asks about.
func (s *Store) KnownHomes(ctx context.Context) (paths []string, err error) {
	err = s.read(ctx, func(t *transaction) { paths = column[string](t, `SELECT path FROM home ORDER BY path`) })
	return paths, err
}

func (t *transaction) homes() (homes []home) {
	for scan := range t.rows(`SELECT id, path, oldest, newest FROM home ORDER BY id`) {
		var h home
		if scan(&h.id, &h.path, &h.landmarks.oldest, &h.landmarks.newest) {
			homes = append(homes, h)
		}
	}
	return homes
}

// homesAt returns the homes that are at a path. There are several if one has been replaced by a link to another.
func homesAt(path string, homes []home) []home {
	return slices.DeleteFunc(slices.Clone(homes), func(h home) bool { return !codexhome.Same(h.path, path) })
}

// registerHome returns the ID of a listed home, and notes it if it is new or has changed.
func (d *database) registerHome(ctx context.Context, listed listing) (rollout.HomeID, error) {
	marks := listed.landmarks()
	var known []home
	err := d.read(ctx, func(t *transaction) { known = homesAt(listed.path, t.homes()) })
	if err != nil {
		return 0, err
	}
	if len(known) > 0 && known[0].landmarks == marks {
		return known[0].id, nil
	}
	var id rollout.HomeID
	err = d.write(ctx, func(t *transaction) {
		id = identify(listed, t.homes())
		// The path is written too, since the old one may be a link by now, which can be deleted.
		t.exec(`INSERT OR REPLACE INTO home VALUES (?, ?, ?, ?)`, id, listed.path, marks.oldest, marks.newest)
	})
	return id, err
}

// identify returns the ID of the home that is at the listing's path, or has moved there, or else a new ID.
func identify(listed listing, homes []home) rollout.HomeID {
	known := homesAt(listed.path, homes)
	if len(known) > 0 {
		return known[0].id
	}
	moved := slices.IndexFunc(homes, listed.isMoved)
	if moved >= 0 {
		return homes[moved].id
	}
	// An ID that follows from the path is found again if damage takes the table. A home that has moved away may still have that ID.
	id := rollout.HomeID(idKey(listed.path))
	for id == 0 || slices.ContainsFunc(homes, func(h home) bool { return h.id == id }) {
		id++
	}
	return id
}

// noteHomes notes where the threads of some parts were read. The parts must have been filed, which makes their threads' keys.
func (t *transaction) noteHomes(parts []rollout.Part) {
	for i := range parts {
		part := &parts[i]
		if part.Home != 0 && part.Thread.ID != "" {
			t.exec(`INSERT OR IGNORE INTO thread_home VALUES (?, ?)`, idKey(string(part.Thread.ID)), part.Home)
		}
	}
}

package rollout

import (
	"cmp"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file lets a later reading of a file take the place of an earlier one.
// The file may have been mended since, or cut, damaged or migrated. So the later
// reading stands, and the earlier one gives only the turns of which it has more.

// Replace makes one Part of each file that has been read several times, if one of those readings is among the
// finished. The parts are in the order in which they were read. It reports whether it has changed anything.
func Replace(parts []Part, finished map[Reading]bool) (kept []Part, changed bool) {
	parts = reassign(parts, finished)
	files := groupByFile(parts)
	for i, part := range parts {
		file := files[i]
		if len(file.readings) == 1 || !slices.ContainsFunc(file.readings, func(r Reading) bool { return finished[r] }) {
			kept = append(kept, part)
			continue
		}
		if i == file.first {
			kept = append(kept, file.replaced())
			changed = true
		}
	}
	return kept, changed
}

// reassign gives back to a file's thread the turns that an earlier reader, misled by a spoilt header, has put under another.
func reassign(parts []Part, finished map[Reading]bool) []Part {
	type turnInFile struct {
		file Key
		turn event.TurnID
	}
	owners := map[turnInFile]Thread{}
	isRightlyNamed := map[fileID]bool{}
	for _, part := range parts {
		if !finished[part.Reading] {
			continue
		}
		isRightlyNamed[fileID{thread: part.Thread.ID, name: part.File}] = true
		for _, turn := range part.Turns {
			if turn.ID != "" {
				owners[turnInFile{part.File, turn.ID}] = part.Thread
			}
		}
	}
	parts = slices.Clone(parts)
	for i := range parts {
		part := &parts[i]
		if len(part.Turns) == 0 || isRightlyNamed[fileID{thread: part.Thread.ID, name: part.File}] {
			continue
		}
		if owner, found := owners[turnInFile{part.File, part.Turns[len(part.Turns)-1].ID}]; found {
			part.Thread = owner
			part.Continues = true
			part.Damaged = true
		}
	}
	return parts
}

// fileID is the same for the parts that come from one file, or from copies of it in the same home.
type fileID struct {
	home   HomeID
	thread lineage.AgentID
	// name is 0 for the file with the thread's first lines, whatever it is called.
	name Key
}

// readFile is all that has been read of a file.
type readFile struct {
	home HomeID
	// first is the index of its first part.
	first int
	// readings are ordered by their last parts, and each has its parts joined.
	readings []Reading
	joined   map[Reading]*Part
}

// groupByFile returns the file of each part.
func groupByFile(parts []Part) []*readFile {
	byID := map[fileID]*readFile{}
	files := make([]*readFile, len(parts))
	for i, id := range fileIDs(parts) {
		if byID[id] == nil {
			byID[id] = &readFile{home: id.home, first: i, joined: map[Reading]*Part{}}
		}
		files[i] = byID[id]
		files[i].add(parts[i])
	}
	return files
}

func fileIDs(parts []Part) []fileID {
	hasFirstLines := map[fileID]bool{}
	for _, part := range parts {
		if !part.Continues {
			hasFirstLines[fileID{thread: part.Thread.ID, name: part.File}] = true
		}
	}
	ids := make([]fileID, len(parts))
	firstHome := map[fileID]HomeID{}
	for i, part := range parts {
		id := fileID{thread: part.Thread.ID, name: part.File}
		if hasFirstLines[id] {
			id.name = 0
		}
		firstHome[id] = cmp.Or(firstHome[id], part.Home)
		ids[i] = id
	}
	// A part that was stored with no home goes to the first in which its file has been found since.
	for i := range parts {
		ids[i].home = cmp.Or(parts[i].Home, firstHome[ids[i]])
	}
	return ids
}

func (f *readFile) add(part Part) {
	f.readings = slices.DeleteFunc(f.readings, func(r Reading) bool { return r == part.Reading })
	f.readings = append(f.readings, part.Reading)
	joined := f.joined[part.Reading]
	if joined == nil {
		part.Turns = slices.Clone(part.Turns)
		f.joined[part.Reading] = &part
		return
	}
	joined.Thread = laterHeader(joined, &part)
	joined.Turns = append(joined.Turns, part.Turns...)
	joined.Continues = joined.Continues && part.Continues
	joined.Damaged = joined.Damaged || part.Damaged
	joined.Unreadable = part.Unreadable
	joined.Cut = part.Cut
	joined.Reach = max(joined.Reach, part.Reach)
}

func (f *readFile) replaced() Part {
	standing := *f.joined[f.readings[0]]
	for _, reading := range f.readings[1:] {
		standing = replace(standing, *f.joined[reading])
	}
	standing.Home = f.home
	return standing
}

// laterHeader prefers the later part's, unless only the earlier one has seen the first line.
func laterHeader(earlier, later *Part) Thread {
	header := later.Thread
	earlierKnowsMore := earlier.Thread.HasHeader() && (!earlier.Continues || !header.HasHeader())
	if later.Continues && earlierKnowsMore {
		header = earlier.Thread
	}
	header.Source = cmp.Or(later.Thread.Source, header.Source)
	return header
}

// replace returns the later reading, with what only the earlier one has.
func replace(earlier, later Part) Part {
	before := takeStock(earlier)
	now := takeStock(later)
	var lost map[turnKey]Turn
	if !now.mends(before) {
		lost = now.lacks(before)
	}
	hadMore := len(lost) > 0
	// Damage takes nothing from what was read before it. But an older reader may have overlooked the same damage.
	isSameReader := earlier.Reading.Version == later.Reading.Version
	seemedSound := !earlier.isFlawed() && earlier.Thread.HasHeader()
	wasSound := seemedSound && (hadMore || isSameReader)
	if later.Damaged && wasSound && !now.hasWorkAfter(before.end) {
		return earlier
	}

	result := later
	result.Thread = laterHeader(&earlier, &later)
	result.Continues = earlier.Continues && later.Continues
	result.Turns = interleave(earlier.Turns, later.Turns, lost)
	result.keepProjects(before)
	result.Damaged = later.Damaged || (earlier.Damaged && hadMore)
	if hadMore && now.end < before.end {
		// The file no longer reaches as far, so only the earlier reading can tell how it ended.
		// An older reader did not note a cut, and its last turn is then left open.
		hadUnnotedCut := later.Cut && !isSameReader && before.endsInOpenTurn()
		result.Cut = earlier.Cut || hadUnnotedCut
		result.Unreadable = earlier.Unreadable || later.Unreadable
	}
	return result
}

func (s stock) endsInOpenTurn() bool {
	return len(s.order) > 0 && s.turns[s.order[len(s.order)-1]].Outcome == ""
}

func (p *Part) isFlawed() bool { return p.Damaged || p.Unreadable || p.Cut }

// keepProjects is for folders that have been deleted since. Only the earlier reading could find their repositories.
func (p *Part) keepProjects(before stock) {
	if before.Thread.Project.IsPath() && !p.Thread.Project.IsPath() {
		p.Thread.Project = before.Thread.Project
		p.Thread.Remote = before.Thread.Remote
	}
	for i := range p.Turns {
		turn := &p.Turns[i]
		if found := before.turns[turn.key()].Project; found.IsPath() && !turn.Project.IsPath() && !turn.Hidden {
			turn.Project = found
		}
	}
}

// interleave puts each lost turn where it was among the others. It comes before
// what is left of it, because the first that is said of a turn's end or of a call counts.
func interleave(earlier, later []Turn, lost map[turnKey]Turn) []Turn {
	first := map[turnKey]int{}
	for i := range slices.Backward(later) {
		first[later[i].key()] = i
	}
	var turns []Turn
	taken := 0
	seen := map[turnKey]bool{}
	for i := range earlier {
		key := earlier[i].key()
		if seen[key] {
			continue
		}
		seen[key] = true
		at, isThere := first[key]
		if at > taken {
			turns = append(turns, later[taken:at]...)
			taken = at
		}
		if turn, isLost := lost[key]; isLost {
			turns = append(turns, turn)
		}
		if isThere && at == taken {
			turns = append(turns, later[at])
			taken++
		}
	}
	return append(turns, later[taken:]...)
}

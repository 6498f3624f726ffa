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
	if later.Continues && earlier.Thread.HasHeader() && (!earlier.Continues || !header.HasHeader()) {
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
	wasSound := !earlier.isFlawed() && (hadMore || earlier.Reading.Version == later.Reading.Version)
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
		result.Cut = earlier.Cut
		result.Unreadable = earlier.Unreadable || later.Unreadable
	}
	return result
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

// turnKey tells a file's turns apart. One with no ID goes by its start.
type turnKey struct {
	id    event.TurnID
	start event.Time
}

func (t *Turn) key() turnKey {
	if t.ID != "" {
		return turnKey{id: t.ID}
	}
	return turnKey{start: t.Start}
}

// stock is a reading, arranged to look things up in.
type stock struct {
	Part
	// turns has each turn once, with all of its calls, and order has their keys as in the file.
	turns map[turnKey]Turn
	order []turnKey
	// end is the time of the last turn's last line, or 0 if there is no turn.
	end event.Time

	modelCalls map[Key]event.Interval
	byUsage    map[event.Tokens][]ModelCall
	toolCalls  map[Key]event.Interval
	// toolCallIDs counts the calls with each ID, which some providers repeat.
	toolCallIDs map[lineage.CallID]int
}

func takeStock(reading Part) stock {
	s := stock{
		Part:        reading,
		turns:       map[turnKey]Turn{},
		modelCalls:  map[Key]event.Interval{},
		byUsage:     map[event.Tokens][]ModelCall{},
		toolCalls:   map[Key]event.Interval{},
		toolCallIDs: map[lineage.CallID]int{},
	}
	for _, more := range reading.Turns {
		turn, known := s.turns[more.key()]
		if !known {
			s.order = append(s.order, more.key())
		}
		turn.Update(&more)
		for _, call := range more.ModelCalls {
			if _, repeated := s.modelCalls[call.Key]; !repeated {
				s.modelCalls[call.Key] = call.Interval
				s.byUsage[call.Tokens] = append(s.byUsage[call.Tokens], call)
				turn.ModelCalls = append(turn.ModelCalls, call)
			}
		}
		for _, call := range more.ToolCalls {
			_, repeated := s.toolCalls[call.Key]
			if !repeated {
				s.toolCalls[call.Key] = call.Interval
				s.toolCallIDs[call.Tool.Call]++
			}
			if !repeated || call.Amends {
				turn.ToolCalls = append(turn.ToolCalls, call)
			}
		}
		s.turns[more.key()] = turn
		s.end = max(s.end, turn.End)
	}
	return s
}

// hasWorkAfter goes by starts and calls, since damage can move the end of a turn.
func (s stock) hasWorkAfter(at event.Time) bool {
	return slices.ContainsFunc(s.Turns, func(turn Turn) bool {
		return turn.Start > at || slices.ContainsFunc(turn.ModelCalls, func(call ModelCall) bool { return call.End > at })
	})
}

// mends reports a sound reading that has all the turns of a damaged one. Whatever else that one has, the damage made up.
func (s stock) mends(before stock) bool {
	reachesAsFar := s.end >= before.end || (before.Reach > 0 && s.Reach >= before.Reach)
	if !before.Damaged || s.isFlawed() || !reachesAsFar || (s.Continues && !before.Continues) {
		return false
	}
	for key, turn := range before.turns {
		current, isThere := s.turns[key]
		isWhole := isThere && (current.Started || current.Hidden || !turn.Started)
		if key.id != "" && !isWhole {
			return false
		}
	}
	for key, during := range before.modelCalls {
		if now, found := s.modelCalls[key]; found && lostItsTime(during, now) {
			return false
		}
	}
	return true
}

// lacks returns the turns of which an earlier reading has more, each with only the calls that this one lacks. It uses up toolCallIDs.
func (s stock) lacks(before stock) map[turnKey]Turn {
	lost := map[turnKey]Turn{}
	for _, key := range before.order {
		whole := before.turns[key]
		current, isThere := s.turns[key]
		hasEnded := current.Outcome != ""
		rest := whole
		rest.ModelCalls = slices.DeleteFunc(slices.Clone(whole.ModelCalls), func(call ModelCall) bool {
			// A call with no usage is inferred from the lines around it, which a turn that has ended knows better.
			return s.hasModelCall(call, before) || (!call.Tokens.Known() && hasEnded)
		})
		rest.ToolCalls = slices.DeleteFunc(slices.Clone(whole.ToolCalls), s.takeToolCall)

		var hadMore bool
		switch {
		case current.Hidden:
		case slices.ContainsFunc(rest.ModelCalls, func(call ModelCall) bool { return call.Tokens.Known() }):
			hadMore = true
		case isThere:
			lostAnEnd := (whole.Started && !current.Started) || (whole.Outcome != "" && !hasEnded)
			reachedFurther := !hasEnded && whole.End > current.End
			// In a sound file, a tool call that is missing is one that the reader no longer takes for a call.
			hadMore = lostAnEnd || reachedFurther || (len(rest.ToolCalls) > 0 && s.isFlawed())
		case key.id != "":
			hadMore = true
		default:
			// A turn with no ID may be one that damage made up, or one that now has another start.
			hadMore = !before.Damaged && len(rest.ModelCalls) == len(whole.ModelCalls) && (whole.Started || len(rest.ToolCalls) > 0)
		}
		if hadMore {
			lost[key] = rest
		}
	}
	return lost
}

// hasModelCall also knows a call that one reading has from its usage record and the other, around damage, from its token_count.
func (s stock) hasModelCall(call ModelCall, before stock) bool {
	if during, found := s.modelCalls[call.Key]; found {
		return !lostItsTime(call.Interval, during)
	}
	return slices.ContainsFunc(s.byUsage[call.Tokens], func(twin ModelCall) bool {
		_, isAnotherCall := before.modelCalls[twin.Key]
		overlaps := twin.Start < call.End && call.Start < twin.End
		return overlaps || (!isAnotherCall && twin.Start <= before.end)
	})
}

// takeToolCall goes by the call's ID, since its key depends on the lines before it.
func (s stock) takeToolCall(call ToolCall) bool {
	during, found := s.toolCalls[call.Key]
	left, hasID := s.toolCallIDs[call.Tool.Call]
	if call.Amends {
		// Under another key it would amend nothing, and count as one more call.
		return hasID && !found
	}
	if left == 0 {
		return false
	}
	s.toolCallIDs[call.Tool.Call]--
	return !found || !lostItsTime(call.Interval, during)
}

// lostItsTime recognises migration, which can give all of a file's lines one time.
func lostItsTime(before, now event.Interval) bool {
	return now.Duration() == 0 && now.End < before.Start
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

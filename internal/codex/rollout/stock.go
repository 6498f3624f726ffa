package rollout

import (
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file compares two readings of one file, to find what only the earlier one has.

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
	lacksBeginning := s.Continues && !before.Continues
	coversAsMuch := reachesAsFar && !lacksBeginning
	if !before.Damaged || s.isFlawed() || !coversAsMuch {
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
			lostStart := whole.Started && !current.Started
			lostOutcome := whole.Outcome != "" && !hasEnded
			reachedFurther := !hasEnded && whole.End > current.End
			// In a sound file, a tool call that is missing is one that the reader no longer takes for a call.
			lostToolCalls := len(rest.ToolCalls) > 0 && s.isFlawed()
			hadMore = lostStart || lostOutcome || reachedFurther || lostToolCalls
		case key.id != "":
			hadMore = true
		default:
			// A turn with no ID may be one that damage made up, or one that now has another start.
			noModelCallIsFound := len(rest.ModelCalls) == len(whole.ModelCalls)
			showsWork := whole.Started || len(rest.ToolCalls) > 0
			hadMore = !before.Damaged && noModelCallIsFound && showsWork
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

package agenttree

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file finds the sessions whose telemetry lacks records, where no turn's sum says how much is missing.
// Each process of Codex numbers its tool results, so a skipped number shows that a result was lost.

// sequenceEntry is a tool's result with its number, or the start of a thread.
type sequenceEntry struct {
	agent lineage.AgentID
	at    event.Time
	// number is 0 for the start of a thread.
	number  int64
	fromLog bool
}

func (e sequenceEntry) isResult() bool { return e.number != 0 }

// sequenceEntryOf returns an event's entry, and whether the event has one.
func sequenceEntryOf(e event.Event) (sequenceEntry, bool) {
	switch e := e.(type) {
	case *event.ToolResult:
		entry := sequenceEntry{
			agent:   e.Agent,
			at:      e.End,
			number:  e.Sequence,
			fromLog: e.Source == event.FromLog,
		}
		return entry, entry.isResult()
	case event.Idle:
		return sequenceEntry{agent: e.Agent, at: e.At}, e.IsThreadStart()
	}
	return sequenceEntry{}, false
}

// hole is a period in which an agent's process numbered a result that the agent's session lacks.
type hole struct {
	agent lineage.AgentID
	period
}

// findHoles returns the holes in each session's numbers. It sorts the sequence by time, on which markHoles and trimSequence rely.
func findHoles(tree *Tree, sequence []sequenceEntry) (holes []hole) {
	slices.SortFunc(sequence, func(a, b sequenceEntry) int { return cmp.Compare(a.at, b.at) })
	sessions := tree.sessionsByAgent()
	// results has each session's results since its top agent last started.
	results := map[*Session][]sequenceEntry{}
	for _, entry := range sequence {
		session := sessions[entry.agent]
		if session == nil {
			continue
		}
		switch {
		case entry.isResult():
			results[session] = append(results[session], entry)
		case string(entry.agent) == session.Key():
			// The start of a top agent may be that of a new process, which counts from 1 again.
			holes = appendHoles(holes, results[session])
			results[session] = nil
		}
	}
	for _, ofSession := range results {
		holes = appendHoles(holes, ofSession)
	}
	return holes
}

// numberingLag is how long after it got its number a result may be recorded. Two threads' results can so come in the other order.
const numberingLag = 100 * time.Millisecond

// appendHoles adds the holes among the results of one process.
// A hole counts only between two logs: Codex sends logs in order, but may hold a span back for hours.
func appendHoles(holes []hole, results []sequenceEntry) []hole {
	slices.SortFunc(results, func(a, b sequenceEntry) int { return cmp.Compare(a.number, b.number) })
	var sinceLastLog []hole
	hasSeenLog := false
	for i, result := range results {
		if hasSeenLog && result.number > results[i-1].number+1 {
			sinceLastLog = append(sinceLastLog, holeBetween(results[i-1], result))
		}
		if result.fromLog {
			holes = append(holes, sinceLastLog...)
			sinceLastLog = nil
			hasSeenLog = true
		}
	}
	return holes
}

func holeBetween(before, after sequenceEntry) hole {
	during := period{
		start: toTime(before.at).Add(-numberingLag),
		end:   toTime(after.at).Add(numberingLag),
	}
	return hole{agent: after.agent, period: during}
}

func (t *Tree) sessionsByAgent() map[lineage.AgentID]*Session {
	sessions := map[lineage.AgentID]*Session{}
	for _, session := range t.Sessions {
		for agent := range session.Agents() {
			sessions[lineage.AgentID(agent.ID)] = session
		}
	}
	return sessions
}

// markHoles marks the sessions that have a hole, unless transcripts have all of their work.
func (b *Builder) markHoles(tree *Tree, holes []hole) {
	if len(holes) == 0 {
		return
	}
	sessions := tree.sessionsByAgent()
	for _, h := range holes {
		session := sessions[h.agent]
		if session == nil || session.Partial || session.IsTranscribed() {
			continue
		}
		session.Partial = !b.otherSessionMayFill(h, sessions)
	}
}

// otherSessionMayFill reports whether another session had a result during a hole.
// One process can run several sessions, so that result may have the missing number.
func (b *Builder) otherSessionMayFill(h hole, sessions map[lineage.AgentID]*Session) bool {
	own := sessions[h.agent]
	for _, entry := range b.sequenceDuring(h.period) {
		if entry.isResult() && sessions[entry.agent] != own {
			return true
		}
	}
	return b.ResultsElsewhere != nil && b.ResultsElsewhere(h.start, h.end)
}

// sequenceDuring returns the entries within a period, both ends included.
func (b *Builder) sequenceDuring(p period) []sequenceEntry {
	first := sort.Search(len(b.sequence), func(i int) bool { return !toTime(b.sequence[i].at).Before(p.start) })
	end := sort.Search(len(b.sequence), func(i int) bool { return toTime(b.sequence[i].at).After(p.end) })
	return b.sequence[first:max(first, end)]
}

// trimSequence drops old entries, if there are too many. It keeps the holes among them, which no late record will fill.
func (b *Builder) trimSequence(holes []hole) {
	if len(b.sequence) <= 2*keptSteps {
		return
	}
	b.sequence = slices.Delete(b.sequence, 0, len(b.sequence)-keptSteps)
	oldestKept := toTime(b.sequence[0].at)
	for _, h := range holes {
		if h.start.Before(oldestKept) {
			b.oldHoles = append(b.oldHoles, h)
		}
	}
}

// briefOutage is as long as a restart. A turn whose end was never recorded is unlikely to have ended in so short an outage.
const briefOutage = 5 * time.Second

// WasCutBy reports whether an outage of the collector may have taken records from the session: a turn was
// under way whose recorded calls do not make up its sum. The lost calls may have started other agents.
func (s *Session) WasCutBy(start, end time.Time) bool {
	outage := period{start: start, end: end}
	isLong := end.Sub(start) > briefOutage
	for agent := range s.Agents() {
		if agent.unreconciled.overlaps(outage) {
			return true
		}
		if isLong && agent.unended.overlaps(outage) {
			return true
		}
	}
	return false
}

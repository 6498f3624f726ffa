package agenttree

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file finds the sessions that lack records, where no turn's sum says how much is missing.

// mark is a tool's result with its sequence number or, with none, the start of a thread.
type mark struct {
	agent    lineage.AgentID
	at       event.Time
	sequence int64
	logged   bool
}

func markOf(e event.Event) (mark, bool) {
	switch e := e.(type) {
	case *event.ToolResult:
		return mark{e.Agent, e.End, e.Sequence, e.Source == event.FromLog}, e.Sequence != 0
	case event.Idle:
		return mark{agent: e.Agent, at: e.At}, e.IsThreadStart()
	}
	return mark{}, false
}

// hole is a time in which an agent's process numbered a result that its session lacks.
type hole struct {
	agent lineage.AgentID
	period
}

// findHoles sorts the marks by time. A top agent's start may be that of a new process, which counts from 1.
func findHoles(tree *Tree, marks []mark) (holes []hole) {
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Compare(a.at, b.at) })
	sessions, runs := tree.sessionsByAgent(), map[*Session][]mark{}
	for _, m := range marks {
		switch session := sessions[m.agent]; {
		case session == nil:
		case m.sequence != 0:
			runs[session] = append(runs[session], m)
		case string(m.agent) == session.Key():
			holes, runs[session] = appendHoles(holes, runs[session]), nil
		}
	}
	for _, run := range runs {
		holes = appendHoles(holes, run)
	}
	return holes
}

// numberingLag is how long after it got its number a result may be recorded, so that two threads' come in the other order.
const numberingLag = 100 * time.Millisecond

// appendHoles looks only between logs. Codex sends those in order, and may hold a span back for hours.
func appendHoles(holes []hole, run []mark) []hole {
	slices.SortFunc(run, func(a, b mark) int { return cmp.Compare(a.sequence, b.sequence) })
	var open []hole
	afterLog := false
	for i, m := range run {
		if afterLog && m.sequence > run[i-1].sequence+1 {
			open = append(open, hole{m.agent, period{toTime(run[i-1].at).Add(-numberingLag), toTime(m.at).Add(numberingLag)}})
		}
		if m.logged {
			holes, open, afterLog = append(holes, open...), nil, true
		}
	}
	return holes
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

// markPartial marks the sessions with a hole. One process can run several, so a hole counts only if no other had a result in that time.
func (b *Builder) markPartial(tree *Tree, holes []hole) {
	if len(holes) == 0 {
		return
	}
	sessions := tree.sessionsByAgent()
	for _, h := range holes {
		own := sessions[h.agent]
		if own == nil || own.Partial || own.IsTranscribed() {
			continue
		}
		first := sort.Search(len(b.marks), func(i int) bool { return !toTime(b.marks[i].at).Before(h.start) })
		last := max(first, sort.Search(len(b.marks), func(i int) bool { return toTime(b.marks[i].at).After(h.end) }))
		own.Partial = !slices.ContainsFunc(b.marks[first:last], func(m mark) bool { return m.sequence != 0 && sessions[m.agent] != own }) &&
			(b.ResultsElsewhere == nil || !b.ResultsElsewhere(h.start, h.end))
	}
}

// IsTranscribed reports whether transcripts have all of the session's work, so that no record that telemetry lacks is missed.
func (s *Session) IsTranscribed() bool {
	for agent := range s.Agents() {
		if !agent.Transcribed && !agent.Unused() {
			return false
		}
	}
	return s.Tops[0].Transcribed
}

// briefOutage is one like a restart, in which a turn that was never heard again is unlikely to have ended.
const briefOutage = 5 * time.Second

// WasCutBy reports whether an outage of the collector may have taken records from the session: a turn was
// under way whose recorded calls do not make up its sum. The calls that it lost may have started other agents.
func (s *Session) WasCutBy(start, end time.Time) bool {
	overlaps := func(p period) bool { return p.start.Before(end) && start.Before(p.end) }
	for agent := range s.Agents() {
		if slices.ContainsFunc(agent.unreconciled, overlaps) || (end.Sub(start) > briefOutage && slices.ContainsFunc(agent.unended, overlaps)) {
			return true
		}
	}
	return false
}

package agenttree

import (
	"hash/maphash"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// lateness tells telemetry that comes too late for Update to use it as Build would. A repeat is never late.
//
// Codex sends its logs in order, so a log is late if later work of its agent has been emitted. It holds spans back as a
// matter of course, so a span is late only if it bears on a guess, or adds a step among the folded ones.
type lateness struct {
	agents map[lineage.AgentID]finalUntil
	// guessed has, for a turn, the latest end of what was emitted of it as a guess.
	guessed map[event.TurnID]event.Time
	// unmetered is the latest end of a call that was emitted with no usage. The span that has that names no turn.
	unmetered event.Time
	// unnamed covers the work that was emitted in turns with no ID, and named has the turns that spans have shown.
	unnamed event.Interval
	named   map[event.TurnID]bool
	// seen has a digest of each record that could have been late.
	seen map[uint64]struct{}
	seed maphash.Seed
}

// finalUntil is how far an agent's telemetry is final. Neither time ever moves back.
type finalUntil struct {
	emitted event.Time
	folded  time.Time
}

func newLateness() lateness {
	return lateness{
		agents:  map[lineage.AgentID]finalUntil{},
		guessed: map[event.TurnID]event.Time{},
		named:   map[event.TurnID]bool{},
		seen:    map[uint64]struct{}{},
		seed:    maphash.MakeSeed(),
	}
}

// noteEvent reports whether the event is late. It ignores those that change no figure.
func (l *lateness) noteEvent(e event.Event) (isLate bool) {
	switch e := e.(type) {
	case event.Prompt:
		return l.noteLog(e, e.Agent, e.At)
	case event.Attempt:
		return e.Source == event.FromLog && e.Cause.Type != "" && l.noteLog(e, e.Agent, e.End)
	case event.Usage:
		return !e.Warmup && l.noteLog(e, e.Agent, e.At)
	case event.Decision:
		return l.noteLog(e, e.Agent, e.At)
	case *event.ToolResult:
		return e.Source == event.FromLog && l.noteLog(*e, e.Agent, e.End)
	case event.Idle:
		return e.Outcome != "" && l.noteLog(e, e.Agent, e.At)
	case event.ModelSpan:
		return l.noteSpan(e.Span, e.Turn, e.Interval)
	case event.ToolSpan:
		return e.Turn != "" && l.noteSpan(e.Span, e.Turn, e.Interval)
	case event.TurnSpan:
		return l.noteSpan(e.Span, e.Turn, e.Interval)
	case event.Round:
		return l.noteSpan(e, e.Turn, e.Interval)
	case event.Node:
		return e.Kind == event.UsageNode && l.isNew(e) && e.Detail.At <= l.unmetered
	case event.TurnNote:
		return e.Source == event.FromSpan && l.noteSpan(e, e.Turn, e.During)
	}
	return false
}

// isNew takes any value that tells one record from all others.
func (l *lateness) isNew(identity any) bool {
	digest := maphash.Comparable(l.seed, identity)
	_, isRepeat := l.seen[digest]
	l.seen[digest] = struct{}{}
	return !isRepeat
}

func (l *lateness) noteLog(identity any, agent lineage.AgentID, at event.Time) (isLate bool) {
	return l.isNew(identity) && at < l.agents[agent].emitted
}

func (l *lateness) noteSpan(identity any, turn event.TurnID, during event.Interval) (isLate bool) {
	if !l.isNew(identity) {
		return false
	}
	// Some releases' spans name no agent, so the unnamed work may be anyone's.
	namesWork := !l.named[turn] && during.Start < l.unnamed.End && l.unnamed.Start < during.End
	l.named[turn] = true
	until, hasGuess := l.guessed[turn]
	return namesWork || (hasGuess && during.Start <= until)
}

// noteOutput takes what the assembler has just emitted or left waiting, and reports whether any of it is late.
func (l *lateness) noteOutput(emitted, waiting []agentspan.Span) (isLate bool) {
	for i := range waiting {
		isLate = isLate || l.isBehindFold(&waiting[i])
	}
	for i := range emitted {
		span := &emitted[i]
		isLate = isLate || l.isBehindFold(span)
		final := l.agents[span.Agent.Agent]
		final.emitted = max(final.emitted, span.End)
		l.agents[span.Agent.Agent] = final
		if lacksUsage(span) {
			l.unmetered = max(l.unmetered, span.End)
		}
		switch {
		case span.Background:
		case span.Turn == "":
			l.unnamed.Cover(span.Interval)
		case isGuess(span):
			l.guessed[span.Turn] = max(l.guessed[span.Turn], span.End)
		}
	}
	return isLate
}

// isBehindFold spares spawns, which are never folded.
func (l *lateness) isBehindFold(span *agentspan.Span) bool {
	return span.Tool.Kind != event.SpawnTool && isFolded(toTime(span.End), l.agents[span.Agent.Agent].folded)
}

// isGuess reports a span that says what it does only because some record has not come.
func isGuess(span *agentspan.Span) bool {
	switch span.Operation {
	case agentspan.InvokeAgent:
		// The call that an interrupt cut off has no log, and its span may be held.
		return span.Outcome == event.Incomplete || span.Outcome == event.Interrupted
	case agentspan.Chat:
		return span.Summed || lacksUsage(span)
	default:
		return span.Cause.Refusal == event.HookBlocked
	}
}

func lacksUsage(span *agentspan.Span) bool {
	return span.Operation == agentspan.Chat && span.Unmetered() && span.Cause.Type == ""
}

// noteFold takes the time until which an agent's steps have been folded.
func (l *lateness) noteFold(agent lineage.AgentID, until time.Time) {
	final := l.agents[agent]
	final.folded = latest(final.folded, until)
	l.agents[agent] = final
}

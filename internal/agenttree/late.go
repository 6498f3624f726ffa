package agenttree

import (
	"hash/maphash"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// lateness detects telemetry that comes too late for Update to use it as Build would. A repeated record is never late.
//
// Codex sends its logs in order, so a log is late if later work of its agent is final. Codex holds spans back as a
// matter of course, so a span is late only if it bears on a guess, or adds a step among the folded ones.
type lateness struct {
	agents map[lineage.AgentID]progress
	// guessedUntil has, for each turn, the latest end among its spans that became final as a guess.
	guessedUntil map[event.TurnID]event.Time
	// unmeteredUntil is the latest end of a model call that became final with no usage.
	// It is one time for all turns, since the span that has the usage names no turn.
	unmeteredUntil event.Time
	// unnamedWork covers the work that became final in turns with no ID.
	unnamedWork event.Interval
	// namedTurns has the turns that Codex's spans have named.
	namedTurns map[event.TurnID]bool
	// seen has a digest of each record that could have been late.
	seen map[uint64]struct{}
	seed maphash.Seed
}

// progress is how far an agent's telemetry is final, and how far it is folded. Neither time ever moves back.
type progress struct {
	finalUntil  event.Time
	foldedUntil time.Time
}

func newLateness() lateness {
	return lateness{
		agents:       map[lineage.AgentID]progress{},
		guessedUntil: map[event.TurnID]event.Time{},
		namedTurns:   map[event.TurnID]bool{},
		seen:         map[uint64]struct{}{},
		seed:         maphash.MakeSeed(),
	}
}

// noteEvent remembers an event, and reports whether it is late. It ignores the events that change no figure.
func (l *lateness) noteEvent(e event.Event) (isLate bool) {
	switch e := e.(type) {
	case event.Prompt:
		return l.noteLog(e, e.Agent, e.At)
	case event.Attempt:
		isLoggedFailure := e.Source == event.FromLog && e.Cause.Type != ""
		return isLoggedFailure && l.noteLog(e, e.Agent, e.End)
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
		return e.Kind == event.UsageNode && l.noteUsageSpan(e, e.Detail.At)
	case event.TurnNote:
		return e.Source == event.FromSpan && l.noteSpan(e, e.Turn, e.During)
	}
	return false
}

// remember reports whether a record is new. Its identity is any comparable value that tells it from all other records.
func (l *lateness) remember(identity any) (isNew bool) {
	digest := maphash.Comparable(l.seed, identity)
	_, isRepeat := l.seen[digest]
	l.seen[digest] = struct{}{}
	return !isRepeat
}

func (l *lateness) noteLog(identity any, agent lineage.AgentID, at event.Time) (isLate bool) {
	isNew := l.remember(identity)
	return isNew && at < l.agents[agent].finalUntil
}

func (l *lateness) noteUsageSpan(identity any, at event.Time) (isLate bool) {
	isNew := l.remember(identity)
	return isNew && at <= l.unmeteredUntil
}

func (l *lateness) noteSpan(identity any, turn event.TurnID, during event.Interval) (isLate bool) {
	isNew := l.remember(identity)
	if !isNew {
		return false
	}
	// Some releases' spans name no agent, so the unnamed work of any agent may belong to this turn.
	overlapsUnnamedWork := during.Start < l.unnamedWork.End && l.unnamedWork.Start < during.End
	mayNameFinalWork := overlapsUnnamedWork && !l.namedTurns[turn]
	l.namedTurns[turn] = true

	guessedUntil, hasGuess := l.guessedUntil[turn]
	bearsOnGuess := hasGuess && during.Start <= guessedUntil
	return mayNameFinalWork || bearsOnGuess
}

// noteOutput takes the spans that the assembler has just made final or left waiting, and reports whether any of them is late.
func (l *lateness) noteOutput(final, waiting []agentspan.Span) (isLate bool) {
	for i := range waiting {
		isLate = isLate || l.isBehindFold(&waiting[i])
	}
	for i := range final {
		isLate = isLate || l.isBehindFold(&final[i])
		l.noteFinal(&final[i])
	}
	return isLate
}

// noteFinal remembers what later records could still say against a span that has become final.
func (l *lateness) noteFinal(span *agentspan.Span) {
	agent := l.agents[span.Agent.Agent]
	agent.finalUntil = max(agent.finalUntil, span.End)
	l.agents[span.Agent.Agent] = agent
	if lacksUsage(span) {
		l.unmeteredUntil = max(l.unmeteredUntil, span.End)
	}
	switch {
	case span.Background:
		// A background call is no part of any turn's work.
	case span.Turn == "":
		l.unnamedWork.Cover(span.Interval)
	case isGuess(span):
		l.guessedUntil[span.Turn] = max(l.guessedUntil[span.Turn], span.End)
	}
}

// noteFold takes the time until which an agent's steps have been folded.
func (l *lateness) noteFold(id lineage.AgentID, until time.Time) {
	agent := l.agents[id]
	agent.foldedUntil = latest(agent.foldedUntil, until)
	l.agents[id] = agent
}

// isBehindFold reports whether a span belongs among its agent's folded steps. A spawn never does.
func (l *lateness) isBehindFold(span *agentspan.Span) bool {
	if span.Tool.Kind == event.SpawnTool {
		return false
	}
	return isFolded(toTime(span.End), l.agents[span.Agent.Agent].foldedUntil)
}

// isGuess reports whether a span may say what it does only because some record has not come.
func isGuess(span *agentspan.Span) bool {
	switch span.Operation {
	case agentspan.InvokeAgent:
		// The call that an interrupt cut off has no log, and Codex may be holding its span back.
		return span.Outcome == event.Incomplete || span.Outcome == event.Interrupted
	case agentspan.Chat:
		return span.Summed || lacksUsage(span)
	default:
		return span.Cause.Refusal == event.HookBlocked
	}
}

// lacksUsage reports whether a span is a model call that did not fail, and yet has no usage.
func lacksUsage(span *agentspan.Span) bool {
	return span.Operation == agentspan.Chat && span.Unmetered() && span.Cause.Type == ""
}

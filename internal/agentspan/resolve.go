package agentspan

import (
	"cmp"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// The files named resolve*.go answer where things belong, and change nothing. Between agents they compare only IDs.
// Times place only an agent's own work in its own turns. This file finds the turn of some work.

// certainty tells the scheduler how long to wait before it accepts an answer.
type certainty uint8

const (
	// pending answers are a last resort: the evidence for a better one can take as long as a turn.
	pending certainty = iota
	// fallback answers stand once Settle has passed.
	fallback
	// known answers stand at once.
	known
)

// promptLead is how long before its turn's first record a prompt may be logged.
const promptLead = event.Time(2 * time.Second)

// turnNamed returns an agent's own turn with a name, or nil.
func (as *Assembler) turnNamed(name event.TurnID, a *agent) *turn {
	if name == "" {
		return nil
	}
	if t := as.turns[turnID(name)]; t == nil || t.agent == a {
		return t
	}
	return as.turns[rivalTurnID(name, a.id())]
}

// turnOf returns the turn of some work, or nil if it fits none.
func (as *Assembler) turnOf(w *work, at event.Time) (*turn, certainty) {
	if t := as.turnNamed(w.named, w.agent); t != nil {
		return t, known
	}
	t, confidence := w.agent.turnAt(at, w.Trace)
	if t == nil || confidence == known {
		return t, confidence
	}
	isOfOtherLaunch := t.launch != nil && t.launch.passed() != w.launch.passed()
	if isOfOtherLaunch {
		return nil, w.agent.certaintyOfNoMatch()
	}
	return t, confidence
}

// turnAt returns the turn that an agent was in at a time on its own clock. The trace is Codex's, if known.
func (a *agent) turnAt(at event.Time, trace lineage.TraceID) (*turn, certainty) {
	if last := a.lastRunBy(at); last != nil {
		if last.name != "" && at <= last.End {
			return last, known
		}
		over := last.overAt()
		idleSince := cmp.Or(over, last.doneAt())
		if task := a.taskAfter(idleSince); task != nil && task.Start <= at {
			return task, fallback
		}
		mayStillRun := over == 0 || at <= over
		if mayStillRun && last.mayBeIn(trace) {
			return last, fallback
		}
	}
	if next := a.firstRunAfter(at); next != nil && next.mayHaveBegun(at) && next.mayBeIn(trace) {
		return next, fallback
	}
	return nil, a.certaintyOfNoMatch()
}

// lastRunBy returns the last turn that has run and had started by a time, or nil.
func (a *agent) lastRunBy(at event.Time) *turn {
	for _, t := range slices.Backward(a.turnsUntil(at)) {
		if t.hasRun() {
			return t
		}
	}
	return nil
}

// firstRunAfter returns the first turn that has run and started after a time, or nil.
func (a *agent) firstRunAfter(at event.Time) *turn {
	for _, t := range a.turnsAfter(at) {
		if t.hasRun() {
			return t
		}
	}
	return nil
}

// mayHaveBegun reports whether a turn may have been under way before its known start, because its first spans are held back.
// A prompt in between shows that it was not.
func (t *turn) mayHaveBegun(at event.Time) bool {
	if t.state != running || t.name == "" {
		return false
	}
	isStartKnown := t.request != nil || t.initial || t.progress.spanEnd != 0
	if isStartKnown {
		return false
	}
	between := event.Interval{Start: at + 1, End: t.Start}
	lastPrompt := t.agent.timeline.lastAttempt(between, func(a attempt) bool { return a.kind == prompted })
	return lastPrompt == attempt{}
}

// certaintyOfNoMatch is that of an answer that no record supports. If the session sends spans, a better one may come when a turn ends.
func (a *agent) certaintyOfNoMatch() certainty {
	if a.session.sources.Has(event.FromSpan) {
		return pending
	}
	return fallback
}

// hasRun reports whether a turn is more than mentioned. It takes a hook's word only where there are no spans to say better.
func (t *turn) hasRun() bool {
	if t.Start == 0 {
		return false
	}
	if t.state != mentioned {
		return true
	}
	return t.claim == byHook && !t.agent.session.sources.Has(event.FromSpan)
}

// mayBeIn reports whether one of Codex's traces is the turn's, or either of the two is unknown.
func (t *turn) mayBeIn(trace lineage.TraceID) bool {
	return trace == (lineage.TraceID{}) || !t.hasSpans() || t.trace == trace
}

// taskAfter returns the turn that a message asked for after the agent fell idle, unless another turn ran first.
// It returns nil for the time 0, which means that the agent has not fallen idle.
func (a *agent) taskAfter(idleSince event.Time) *turn {
	if idleSince == 0 {
		return nil
	}
	for _, t := range a.turnsAfter(idleSince - 1) {
		if t.hasRun() {
			break
		}
		if t.claim != byHook {
			return t
		}
	}
	return nil
}

// turnOfPrompt returns the turn that a prompt starts or steers, or nil.
func (as *Assembler) turnOfPrompt(p *prompt) (*turn, certainty) {
	t, confidence := p.agent.turnAt(p.Start, p.Trace)
	isInUnnamedTurn := t != nil && t.name == "" && p.Start <= t.End
	if confidence == known || isInUnnamedTurn {
		return t, known
	}
	next := p.agent.firstRunAfter(p.Start)
	startsNext := next != nil && next.Start <= p.Start+promptLead && next.mayBeIn(p.Trace)
	if startsNext {
		return next, fallback
	}
	if t == nil || t.name == "" {
		return nil, p.agent.certaintyOfNoMatch()
	}
	return t, confidence
}

// turnAbove returns the name of the turn that a call's own span is within.
func (as *Assembler) turnAbove(c *call) event.TurnID {
	for _, n := range as.climb(lineage.NewSpan(c.toolSpan.Trace, c.codexParent)) {
		if name := n.details().Turn; name != "" {
			return name
		}
	}
	return ""
}

// isOwnModel reports whether a model is one that the turn is known to have used.
func (t *turn) isOwnModel(model string) bool {
	return model == "" || len(t.models) == 0 || slices.Contains(t.models, model)
}

// isBackground reports whether a chat summarises an old session, which Codex logs under the current root.
// Another model is not enough: the chat's request must be in a trace that is neither the turn's nor a prompt's.
func (t *turn) isBackground(c *chat) bool {
	if c.agent.lineage.Scope != lineage.ScopeRoot || t.isOwnModel(c.model.Name) {
		return false
	}
	isInOtherTrace := c.Trace != (lineage.TraceID{}) && c.Trace != t.trace
	if !isInOtherTrace {
		return false
	}
	isPromptInTrace := func(a attempt) bool { return a.kind == prompted && a.Trace == c.Trace }
	return !slices.ContainsFunc(c.agent.timeline.attempts, isPromptInTrace)
}

package agenttree

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

const outcomeFailed = string(event.Failed)

// Severity is how much a problem matters. The empty one is no problem.
type Severity string

// The severities.
const (
	Warning Severity = "warn"
	Failure Severity = "bad"
)

// Problem is something about a session or an agent that deserves a look.
type Problem struct {
	Severity Severity
	Text     string
}

type problems []Problem

func (p problems) with(applies bool, severity Severity, text string) problems {
	if applies {
		return append(p, Problem{severity, text})
	}
	return p
}

func isCutShort(state string) bool {
	return slices.Contains([]event.Outcome{event.Interrupted, event.Incomplete}, event.Outcome(state))
}

// Problems lists the session's, the worst first.
func (s Summary) Problems() []Problem {
	return problems{}.
		with(s.Failed > 0, Failure, "failures in "+english.Plural(s.Failed, "agent", "")).
		with(isCutShort(s.State), Warning, s.State).
		with(s.FailedCalls > 0, Warning, english.Plural(s.FailedCalls, "failed call", "")).
		with(s.Unlinked > 0, Warning, fmt.Sprint(s.Unlinked, " unlinked")).
		with(s.Partial, Warning, "partly known")
}

// Problems lists the agent's, the worst first.
func (a *Agent) Problems() []Problem {
	failed, calls := a.State == outcomeFailed, a.FailedCalls()
	if failed {
		calls -= a.failedCalls[a.Cause] // the call that made it fail is no second problem
	}
	return problems{}.
		with(failed, Failure, cmp.Or(a.Cause.Describe(), a.State)).
		with(isCutShort(a.State), Warning, a.State).
		with(!failed && a.FailedTurns > 0, Warning, "an earlier turn failed").
		with(a.RefusedSpawns > 0, Warning, english.Plural(a.RefusedSpawns, "spawn", "")+" refused").
		with(calls > 0, Warning, english.Plural(calls, "failed call", "")).
		with(a.LacksEdge(), Warning, "spawn call unknown")
}

// Severity is that of one of the agent's steps.
func (a *Agent) Severity(step *Step) Severity {
	switch {
	case step.Outcome == outcomeFailed || step.SpawnStatus == string(stamp.Failed) || (step.Kind != StepTurn && step.Cause.Type != ""):
		return Failure
	case len(step.Retried) > 0, isCutShort(step.Outcome) && (!step.Open || a.State != StateRunning):
		return Warning
	}
	return ""
}

// FailedCalls counts the model and tool calls that have a cause, but for refused spawns.
func (t *Tally) FailedCalls() (calls int) {
	for _, n := range t.failedCalls {
		calls += n
	}
	return calls
}

// Failed tells whether any turn of the agent failed, or a spawn of its was refused.
func (a *Agent) Failed() bool { return a.Outcome == outcomeFailed || a.FailedTurns+a.RefusedSpawns > 0 }

// HadFailure also counts any call that failed.
func (a *Agent) HadFailure() bool { return a.Failed() || a.FailedCalls() > 0 }

// LacksEdge tells whether the agent should have an exact edge and has none.
func (a *Agent) LacksEdge() bool {
	return a.Gap != "" && a.Gap != GapInternal && a.Gap != GapClient && !a.Idle()
}

// Idle tells whether a thread of unknown origin did nothing at all. An
// interrupt in the middle of a spawn leaves such a thread. Had the spawn
// succeeded, its call would show that a child is missing.
func (a *Agent) Idle() bool {
	return a.Gap == GapUnknownOrigin && !a.lacking && a.Outcome == "" && len(a.Steps)+len(a.Children) == 0
}

// Unused tells whether Codex prepared a side thread and never gave it work.
func (a *Agent) Unused() bool {
	return a.Side != "" && a.Outcome == "" && len(a.Steps)+len(a.Children) == 0
}

// Remark says what is notable about a step, beside its outcome and cause.
func (s *Step) Remark() string {
	switch retries := len(s.Retried); {
	case s.TimedOut:
		return "timed out"
	case retries > 1:
		return fmt.Sprintf("retried %d times after %s", retries, s.Retried[retries-1].Describe())
	case retries == 1:
		return "retried after " + s.Retried[0].Describe()
	}
	return ""
}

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

// Problem is something about a session or an agent that a reader should know.
type Problem struct {
	Severity Severity
	Text     string
	// WentWrong marks what `--failed` finds: a failed turn, a refused spawn, or an agent that is stuck.
	WentWrong bool
}

type problems []Problem

func (p problems) wentWrong(applies bool, severity Severity, text string) problems {
	if applies {
		return append(p, Problem{Severity: severity, Text: text, WentWrong: true})
	}
	return p
}

func (p problems) with(applies bool, severity Severity, text string) problems {
	if applies {
		return append(p, Problem{Severity: severity, Text: text})
	}
	return p
}

// withFailedCalls gives the count no severity, as commands fail in every healthy session.
func (p problems) withFailedCalls(calls int) problems {
	return p.with(calls > 0, "", english.Plural(calls, "failed call", ""))
}

func isCutShort(state string) bool {
	return slices.Contains([]event.Outcome{event.Interrupted, event.Incomplete}, event.Outcome(state))
}

// Problems lists the session's, the worst first.
func (s Summary) Problems() []Problem {
	return problems{}.
		wentWrong(s.Failed > 0, Failure, "failures in "+english.Plural(s.Failed, "agent", "")).
		with(isCutShort(s.State), Warning, s.State).
		with(s.Unlinked > 0, Warning, fmt.Sprint(s.Unlinked, " unlinked")).
		with(s.Partial, Warning, "partly known").
		withFailedCalls(s.FailedCalls)
}

// Problems lists the agent's, the worst first.
func (a *Agent) Problems() []Problem {
	failed := a.Outcome == outcomeFailed
	streak, stuck := a.Stuck()
	return problems{}.
		wentWrong(failed, Failure, cmp.Or(a.Cause.Describe(), a.Outcome)).
		wentWrong(!failed && a.FailedTurns > 0, Warning, "an earlier turn failed").
		wentWrong(a.RefusedSpawns > 0, Warning, english.Plural(a.RefusedSpawns, "spawn", "")+" refused").
		wentWrong(stuck, Warning, streak.Describe()).
		with(isCutShort(a.State), Warning, a.State).
		with(a.LacksEdge(), Warning, "spawn call unknown").
		withFailedCalls(a.FailedCalls())
}

// Describe gives "exec_command failed 6 times in a row".
func (s Streak) Describe() string {
	return fmt.Sprintf("%s failed %d times in a row", s.Tool, s.Length)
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

// WentWrong tells whether a turn of the agent failed, a spawn of its was refused, or it got stuck. A failed call alone is none of those.
func (a *Agent) WentWrong() bool {
	_, stuck := a.Stuck()
	return a.Outcome == outcomeFailed || a.FailedTurns > 0 || a.RefusedSpawns > 0 || stuck
}

// LacksEdge tells whether the agent should have an exact edge and has none.
func (a *Agent) LacksEdge() bool {
	return a.Gap != "" && a.Gap != GapInternal && a.Gap != GapClient && !a.Idle()
}

// Idle tells whether a thread of unknown origin did nothing at all. An
// interrupt in the middle of a spawn leaves such a thread. Had the spawn
// succeeded, its call would show that a child is missing.
func (a *Agent) Idle() bool {
	return a.Gap == GapUnknownOrigin && !a.Lacking && a.Outcome == "" && len(a.Steps)+len(a.Children) == 0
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

package agenttree

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize/english"
)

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

// appendFailedCalls adds a count that has no severity, as commands fail in every healthy session.
func appendFailedCalls(problems []Problem, calls int) []Problem {
	if calls == 0 {
		return problems
	}
	return append(problems, Problem{Text: english.Plural(calls, "failed call", "")})
}

// isCutShort reports whether a state or an outcome is that of a turn which neither completed nor failed.
func isCutShort(state string) bool {
	return state == outcomeInterrupted || state == outcomeIncomplete
}

// Problems lists the session's problems, the worst first.
func (s Summary) Problems() []Problem {
	problems := []Problem{}
	if s.Failed > 0 {
		text := "failures in " + english.Plural(s.Failed, "agent", "")
		problems = append(problems, Problem{Severity: Failure, Text: text, WentWrong: true})
	}
	if isCutShort(s.State) {
		problems = append(problems, Problem{Severity: Warning, Text: s.State})
	}
	if s.Unlinked > 0 {
		problems = append(problems, Problem{Severity: Warning, Text: fmt.Sprint(s.Unlinked, " unlinked")})
	}
	if s.Partial {
		problems = append(problems, Problem{Severity: Warning, Text: "partly known"})
	}
	return appendFailedCalls(problems, s.FailedCalls)
}

// Problems lists the agent's problems, the worst first.
func (a *Agent) Problems() []Problem {
	problems := []Problem{}
	switch {
	case a.Outcome == outcomeFailed:
		text := cmp.Or(a.Cause.Describe(), a.Outcome)
		problems = append(problems, Problem{Severity: Failure, Text: text, WentWrong: true})
	case a.FailedTurns > 0:
		problems = append(problems, Problem{Severity: Warning, Text: "an earlier turn failed", WentWrong: true})
	}
	if a.RefusedSpawns > 0 {
		text := english.Plural(a.RefusedSpawns, "spawn", "") + " refused"
		problems = append(problems, Problem{Severity: Warning, Text: text, WentWrong: true})
	}
	if streak, stuck := a.Stuck(); stuck {
		problems = append(problems, Problem{Severity: Warning, Text: streak.Describe(), WentWrong: true})
	}
	if isCutShort(a.State) {
		problems = append(problems, Problem{Severity: Warning, Text: a.State})
	}
	if a.LacksEdge() {
		problems = append(problems, Problem{Severity: Warning, Text: "spawn call unknown"})
	}
	return appendFailedCalls(problems, a.FailedCalls())
}

// Describe gives "exec_command failed 6 times in a row".
func (s Streak) Describe() string {
	return fmt.Sprintf("%s failed %d times in a row", s.Tool, s.Length)
}

// Severity returns the severity of one of the agent's steps.
func (a *Agent) Severity(step *Step) Severity {
	callHasCause := step.Kind != StepTurn && step.hasCause()
	if step.Outcome == outcomeFailed || step.SpawnStatus == spawnFailed || callHasCause {
		return Failure
	}
	isStillRunning := step.Open && a.State == StateRunning
	wasCutShort := isCutShort(step.Outcome) && !isStillRunning
	if wasCutShort || len(step.Retried) > 0 {
		return Warning
	}
	return ""
}

// WentWrong reports whether a turn of the agent failed, one of its spawns was refused, or it got stuck.
// A failed call alone does not count.
func (a *Agent) WentWrong() bool {
	_, stuck := a.Stuck()
	return a.Outcome == outcomeFailed || a.FailedTurns > 0 || a.RefusedSpawns > 0 || stuck
}

// Remark says what is notable about a step, beside its outcome and cause.
func (s *Step) Remark() string {
	retries := len(s.Retried)
	switch {
	case s.TimedOut:
		return "timed out"
	case retries > 1:
		return fmt.Sprintf("retried %d times after %s", retries, s.Retried[retries-1].Describe())
	case retries == 1:
		return "retried after " + s.Retried[0].Describe()
	}
	return ""
}

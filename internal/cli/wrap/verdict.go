package wrap

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// The exit codes of wrap's own. From 124 on they are those of timeout(1).
const (
	exitAgentFailed = 123
	exitLimit       = 124
	exitOwnError    = 125
	exitCannotStart = 126
	exitNotFound    = 127
)

// status is how a run ended, as --json names it.
type status string

const (
	statusCompleted   status = "completed"
	statusCodexFailed status = "codex_failed"
	statusAgentFailed status = "agent_failed"
	// statusStopped is a run that a limit cut short, and statusOverLimit one that passed a limit and had ended by itself.
	statusStopped   status = "stopped"
	statusOverLimit status = "over_limit"
	// statusUnchecked is a run that succeeded, and of which too little is known to say that it kept to wrap's flags.
	statusUnchecked  status = "unchecked"
	statusNotStarted status = "not_started"
)

// headlines say the same to people.
var headlines = map[status]string{
	statusCompleted:   "Codex finished",
	statusCodexFailed: "Codex failed",
	statusAgentFailed: "Codex finished, but a subagent did not",
	statusStopped:     "stopped Codex",
	statusOverLimit:   "Codex had ended by itself, but over its limit",
	statusUnchecked:   "Codex finished, but could not be checked",
	statusNotStarted:  "did not start Codex",
}

// verdict is wrap's last word on a run. The exit code, the message, the summary and the JSON all come from it.
type verdict struct {
	status status
	// reason continues the headline. It has names from the run, and no content. Only statusCompleted has none.
	reason string
	code   int
	// limit is set if a limit is the reason.
	limit *limit.Verdict
	// codex is nil if Codex did not start.
	codex *os.ProcessState
}

// isCodexs reports that the exit code is Codex's own, of which wrap says nothing.
func (v verdict) isCodexs() bool { return v.status == statusCompleted || v.status == statusCodexFailed }

// notStarted is for an error of wrap's own, unless the error has an exit code.
func notStarted(err error) verdict {
	v := verdict{status: statusNotStarted, reason: err.Error(), code: exitOwnError}
	if chosen, hasCode := errors.AsType[*exit.Error](err); hasCode {
		v.code = chosen.Code
	}
	return v
}

func byLimit(s status, reached *limit.Verdict) verdict {
	v := verdict{status: s, reason: reached.Reason, code: exitLimit, limit: reached}
	if s == statusUnchecked {
		v.code = exitOwnError
	}
	return v
}

// judge takes what the limits say of a run that has ended by itself.
func judge(ended result, reached *limit.Verdict, tree *agenttree.Tree, o options) verdict {
	switch {
	case reached != nil && !reached.IsUnknown:
		return byLimit(statusOverLimit, reached)
	case !ended.state.Success():
		return verdict{status: statusCodexFailed, reason: ended.state.String(), code: exitCodeOf(ended.state)}
	case reached != nil:
		return byLimit(statusUnchecked, reached)
	case o.failOnAgentFailure:
		return judgeSubagents(tree)
	}
	return verdict{status: statusCompleted}
}

// exitCodeOf counts a signal as a shell does.
func exitCodeOf(state *os.ProcessState) int {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// judgeSubagents does not pass a run of which it saw nothing.
func judgeSubagents(tree *agenttree.Tree) verdict {
	if len(tree.Sessions) == 0 {
		return verdict{status: statusUnchecked, reason: "--fail-on-agent-failure saw no agent of this run", code: exitOwnError}
	}
	var failed, cutOff []string
	for agent := range tree.Agents() {
		isSubagent := agent.Side == "" && agent.ID != agent.SessionID && agent.Gap != agenttree.GapClient
		if !isSubagent {
			continue
		}
		switch event.Outcome(agent.Outcome) {
		case event.Failed:
			failed = append(failed, view.Label(agent))
		case event.Interrupted, event.Incomplete:
			cutOff = append(cutOff, view.Label(agent))
		default:
		}
	}
	var reasons []string
	if len(failed) > 0 {
		reasons = append(reasons, "the last turn failed in "+listNames(failed))
	}
	if len(cutOff) > 0 {
		reasons = append(reasons, "the last turn was cut off in "+listNames(cutOff))
	}
	if len(reasons) == 0 {
		return verdict{status: statusCompleted}
	}
	return verdict{status: statusAgentFailed, reason: strings.Join(reasons, "; "), code: exitAgentFailed}
}

func listNames(names []string) string {
	const mostNamed = 10
	if len(names) <= mostNamed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:mostNamed], ", "), len(names)-mostNamed)
}

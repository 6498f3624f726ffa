package event

import (
	"cmp"
	"fmt"
	"strings"
)

// ErrorType is a value of error.type.
type ErrorType string

// The error types.
const (
	ContextWindowExceeded ErrorType = "context_window_exceeded"
	QuotaExceeded         ErrorType = "quota_exceeded"
	BudgetExceeded        ErrorType = "budget_exceeded"
	Overloaded            ErrorType = "overloaded"
	PolicyRefused         ErrorType = "policy_refused"
	RateLimited           ErrorType = "rate_limited"
	Unauthorized          ErrorType = "unauthorized"
	BadRequest            ErrorType = "bad_request"
	ServerError           ErrorType = "server_error"
	ConnectionFailed      ErrorType = "connection_failed"
	StreamFailed          ErrorType = "stream_failed"
	SpawnRefused          ErrorType = "spawn_refused"
	Denied                ErrorType = "denied"
	ToolFailed            ErrorType = "tool_failed"
	ToolAborted           ErrorType = "tool_aborted"
	NonzeroExit           ErrorType = "nonzero_exit"
	OtherError            ErrorType = "_OTHER"
)

// The types of a turn that `guard` has interrupted. No span has them, as Codex does not say who interrupts a turn.
const (
	OverMaxCost ErrorType = "max_cost"
	OverMaxPlan ErrorType = "max_plan"
)

// Refusal is the reason for a SpawnRefused, and a value of codex.spawn_refusal.
type Refusal string

// The refusals.
const (
	DepthLimit   Refusal = "depth_limit"
	ThreadLimit  Refusal = "thread_limit"
	NameTaken    Refusal = "name_taken"
	UnknownModel Refusal = "unknown_model"
	UnknownRole  Refusal = "unknown_role"
	BadArguments Refusal = "bad_arguments"
	HookBlocked  Refusal = "hook_blocked"
)

// Cause explains a failure with no content. The zero Cause is no failure.
type Cause struct {
	Type       ErrorType `json:"type,omitzero"`
	HTTPStatus int64     `json:"http_status,omitzero"`
	ExitCode   int64     `json:"exit_code,omitzero"`
	Refusal    Refusal   `json:"refusal,omitzero"`
	// Reached and Limit are in US dollars for OverMaxCost, and in percent for OverMaxPlan.
	Reached float64 `json:"reached,omitzero"`
	Limit   float64 `json:"limit,omitzero"`
}

// IsStop reports the cause of a turn that `guard` has interrupted.
func (c Cause) IsStop() bool { return c.Type == OverMaxCost || c.Type == OverMaxPlan }

// DescribeStop gives "at $5.20 of $5.00", for a cause that IsStop.
func (c Cause) DescribeStop() string {
	if c.Type == OverMaxPlan {
		return fmt.Sprintf("at %g%% of the plan, with %g%% allowed", c.Reached, c.Limit)
	}
	return fmt.Sprintf("at $%.2f of $%.2f", c.Reached, c.Limit)
}

// plainWords has the values that do not read well with a space for each underscore.
var plainWords = map[string]string{
	string(ContextWindowExceeded): "context window full",
	string(QuotaExceeded):         "usage limit reached",
	string(PolicyRefused):         "refused by policy",
	string(ToolAborted):           "interrupted",
	string(NonzeroExit):           "command failed",
	string(OtherError):            "unknown error",
	string(DepthLimit):            "nested too deep",
	string(ThreadLimit):           "too many agents",
	string(HookBlocked):           "blocked by a hook",
}

func inWords[Value ErrorType | Refusal](value Value) string {
	return cmp.Or(plainWords[string(value)], strings.ReplaceAll(string(value), "_", " "))
}

// Describe puts the cause in a few words, or none if nothing failed.
func (c Cause) Describe() string {
	if c.IsStop() {
		return "guard, " + c.DescribeStop()
	}
	var parts []string
	exitCodeSaysAll := c.Type == NonzeroExit && c.ExitCode != 0
	if c.Type != "" && !exitCodeSaysAll {
		parts = append(parts, inWords(c.Type))
	}
	if c.Refusal != "" {
		parts = append(parts, inWords(c.Refusal))
	}
	if c.HTTPStatus != 0 {
		parts = append(parts, fmt.Sprint("HTTP ", c.HTTPStatus))
	}
	if c.ExitCode != 0 {
		parts = append(parts, fmt.Sprint("exit code ", c.ExitCode))
	}
	return strings.Join(parts, ", ")
}

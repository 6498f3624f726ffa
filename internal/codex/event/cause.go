package event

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
}

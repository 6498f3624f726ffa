package codex

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/story"
)

// errorKinds translates the error_kind of a failed turn. It has only the kinds
// that say more than the failed request does: a 401 is http_connection_failed.
var errorKinds = map[string]story.ErrorType{
	"context_window_exceeded":           story.ContextWindowExceeded,
	"session_budget_exceeded":           story.BudgetExceeded,
	"usage_limit_exceeded":              story.QuotaExceeded,
	"api_key_spend_limit_exceeded":      story.QuotaExceeded,
	"project_spend_limit_exceeded":      story.QuotaExceeded,
	"organization_spend_limit_exceeded": story.QuotaExceeded,
	"rate_limit_exceeded":               story.RateLimited,
	"server_overloaded":                 story.Overloaded,
	"flex_unavailable":                  story.Overloaded,
	"policy_capacity_unavailable":       story.Overloaded,
	"cyber_policy":                      story.PolicyRefused,
	"bio_policy":                        story.PolicyRefused,
	"misalignment_policy_violation":     story.PolicyRefused,
	"invalid_prompt":                    story.PolicyRefused,
	"inference_hook_denied":             story.PolicyRefused,
	"unauthorized":                      story.Unauthorized,
	"bad_request":                       story.BadRequest,
	"model_not_found":                   story.BadRequest,
	"internal_server_error":             story.ServerError,
}

// phrase is the words by which a message shows its kind.
type phrase[Kind ~string] struct {
	kind  Kind
	words *regexp.Regexp
}

// saying also matches the kind's own name, which is what an excerpt holds.
func saying[Kind ~string](kind Kind, words string) phrase[Kind] {
	return phrase[Kind]{kind, regexp.MustCompile(`\A` + string(kind) + `\b|` + words)}
}

// firstSaid returns the kind whose words come first: the rest of a message may quote anything.
func firstSaid[Kind ~string](phrases []phrase[Kind], message string) (kind Kind) {
	first := len(message)
	for _, p := range phrases {
		if at := p.words.FindStringIndex(message); at != nil && at[0] < first {
			kind, first = p.kind, at[0]
		}
	}
	return kind
}

// Codex's own sentences and the service's error codes, in lower case.
var (
	// precisePhrases say more than an HTTP status does.
	precisePhrases = []phrase[story.ErrorType]{
		saying(story.ContextWindowExceeded, `context.(?:window|length)`),
		saying(story.BudgetExceeded, `budget.(?:reached|exceeded|exhausted)`),
		saying(story.QuotaExceeded, `quota|usage.(?:limit|not.included)|spend.(?:limit|cap)|out of credits|upgrade to plus`),
		saying(story.RateLimited, `rate.limit`),
		saying(story.Overloaded, `overloaded|slow_down|at capacity|capacity.(?:is )?unavailable|flex_unavailable`),
		saying(story.PolicyRefused, `(?:cyber|bio|content|usage|misalignment).policy|content_filter|invalid.prompt|inference.hook.denied|\bflagged\b`),
	}
	// vaguePhrases count where a message has no status.
	vaguePhrases = []phrase[story.ErrorType]{
		saying(story.Unauthorized, `token could not be refreshed|invalid_api_key|missing environment variable`),
		saying(story.BadRequest, `invalid.request|model.not.found|image poisoning|message size limit`),
		saying(story.ServerError, `experiencing high demand`),
		saying(story.ConnectionFailed, `connection failed|request timed out|error sending request`),
	}
	statusPhrase = regexp.MustCompile(`\b(?:http|status|api error):? ([45]\d\d)\b`)
)

const (
	// maxMessageBytes bounds the part of a message that is searched for phrases.
	maxMessageBytes = 2 << 10
	// maxErrorJSONBytes bounds the service's JSON that is parsed, which may repeat the whole request.
	maxErrorJSONBytes = 4 << 20
)

// opening returns the part of a message that is searched, in lower case.
func opening(message string) string {
	return strings.ToLower(message[:min(len(message), maxMessageBytes)])
}

// excerptError keeps a message's cause and status, or else that there was one.
func excerptError(_ fields, message string) string {
	cause := parseError(message)
	excerpt := cmp.Or(string(cause.Type), "failed")
	if cause.HTTPStatus != 0 {
		excerpt += " http " + strconv.FormatInt(cause.HTTPStatus, 10)
	}
	return excerpt
}

// parseError returns what a message says. Its Type is empty if it has only a status, or nothing.
func parseError(message string) (cause story.Cause) {
	message = opening(cmp.Or(serviceError(message), message))
	if match := statusPhrase.FindStringSubmatch(message); match != nil {
		cause.HTTPStatus, _ = strconv.ParseInt(match[1], 10, 64) // the pattern is three digits
	}
	if cause.Type = firstSaid(precisePhrases, message); cause.Type == "" && cause.HTTPStatus == 0 {
		cause.Type = firstSaid(vaguePhrases, message)
	}
	return cause
}

// serviceError returns the error in the service's JSON as words, or "" if the message is no such JSON.
func serviceError(message string) string {
	type detail struct{ Code, Type, Message string }
	var event struct {
		Status   json.Number
		Error    detail
		Response struct {
			Error      detail
			Incomplete struct{ Reason string } `json:"incomplete_details"`
		}
	}
	if !strings.HasPrefix(message, "{") || len(message) > maxErrorJSONBytes {
		return ""
	}
	_ = json.Unmarshal([]byte(message), &event) // a field of another type stays empty, and the others count
	found := cmp.Or(event.Error, event.Response.Error, detail{Code: event.Response.Incomplete.Reason})
	if found == (detail{}) && event.Status == "" {
		return ""
	}
	return strings.Join([]string{"status", event.Status.String(), found.Code, found.Type, found.Message}, " ")
}

// attempt reads a request to the model, a socket that the service refused, or the failure of a stream.
func (f *fields) attempt(at story.Time) (story.Attempt, bool) {
	attempt := story.Attempt{Agent: f.emitter(), Interval: story.Interval{Start: at, End: at}}
	switch f.event {
	case eventAPIRequest, eventSocketRequest, eventSocketConnect:
		if endpoint := f.id(keyEndpoint); endpoint != "" && !strings.Contains(endpoint, "responses") {
			return attempt, false
		}
		attempt.Interval = f.ending(at)
		if f.count(keyHTTPStatus) >= http.StatusBadRequest || f.has(keyError) || f.isFalse(keySuccess) {
			attempt.Cause = f.requestCause(story.ConnectionFailed)
		}
		// An open socket is no request yet, and after a 426 Codex uses HTTP.
		refused := attempt.Cause.Type != "" && attempt.Cause.HTTPStatus != http.StatusUpgradeRequired
		return attempt, f.event != eventSocketConnect || refused
	case eventStream:
		if f.has(keyError) {
			attempt.Cause = f.requestCause(story.StreamFailed)
			return attempt, true
		}
	}
	return attempt, false
}

func (f *fields) requestCause(otherwise story.ErrorType) story.Cause {
	cause := parseError(f.excerpt(keyError))
	if status := f.count(keyHTTPStatus); status >= http.StatusBadRequest {
		cause.HTTPStatus = status
	}
	cause.Type = cmp.Or(cause.Type, statusType(cause.HTTPStatus), otherwise)
	return cause
}

// statusOverloaded is what some gateways answer for an overloaded model.
const statusOverloaded = 529

func statusType(status int64) story.ErrorType {
	switch {
	case status == http.StatusTooManyRequests:
		return story.RateLimited
	case status == http.StatusPaymentRequired:
		return story.QuotaExceeded
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return story.Unauthorized
	case status == statusOverloaded:
		return story.Overloaded
	case status >= http.StatusInternalServerError:
		return story.ServerError
	case status >= http.StatusBadRequest:
		return story.BadRequest
	}
	return ""
}

// refusalPhrases are what Codex tells a model whose spawn it refuses.
var refusalPhrases = []phrase[story.Refusal]{
	saying(story.HookBlocked, `blocked by pretooluse hook`),
	saying(story.DepthLimit, `agent depth limit`),
	saying(story.ThreadLimit, `agent thread limit`),
	saying(story.NameTaken, `agent path \S+ already exists`),
	saying(story.UnknownModel, `unknown model`),
	saying(story.UnknownRole, `unknown agent_type|agent type is currently not available`),
	saying(story.BadArguments, `failed to parse function arguments|agent_name (?:must|\S+ is reserved)|is not supported for model|`+
		`full-history forked agents|fork_(?:turns|context) |empty message|provide (?:one of|either)`),
}

// toolCause reads why the call of a tool result failed, if it did.
func (f *fields) toolCause() story.Cause {
	_, builtin := f.tool()
	failed := f.isFalse(keySuccess)
	if failed && builtin == toolSpawn {
		return story.Cause{Type: story.SpawnRefused, Refusal: parseRefusal(f.output())}
	}
	// A hook has the command's own output, with no header before it.
	if code := parseExitCode(f.output()); code != 0 && f.hook == "" {
		return story.Cause{Type: story.NonzeroExit, ExitCode: code}
	}
	if failed {
		return story.Cause{Type: story.ToolFailed}
	}
	return story.Cause{}
}

func parseRefusal(output string) story.Refusal { return firstSaid(refusalPhrases, opening(output)) }

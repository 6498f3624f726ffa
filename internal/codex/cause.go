package codex

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// errorKinds translates the error_kind of a failed turn. It has only the kinds
// that say more than the failed request does: a 401 is http_connection_failed.
var errorKinds = map[string]event.ErrorType{
	"context_window_exceeded":           event.ContextWindowExceeded,
	"session_budget_exceeded":           event.BudgetExceeded,
	"usage_limit_exceeded":              event.QuotaExceeded,
	"api_key_spend_limit_exceeded":      event.QuotaExceeded,
	"project_spend_limit_exceeded":      event.QuotaExceeded,
	"organization_spend_limit_exceeded": event.QuotaExceeded,
	"rate_limit_exceeded":               event.RateLimited,
	"server_overloaded":                 event.Overloaded,
	"flex_unavailable":                  event.Overloaded,
	"policy_capacity_unavailable":       event.Overloaded,
	"cyber_policy":                      event.PolicyRefused,
	"bio_policy":                        event.PolicyRefused,
	"misalignment_policy_violation":     event.PolicyRefused,
	"invalid_prompt":                    event.PolicyRefused,
	"inference_hook_denied":             event.PolicyRefused,
	"too_many_denials":                  event.Denied,
	"unauthorized":                      event.Unauthorized,
	"bad_request":                       event.BadRequest,
	"model_not_found":                   event.BadRequest,
	"internal_server_error":             event.ServerError,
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
			kind = p.kind
			first = at[0]
		}
	}
	return kind
}

// Codex's own sentences and the service's error codes, in lower case.
var (
	// precisePhrases say more than an HTTP status does.
	precisePhrases = []phrase[event.ErrorType]{
		saying(event.ContextWindowExceeded, `context.(?:window|length)`),
		saying(event.BudgetExceeded, `budget.(?:reached|exceeded|exhausted)`),
		saying(event.QuotaExceeded, `quota|usage.(?:limit|not.included)|spend.(?:limit|cap)|out of credits|upgrade to plus`),
		saying(event.RateLimited, `rate.limit`),
		saying(event.Overloaded, `overloaded|slow_down|at capacity|capacity.(?:is )?unavailable|flex_unavailable`),
		saying(event.PolicyRefused,
			`(?:cyber|bio|content|usage|misalignment).policy|content_filter|invalid.prompt|inference.hook.denied|\bflagged\b`),
	}
	// vaguePhrases count where a message has no status.
	vaguePhrases = []phrase[event.ErrorType]{
		saying(event.Unauthorized, `token could not be refreshed|invalid_api_key|missing environment variable`),
		saying(event.BadRequest, `invalid.request|model.not.found|image poisoning|message size limit`),
		saying(event.ServerError, `experiencing high demand`),
		saying(event.ConnectionFailed, `connection failed|request timed out|error sending request`),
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

// cutShort is in Codex's message for an answer that the service began, and ended early.
const cutShort = "incomplete response"

func isCutShort(message string) bool { return strings.Contains(opening(message), cutShort) }

// excerptError keeps a message's cause and status, or else that there was one, and whether an answer was cut short.
func excerptError(_ fields, message string) string {
	cause := parseError(message)
	excerpt := cmp.Or(string(cause.Type), "failed")
	if cause.HTTPStatus != 0 {
		excerpt += " http " + strconv.FormatInt(cause.HTTPStatus, 10)
	}
	if isCutShort(message) {
		excerpt += " " + cutShort
	}
	return excerpt
}

// parseError returns what a message says. Its Type is empty if it has only a status, or nothing.
func parseError(message string) (cause event.Cause) {
	message = opening(cmp.Or(serviceError(message), message))
	if match := statusPhrase.FindStringSubmatch(message); match != nil {
		cause.HTTPStatus, _ = strconv.ParseInt(match[1], 10, 64) // the pattern is three digits
	}
	cause.Type = firstSaid(precisePhrases, message)
	if cause.Type == "" && cause.HTTPStatus == 0 {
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
func (f *fields) attempt(at event.Time) (event.Attempt, bool) {
	attempt := event.Attempt{Agent: f.emitter(), Interval: event.Interval{Start: at, End: at}}
	switch f.event {
	case eventAPIRequest, eventSocketRequest, eventSocketConnect:
		if endpoint := f.id(keyEndpoint); endpoint != "" && !strings.Contains(endpoint, "responses") {
			return attempt, false
		}
		attempt.Interval = f.ending(at)
		if f.count(keyHTTPStatus) >= http.StatusBadRequest || f.has(keyError) || f.isFalse(keySuccess) {
			attempt.Cause = f.requestCause(event.ConnectionFailed)
		}
		// An open socket is no request yet, and after a 426 Codex uses HTTP.
		refused := attempt.Cause.Type != "" && attempt.Cause.HTTPStatus != http.StatusUpgradeRequired
		return attempt, f.event != eventSocketConnect || refused
	case eventStream:
		if f.has(keyError) {
			attempt.Cause = f.requestCause(event.StreamFailed)
			attempt.Billed = isCutShort(f.excerpt(keyError))
			return attempt, true
		}
	}
	return attempt, false
}

func (f *fields) requestCause(otherwise event.ErrorType) event.Cause {
	cause := parseError(f.excerpt(keyError))
	if status := f.count(keyHTTPStatus); status >= http.StatusBadRequest {
		cause.HTTPStatus = status
	}
	cause.Type = cmp.Or(cause.Type, statusType(cause.HTTPStatus), otherwise)
	return cause
}

// statusOverloaded is what some gateways answer for an overloaded model.
const statusOverloaded = 529

func statusType(status int64) event.ErrorType {
	switch {
	case status == http.StatusTooManyRequests:
		return event.RateLimited
	case status == http.StatusPaymentRequired:
		return event.QuotaExceeded
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return event.Unauthorized
	case status == statusOverloaded:
		return event.Overloaded
	case status >= http.StatusInternalServerError:
		return event.ServerError
	case status >= http.StatusBadRequest:
		return event.BadRequest
	}
	return ""
}

// refusalPhrases are what Codex tells a model whose spawn it refuses.
var refusalPhrases = []phrase[event.Refusal]{
	saying(event.HookBlocked, `blocked by pretooluse hook`),
	saying(event.DepthLimit, `agent depth limit`),
	saying(event.ThreadLimit, `agent thread limit`),
	saying(event.NameTaken, `agent path \S+ already exists`),
	saying(event.UnknownModel, `unknown model`),
	saying(event.UnknownRole, `unknown agent_type|agent type is currently not available`),
	saying(event.BadArguments, `failed to parse function arguments|agent_name (?:must|\S+ is reserved)|is not supported for model|`+
		`full-history forked agents|fork_(?:turns|context) |empty message|provide (?:one of|either)`),
}

// toolCause reads why the call of a tool result failed, if it did.
func (f *fields) toolCause() event.Cause {
	_, builtin := f.tool()
	failed := f.isFalse(keySuccess)
	if failed && builtin == toolSpawn {
		return event.Cause{Type: event.SpawnRefused, Refusal: parseRefusal(f.output())}
	}
	if code := f.header().ExitCode; code != 0 {
		return event.Cause{Type: event.NonzeroExit, ExitCode: code}
	}
	if failed {
		return event.Cause{Type: event.ToolFailed}
	}
	return event.Cause{}
}

// header is that of a tool result's output. A hook has the command's own output, with no header before it.
func (f *fields) header() Header {
	if f.hook != "" {
		return Header{}
	}
	header, _ := CutHeader(f.output())
	return header
}

func parseRefusal(output string) event.Refusal { return firstSaid(refusalPhrases, opening(output)) }

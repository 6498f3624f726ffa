package codex

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/story"
)

// errorKinds translates the error_kind of a failed turn.
var errorKinds = map[string]story.ErrorType{
	"context_window_exceeded":           story.ContextWindowExceeded,
	"usage_limit_exceeded":              story.QuotaExceeded,
	"rate_limit_exceeded":               story.RateLimited,
	"unauthorized":                      story.Unauthorized,
	"bad_request":                       story.BadRequest,
	"internal_server_error":             story.ServerError,
	"server_overloaded":                 story.ServerError,
	"http_connection_failed":            story.ConnectionFailed,
	"response_stream_connection_failed": story.ConnectionFailed,
	"response_stream_disconnected":      story.StreamFailed,
}

// causePhrase finds the words that classify an error message, which may
// otherwise hold content.
var causePhrase = regexp.MustCompile(`context.(?:window|length)|quota|usage.limit|rate.limit|(?:http|status):? [45]\d\d`)

// excerptError keeps the words that classify a message, or else that there was one.
func excerptError(_ fields, message string) string {
	return cmp.Or(causePhrase.FindString(strings.ToLower(message)), "failed")
}

// attempt reads a request to the model, or the failure of its stream.
func (f *fields) attempt(at story.Time) (story.Attempt, bool) {
	attempt := story.Attempt{Agent: f.emitter(), Interval: story.Interval{Start: at, End: at}}
	switch f.event {
	case eventAPIRequest, eventSocketRequest:
		if endpoint := f.id(keyEndpoint); endpoint != "" && !strings.Contains(endpoint, "responses") {
			return attempt, false
		}
		attempt.Interval = f.ending(at)
		if status := f.count(keyHTTPStatus); status >= 400 || f.has(keyError) || f.isFalse(keySuccess) {
			attempt.Cause = classify(f.excerpt(keyError), status, story.ConnectionFailed)
		}
		return attempt, true
	case eventStream:
		if f.has(keyError) {
			attempt.Cause = classify(f.excerpt(keyError), 0, story.StreamFailed)
			return attempt, true
		}
	}
	return attempt, false
}

// classify reads the excerpt of an error message.
func classify(phrase string, status int64, otherwise story.ErrorType) story.Cause {
	if strings.HasPrefix(phrase, "http") || strings.HasPrefix(phrase, "status") {
		status, _ = strconv.ParseInt(phrase[len(phrase)-3:], 10, 64) // the pattern ends in three digits
	}
	cause := story.Cause{Type: otherwise}
	if status >= 400 {
		cause.HTTPStatus = status
	}
	switch {
	case strings.HasPrefix(phrase, "context"):
		cause.Type = story.ContextWindowExceeded
	case phrase == "quota" || strings.HasPrefix(phrase, "usage"):
		cause.Type = story.QuotaExceeded
	case strings.HasPrefix(phrase, "rate") || status == http.StatusTooManyRequests:
		cause.Type = story.RateLimited
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		cause.Type = story.Unauthorized
	case status >= 500:
		cause.Type = story.ServerError
	case status >= 400:
		cause.Type = story.BadRequest
	}
	return cause
}

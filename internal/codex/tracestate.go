package codex

import (
	"fmt"
	"regexp"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// TraceStateKeys picks the members of a tracestate that are wanted. The others may be anybody's, and are never read or kept.
type TraceStateKeys []string

// traceStateKey is the form of a key in W3C Trace Context.
var traceStateKey = regexp.MustCompile(`\A[a-z0-9][a-z0-9_*/@-]{0,255}\z`)

// Validate names the first key that no tracestate can have.
func (keys TraceStateKeys) Validate() error {
	for _, key := range keys {
		if !traceStateKey.MatchString(key) {
			return fmt.Errorf("%q is not a tracestate key, which has lower-case letters, digits and _ - * / @", key)
		}
	}
	return nil
}

// of returns the wanted members of a span's tracestate, in the order of the keys. It leaves out a value that is too long.
func (keys TraceStateKeys) of(span ptrace.Span) event.TraceState {
	whole := event.TraceState(span.TraceState().AsRaw())
	var members []string
	for _, key := range keys {
		value := ValidID(whole.Get(key))
		if value != "" {
			members = append(members, key+"="+value)
		}
	}
	return event.TraceState(strings.Join(members, ","))
}

package agenttraceconnector

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/outbox"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/tenant"
)

// UserID is how user.id is made from Codex's login.
type UserID string

// The ways to make user.id.
const (
	UserIDNone   UserID = "none"
	UserIDHashed UserID = "hashed"
	UserIDEmail  UserID = "email"
)

// UnloggedWork is what becomes of model calls and tool calls that spans show and no log does.
type UnloggedWork string

// The choices for unlogged work.
const (
	// UnloggedAuto counts it only where Codex has, by all signs, sent no log of it to any collector.
	UnloggedAuto UnloggedWork = "auto"
	// UnloggedCount is for a collector that gets all that its hosts send.
	UnloggedCount UnloggedWork = "count"
	// UnloggedSkip is for replicas, any of which may have the log.
	UnloggedSkip UnloggedWork = "skip"
)

var unloggedRules = map[UnloggedWork]agentspan.Unlogged{
	UnloggedAuto:  agentspan.CountNeverLogged,
	UnloggedCount: agentspan.CountUnlogged,
	UnloggedSkip:  agentspan.SkipUnlogged,
}

// maxTimeout keeps multiples of a timeout within a time.Duration.
const maxTimeout = 10 * 365 * 24 * time.Hour

// validateConfig names every key whose value is wrong.
func validateConfig(c *Config) error {
	var errs []error
	if c.Settle < 0 {
		errs = append(errs, fmt.Errorf("settle must not be negative, and is %s", c.Settle))
	}
	errs = append(errs, validateTimeout("turn_timeout", c.TurnTimeout))
	errs = append(errs, validateTimeout("interactive_timeout", c.InteractiveTimeout))
	if _, known := unloggedRules[c.UnloggedWork]; !known {
		errs = append(errs, fmt.Errorf("unlogged_work must be %q, %q or %q, not %q",
			UnloggedAuto, UnloggedCount, UnloggedSkip, c.UnloggedWork))
	}
	if c.MaxContentChars < 1 {
		errs = append(errs, fmt.Errorf("max_content_chars must be positive, not %d", c.MaxContentChars))
	}
	if c.UserID != UserIDNone && c.UserID != UserIDHashed && c.UserID != UserIDEmail {
		errs = append(errs, fmt.Errorf("user_id must be %q, %q or %q, not %q", UserIDNone, UserIDHashed, UserIDEmail, c.UserID))
	}
	_, isValidParent := agentspan.ParseParent(c.Traceparent)
	if c.FailOnError && c.Traceparent != "" && !isValidParent {
		errs = append(errs, fmt.Errorf("traceparent %q is not a W3C traceparent such as 00-TRACEID-SPANID-01", c.Traceparent))
	}
	errs = append(errs, outbox.ValidateMaxHeld(c.MaxHeldMiB))
	errs = append(errs, c.TraceStateAttributes.validate())
	errs = append(errs, validateLabels(c.MetricLabels))
	errs = append(errs, tenant.Keys(c.MetadataKeys).Validate())
	return errors.Join(errs...)
}

func validateTimeout(key string, timeout time.Duration) error {
	if timeout <= 0 || timeout > maxTimeout {
		return fmt.Errorf("%s must be positive and at most %s, not %s", key, maxTimeout, timeout)
	}
	return nil
}

// fromEmail returns nil for UserIDNone.
func (u UserID) fromEmail() func(string) string {
	switch u {
	case UserIDEmail:
		return func(email string) string { return email }
	case UserIDHashed:
		return func(email string) string {
			sum := sha256.Sum256([]byte(strings.ToLower(email)))
			return hex.EncodeToString(sum[:])
		}
	}
	return nil
}

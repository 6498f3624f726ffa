package agenttraceconnector

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/outbox"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/tenant"
	"github.com/spawnlink/otelcol-codex/internal/price"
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

// Config is the configuration of the agent_trace connector.
type Config struct {
	// Settle is how long a span waits for details from the other signal.
	Settle time.Duration `mapstructure:"settle"`
	// TurnTimeout is the silence after which a session's open spans are closed.
	TurnTimeout time.Duration `mapstructure:"turn_timeout"`
	// InteractiveTimeout replaces TurnTimeout for a turn that may be waiting for a person.
	InteractiveTimeout time.Duration `mapstructure:"interactive_timeout"`
	// UnloggedWork is what becomes of work that spans show and no log does.
	UnloggedWork UnloggedWork `mapstructure:"unlogged_work"`
	// SenderInstance changes only when every Codex that sends here has ended, as a pod's UID does.
	// The turns that were stored under another value are then over.
	SenderInstance string `mapstructure:"sender_instance"`
	// Prices overrides the built-in list prices, by model name.
	Prices price.Overrides `mapstructure:"prices"`
	// PriceFiles add to the built-in prices too, and are read again when they change.
	PriceFiles price.Files `mapstructure:"price_files"`
	// CaptureContent adds prompts, answers, tool arguments and tool results.
	CaptureContent bool `mapstructure:"capture_content"`
	// MaxContentChars is the length at which each of those is cut.
	MaxContentChars int `mapstructure:"max_content_chars"`
	// UserID sets user.id from Codex's login.
	UserID UserID `mapstructure:"user_id"`
	// Traceparent is the parent of turns that name no other, for a sidecar that serves one run.
	Traceparent string `mapstructure:"traceparent"`
	// TraceStateAttributes puts members of a request's tracestate on the spans of its work.
	TraceStateAttributes TraceStateAttributes `mapstructure:"tracestate_attributes"`
	// FailOnError makes an invalid Traceparent stop start-up, and an invalid one in data omit its turn.
	FailOnError bool `mapstructure:"fail_on_error"`
	// MaxHeldMiB bounds the memory. Past it some sessions are closed early.
	MaxHeldMiB int64 `mapstructure:"max_held_mib"`
	// MetricLabels names attributes, of the resource or from TraceStateAttributes, that become labels of the metrics beside team.
	MetricLabels []string `mapstructure:"metric_labels"`
	// Storage names an extension in which open turns survive a restart.
	Storage *component.ID `mapstructure:"storage"`
	// MetadataKeys lists the request metadata that separates tenants. A key of
	// the form auth.NAME selects an attribute of the authenticated client.
	MetadataKeys []string `mapstructure:"metadata_keys"`

	// prevent unkeyed literal initialization
	_ struct{}
}

func createDefaultConfig() component.Config {
	return &Config{
		Settle:             10 * time.Second,
		TurnTimeout:        15 * time.Minute,
		InteractiveTimeout: 8 * time.Hour,
		UnloggedWork:       UnloggedAuto,
		MaxContentChars:    20_000,
		UserID:             UserIDNone,
		MaxHeldMiB:         256,
	}
}

// Validate names every key whose value is wrong.
func (c *Config) Validate() error {
	var errs []error
	if c.Settle < 0 {
		errs = append(errs, fmt.Errorf("settle must not be negative, and is %s", c.Settle))
	}
	errs = append(errs, validateTimeout("turn_timeout", c.TurnTimeout), validateTimeout("interactive_timeout", c.InteractiveTimeout))
	if _, known := unloggedRules[c.UnloggedWork]; !known {
		errs = append(errs, fmt.Errorf("unlogged_work must be %q, %q or %q, not %q", UnloggedAuto, UnloggedCount, UnloggedSkip, c.UnloggedWork))
	}
	if c.MaxContentChars < 1 {
		errs = append(errs, fmt.Errorf("max_content_chars must be positive, not %d", c.MaxContentChars))
	}
	if c.UserID != UserIDNone && c.UserID != UserIDHashed && c.UserID != UserIDEmail {
		errs = append(errs, fmt.Errorf("user_id must be %q, %q or %q, not %q", UserIDNone, UserIDHashed, UserIDEmail, c.UserID))
	}
	if _, valid := agentspan.ParseParent(c.Traceparent); c.FailOnError && c.Traceparent != "" && !valid {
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

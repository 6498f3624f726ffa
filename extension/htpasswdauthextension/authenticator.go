package htpasswdauthextension

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensionauth"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/extension/htpasswdauthextension/internal/metadata"
)

// maxListedLines is how many bad lines one message names.
const maxListedLines = 20

// secretProvider is what contrib's extensions ask of one.
type secretProvider interface {
	GetSecret(context.Context) (string, error)
	OnChange(func(secret string))
}

// authenticator checks each request against one whole version of the file. Before Start it refuses every request.
type authenticator struct {
	config   *Config
	logger   *zap.Logger
	metrics  *metadata.TelemetryBuilder
	accounts atomic.Pointer[accounts]
	throttle throttle
}

var (
	_ extensionauth.Server            = (*authenticator)(nil)
	_ extensioncapabilities.Dependent = (*authenticator)(nil)
)

// Dependencies makes the secret provider start first.
func (a *authenticator) Dependencies() []component.ID {
	return []component.ID{*a.config.SecretProvider}
}

func (a *authenticator) Start(ctx context.Context, host component.Host) error {
	provider, isProvider := host.GetExtensions()[*a.config.SecretProvider].(secretProvider)
	if !isProvider {
		return fmt.Errorf("secret_provider: %q is not a running extension that provides a secret", a.config.SecretProvider)
	}
	file, err := provider.GetSecret(ctx)
	if err != nil {
		return fmt.Errorf("cannot get the credentials from %q: %w", a.config.SecretProvider, err)
	}
	if err := a.load(file); err != nil {
		return err
	}
	provider.OnChange(func(file string) {
		if err := a.load(file); err != nil {
			a.logger.Error("Cannot use the new credentials. The last ones stay in use.", zap.Error(err))
		}
	})
	return a.metrics.RegisterExtensionHtpasswdAuthOldPasswordRequestsCallback(a.observeOldPasswords)
}

func (a *authenticator) Shutdown(context.Context) error {
	a.metrics.Shutdown()
	return nil
}

// load takes an empty file as the wish to revoke every credential, and one with only bad lines as a mistake.
func (a *authenticator) load(file string) error {
	loaded, badLines := parseAccounts(file)
	listed := badLines[:min(len(badLines), maxListedLines)]
	if len(loaded) == 0 && len(badLines) > 0 {
		return fmt.Errorf("no line of the htpasswd file has the form NAME:HASH: see lines %v", listed)
	}
	if len(badLines) > 0 {
		a.logger.Warn("Skipped lines of the htpasswd file that do not have the form NAME:HASH", zap.Ints("lines", listed))
	}
	loaded.continueCounts(*a.accounts.Load())
	a.accounts.Store(&loaded)
	// deploy/gateway/apply-credentials waits for this line.
	a.logger.Info("Loaded the credentials",
		zap.String("version", versionOf(file)), zap.Int("names", len(loaded)), zap.Int("bad_lines", len(badLines)))
	return nil
}

func (a *authenticator) observeOldPasswords(_ context.Context, observer metric.Int64Observer) error {
	for name, account := range *a.accounts.Load() {
		if len(account.old) > 0 {
			observer.Observe(account.oldUses.Load(), metric.WithAttributes(attribute.String("name", name)))
		}
	}
	return nil
}

// refusal is a cause for which a request is refused.
type refusal struct {
	// reason is the metric's label, message is for the log, and answer is for the client.
	reason, message string
	answer          error
}

// errInvalid does not tell a client whether a name exists.
var errInvalid = errors.New("the name or the password is wrong")

var (
	missing = refusal{
		"missing", "Refused a request with no credential", errors.New("the request has no Authorization header"),
	}
	malformed = refusal{
		"malformed", "Refused a request with a malformed credential", errors.New(`the Authorization header is not "Basic BASE64"`),
	}
	unknownName   = refusal{"unknown_name", "Refused a request with an unknown name", errInvalid}
	wrongPassword = refusal{"wrong_password", "Refused a request with a wrong password", errInvalid}
)

// Authenticate gives the client the attribute "username", which is the same for all the passwords of a name.
func (a *authenticator) Authenticate(ctx context.Context, headers map[string][]string) (context.Context, error) {
	authorization := headerValue(headers, "Authorization")
	if authorization == "" {
		return ctx, a.refuse(ctx, missing, "", headers)
	}
	name, password, isBasic := parseBasic(authorization)
	if !isBasic {
		return ctx, a.refuse(ctx, malformed, "", headers)
	}
	account := (*a.accounts.Load())[name]
	switch {
	case account == nil:
		// An unknown name stays out of the log, as it may be a password in the wrong place.
		return ctx, a.refuse(ctx, unknownName, "", headers)
	case account.current.MatchesPassword(password):
	case account.hasOldPassword(password):
		account.oldUses.Add(1)
		a.logSender(ctx, zap.InfoLevel, "Accepted an old password", name, headers)
	default:
		return ctx, a.refuse(ctx, wrongPassword, name, headers)
	}
	info := client.FromContext(ctx)
	info.Auth = username(name)
	return client.NewContext(ctx, info), nil
}

func (a *authenticator) refuse(ctx context.Context, why refusal, name string, headers map[string][]string) error {
	a.metrics.ExtensionHtpasswdAuthRefusedRequests.Add(ctx, 1, metric.WithAttributes(attribute.String("reason", why.reason)))
	a.logSender(ctx, zap.WarnLevel, why.message, name, headers)
	return why.answer
}

// headerValue ignores the key's case, in which HTTP and gRPC differ.
func headerValue(headers map[string][]string, key string) string {
	for candidate, values := range headers {
		if len(values) > 0 && strings.EqualFold(candidate, key) {
			return values[0]
		}
	}
	return ""
}

func parseBasic(authorization string) (name, password string, isBasic bool) {
	request := http.Request{Header: http.Header{"Authorization": {authorization}}}
	return request.BasicAuth()
}

// username is the client.AuthData of an accepted request. It holds no secret.
type username string

func (username) GetAttributeNames() []string { return []string{"username"} }

func (u username) GetAttribute(name string) any {
	if name != "username" {
		return nil
	}
	return string(u)
}

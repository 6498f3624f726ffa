package htpasswdauthextension

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/spawnlink/otelcol-codex/extension/htpasswdauthextension/internal/metadatatest"
)

const (
	// These are the lines for the passwords "first" and "second".
	firstLine  = "payments:{SHA}4JlqN8E9RMOwYHSTnUP6N1m9MsE=\n"
	secondLine = "payments:{SHA}NS94KaI4SwAcwSsMJhPHVkVKH2o=\n"

	refusedMetric     = "otelcol_extension_htpasswd_auth_refused_requests"
	oldPasswordMetric = "otelcol_extension_htpasswd_auth_old_password_requests"
)

var providerID = component.MustNewID("file_secret")

// rig is an authenticator, and also its host and its secret provider.
type rig struct {
	component.StartFunc
	component.ShutdownFunc
	t             *testing.T
	authenticator *authenticator
	telemetry     *componenttest.Telemetry
	log           *observer.ObservedLogs
	file          string
	change        func(file string)
}

func (r *rig) GetExtensions() map[component.ID]component.Component {
	return map[component.ID]component.Component{providerID: r}
}
func (r *rig) GetSecret(context.Context) (string, error) { return r.file, nil }
func (r *rig) OnChange(notify func(string))              { r.change = notify }

func newRig(t *testing.T, file string) *rig {
	t.Helper()
	core, log := observer.New(zap.InfoLevel)
	r := &rig{t: t, telemetry: componenttest.NewTelemetry(), log: log, file: file}
	settings := metadatatest.NewSettings(r.telemetry)
	settings.Logger = zap.New(core)
	created, err := create(t.Context(), settings, &Config{SecretProvider: &providerID})
	require.NoError(t, err)
	r.authenticator = created.(*authenticator)
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		assert.NoError(t, created.Shutdown(ctx))
		assert.NoError(t, r.telemetry.Shutdown(ctx))
	})
	return r
}

func start(t *testing.T, file string) *rig {
	t.Helper()
	r := newRig(t, file)
	require.NoError(t, r.authenticator.Start(t.Context(), r))
	return r
}

func basic(credential string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(credential))
}

// send returns the request's auth.username, or nil if it is refused.
func (r *rig) send(authorization, host string) any {
	ctx, err := r.authenticator.Authenticate(r.t.Context(), map[string][]string{"authorization": {authorization}, "X-Codex-Host": {host}})
	if err != nil {
		return nil
	}
	return client.FromContext(ctx).Auth.GetAttribute("username")
}

func (r *rig) login(credential string) any { return r.send(basic(credential), "laptop") }

// counts returns a metric's values by its one label.
func (r *rig) counts(name string) map[string]int64 {
	counts := map[string]int64{}
	metric, err := r.telemetry.GetMetric(name)
	if err != nil {
		return counts
	}
	for _, point := range metric.Data.(metricdata.Sum[int64]).DataPoints {
		counts[point.Attributes.ToSlice()[0].Value.AsString()] = point.Value
	}
	return counts
}

func (r *rig) logText() string { return fmt.Sprint(r.log.All()) }

func TestARotationKeepsTheNameAndShowsWhoStillUsesTheOldPassword(t *testing.T) {
	r := start(t, firstLine)
	assert.Equal(t, "payments", r.login("payments:first"))
	assert.Nil(t, r.login("payments:second"))
	assert.Empty(t, r.counts(oldPasswordMetric))

	r.change(secondLine + firstLine)
	assert.Equal(t, "payments", r.login("payments:second"))
	assert.Equal(t, map[string]int64{"payments": 0}, r.counts(oldPasswordMetric))
	assert.Equal(t, "payments", r.login("payments:first"))
	r.change(secondLine + firstLine + "search:third\n")
	assert.Equal(t, "payments", r.login("payments:first"))
	assert.Equal(t, map[string]int64{"payments": 2}, r.counts(oldPasswordMetric), "another name's change does not reset the count")
	lines := r.log.FilterMessage("Accepted an old password").All()
	require.Len(t, lines, 1)
	assert.Subset(t, lines[0].ContextMap(), map[string]any{"name": "payments", "host": "laptop"})

	r.change(secondLine)
	assert.Equal(t, "payments", r.login("payments:second"))
	assert.Nil(t, r.login("payments:first"))
	assert.Empty(t, r.counts(oldPasswordMetric))
}

func TestEachRefusalIsCountedAndLoggedWithNoSecret(t *testing.T) {
	r := start(t, firstLine+"search:CANARY-of-search\n")
	refused := []string{"", "Bearer CANARY", "Basic CANARY!", basic("CANARY"), basic("CANARY:payments"), basic("payments:CANARY-of-search")}
	for _, authorization := range refused {
		assert.Nil(t, r.send(authorization, "laptop"), authorization)
	}
	assert.Equal(t, map[string]int64{"missing": 1, "malformed": 3, "unknown_name": 1, "wrong_password": 1}, r.counts(refusedMetric))
	assert.Equal(t, 4, r.log.FilterLevelExact(zap.WarnLevel).Len())
	assert.Equal(t, 1, r.log.FilterMessage(wrongPassword.message).FilterField(zap.String("name", "payments")).Len())
	assert.NotContains(t, r.logText(), "CANARY")
	assert.NotContains(t, r.logText(), "Basic")
}

func TestAClientsTextIsLoggedShortAndPrintable(t *testing.T) {
	r := start(t, firstLine)
	r.send("", "a\n\x1b\u009b\u202e\xff"+strings.Repeat("b", 1<<20))
	host := r.log.FilterMessage(missing.message).All()[0].ContextMap()["host"]
	assert.Equal(t, "a"+strings.Repeat("\ufffd", 5)+strings.Repeat("b", 55), host)
}

func TestAFloodOfRefusalsFillsNoLogAndHidesNoOtherKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, firstLine)
		for n := range 1000 {
			r.send(basic(fmt.Sprintf("name-%d:password", n)), fmt.Sprint("host-", n))
		}
		r.login("payments:wrong")
		r.login("payments:wrong")
		assert.Equal(t, maxSenders, r.log.FilterMessage(unknownName.message).Len())
		assert.Equal(t, 1, r.log.FilterMessage(wrongPassword.message).Len())
		assert.Equal(t, map[string]int64{"unknown_name": 1000, "wrong_password": 2}, r.counts(refusedMetric))

		time.Sleep(period)
		r.login("payments:wrong")
		assert.Equal(t, 2, r.log.FilterMessage(wrongPassword.message).Len())
	})
}

func TestABadLineCostsOnlyItself(t *testing.T) {
	r := start(t, "CANARY\r\nsearch:{SHA}CANARY\r\nempty:\r\n:CANARY\r\n\r\n#gone:password\r\n"+strings.TrimSpace(firstLine)+"\r\n")
	assert.Equal(t, "payments", r.login("payments:first"))
	for _, credential := range []string{"CANARY:", "search:{SHA}CANARY", "empty:", ":CANARY", "#gone:password"} {
		assert.Nil(t, r.login(credential), credential)
	}
	assert.Equal(t, 1, r.log.FilterField(zap.Ints("lines", []int{1, 2, 3, 4})).Len())
	assert.NotContains(t, r.logText(), "CANARY")
}

func TestAFileOfOnlyBadLinesIsNotUsedButAnEmptyOneIs(t *testing.T) {
	r := start(t, firstLine)
	r.change("nonsense\n")
	assert.Equal(t, "payments", r.login("payments:first"))
	assert.Equal(t, 1, r.log.FilterLevelExact(zap.ErrorLevel).Len())
	r.change("")
	assert.Nil(t, r.login("payments:first"))
}

func TestStartNamesWhatIsWrong(t *testing.T) {
	r := newRig(t, "nonsense\n")
	require.ErrorContains(t, r.authenticator.Start(t.Context(), r), "see lines [1]")
	require.ErrorContains(t, r.authenticator.Start(t.Context(), componenttest.NewNopHost()), `"file_secret" is not a running extension`)
	require.ErrorContains(t, new(Config).Validate(), "secret_provider")
	assert.Nil(t, r.login("payments:first"))
}

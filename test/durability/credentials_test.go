package durability

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const (
	withBasicAuth = `
extensions: {basicauth: {htpasswd: {secret_provider: {id: file_secret}}}}
receivers: {otlp: {protocols: {http: {auth: {authenticator: basicauth}}}}}
processors: {spawn_link: {metadata_keys: [auth.username]}}
connectors: {agent_trace: {metadata_keys: [auth.username]}}
service: {extensions: [file_storage, file_secret, basicauth]}`
	withHtpasswdAuth = `
extensions: {htpasswd_auth: {secret_provider: file_secret}}
receivers: {otlp: {protocols: {http: {auth: {authenticator: htpasswd_auth}}}}}
service: {extensions: [file_storage, file_secret, htpasswd_auth]}`
)

func (r *rig) withPassword(password string) collectortest.Client {
	authorization := "Basic " + base64.StdEncoding.EncodeToString([]byte("payments:"+password))
	return collectortest.Client{URL: r.URL, Header: http.Header{"Authorization": {authorization}}}
}

func replaceFile(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path+".new", []byte(content), 0o600))
	require.NoError(t, os.Rename(path+".new", path))
}

func TestASessionStaysWholeFromBasicAuthToARotatedPassword(t *testing.T) {
	t.Parallel()
	htpasswd := filepath.Join(t.TempDir(), "htpasswd")
	replaceFile(t, htpasswd, "payments:old\n")
	r := start(t, withAgentTrace, withBasicAuth, "extensions: {file_secret: {reload_interval: 20ms, path: "+htpasswd+"}}")
	run := capture.Load(t, nested)
	quarter := len(run.Requests) / 4
	require.Positive(t, quarter)
	update := func(content string) {
		const loaded = "Loaded the credentials"
		r.await("the credentials are loaded", func() bool { return strings.Contains(r.Output(), loaded) })
		loads := strings.Count(r.Output(), loaded)
		replaceFile(t, htpasswd, content)
		r.await("the new credentials are loaded", func() bool { return strings.Count(r.Output(), loaded) > loads })
	}

	r.withPassword("old").Send(t, run.Requests[:quarter]...)
	r.amend(withHtpasswdAuth)
	r.restartCleanly()

	update("payments:new\npayments:old\n")
	r.withPassword("old").Send(t, run.Requests[quarter:2*quarter]...)
	r.withPassword("new").Send(t, run.Requests[2*quarter:3*quarter]...)
	require.InDelta(t, quarter, r.metric("otelcol_extension_htpasswd_auth_old_password_requests"), 0)

	update("payments:new\n")
	r.withPassword("new").Send(t, run.Requests[3*quarter:]...)
	require.NotContains(t, r.OwnMetrics(), "old_password_requests")
	// A refused request is not read, so a large one can meet a closed connection before it sees the answer.
	small := codextest.Requests(codextest.Root("root"))[0]
	require.ErrorIs(t, r.withPassword("old").Post(t.Context(), small), collectortest.StatusError(http.StatusUnauthorized))
	require.InDelta(t, 1, r.metric("otelcol_extension_htpasswd_auth_refused_requests"), 0)
	require.Contains(t, r.Output(), "Refused a request with a wrong password")

	r.awaitRelease()
	r.closeSessions()
	requireAtLeastOnce(t, run.Requests, received(r.records))
	requireEveryCallAndToken(t, run, r.agents.Spans())
	requireFullLineage(t, received(r.agents), run.Truth.Agents)
}

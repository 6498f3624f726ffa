//go:build deploy

package deploy_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// startWithCredentials runs a collector that follows an htpasswd file, as a replica does.
func startWithCredentials(t *testing.T, htpasswd string) *collectortest.Collector {
	t.Helper()
	return collectortest.Start(t, collectortest.Options{Configs: append(layers(), fmt.Sprintf(`yaml:
extensions: {file_secret: {path: %q, reload_interval: 20ms}, htpasswd_auth: {secret_provider: file_secret}}
receivers: {otlp: {protocols: {http: {auth: {authenticator: htpasswd_auth}}}}}
service: {extensions: [file_storage, file_secret, htpasswd_auth]}`, htpasswd))})
}

// fakeKubectl stands for a cluster of one replica, whose log is the file "log".
const fakeKubectl = `#!/bin/sh
case $3 in
get) printf 'codex-proxy-1 codex-gateway-tls \ncodex-collector-0 codex-credentials codex-collector-tls \n' ;;
logs) [ "$4" = codex-collector-0 ] && cat log ;;
esac
`

func TestTheScriptsRotateAPasswordInAFileFromWindows(t *testing.T) {
	admin := shell{dir: t.TempDir()}
	admin.env = []string{"PATH=" + admin.dir + ":" + os.Getenv("PATH")}
	require.NoError(t, os.WriteFile(filepath.Join(admin.dir, "kubectl"), []byte(fakeKubectl), 0o700))
	script, htpasswd := shipped("gateway/new-credential"), filepath.Join(admin.dir, "htpasswd")
	old := admin.run(t, script, "payments")
	other := admin.run(t, script, "payments.ada")
	crlf := strings.ReplaceAll(strings.TrimSpace(read(t, htpasswd)), "\n", "\r\n")
	fromWindows, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(htpasswd, []byte(fromWindows), 0o600))

	collector := startWithCredentials(t, htpasswd)
	request := capture.Load(t, "0.177.4/logs-only-v2").Requests[0]
	post := func(credential string) error {
		return collectortest.Client{URL: collector.URL, Header: http.Header{"Authorization": {credential}}}.Post(t.Context(), request)
	}
	// apply gives the script the collector's log for as long as the script runs.
	apply := func() {
		var applied string
		done := make(chan error, 1)
		go func() {
			var err error
			applied, _, err = admin.try(t, shipped("gateway/apply-credentials"))
			done <- err
		}()
		eventually(t, func(c *assert.CollectT) {
			require.NoError(c, os.WriteFile(filepath.Join(admin.dir, "log"), []byte(collector.Output()), 0o600))
			assert.Len(c, done, 1)
		})
		require.NoError(t, <-done)
		require.Equal(t, "Every replica has loaded the credentials.\n", applied)
	}
	apply()
	require.NoError(t, post(old))

	current := admin.run(t, script, "--rotate", "payments")
	apply()
	for _, credential := range []string{old, current, other} {
		require.NoError(t, post(credential))
	}

	admin.run(t, script, "--finish", "payments")
	apply()
	require.ErrorIs(t, post(old), collectortest.StatusError(http.StatusUnauthorized))
	require.NoError(t, post(current))
	require.NoError(t, post(other))

	_, problems, err := admin.try(t, script, "--rotate", "nobody")
	require.Error(t, err)
	assert.Contains(t, problems, "does not have nobody")
}

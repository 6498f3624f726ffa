package launch

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func environmentOf(t *testing.T, variables, dotenv string) Environment {
	t.Helper()
	home := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(home, ".env"), []byte(dotenv), 0o600))
	return Config{Home: home}.Environment(strings.Fields(variables))
}

// Each case is as Codex 0.177.4 behaves.
func TestWhichProxyGetsExportsToLoopback(t *testing.T) {
	for _, test := range []struct{ variables, dotenv, want string }{
		{"HTTP_PROXY=p NO_PROXY=a,127.0.0.0/8", "", ""},
		{"ALL_PROXY=p", "", "variable ALL_PROXY"},
		{"http_proxy=p no_proxy=localhost", "", "variable http_proxy"},
		{"HTTP_PROXY=p NO_PROXY=*", "", "variable HTTP_PROXY"},
		{"HTTP_PROXY=p NO_PROXY=a no_proxy=127.0.0.1", "", "variable HTTP_PROXY"},
		{"", "# mine\r\nnot a setting\r\n export HTTP_PROXY = \"p\" # work\r\n", "HTTP_PROXY in"},
		{"NO_PROXY=127.0.0.1", "HTTP_PROXY=p", ""},
		{"NO_PROXY=127.0.0.1", "HTTP_PROXY=p\nNO_PROXY='corp'", "HTTP_PROXY in"},
		{"NO_PROXY=127.0.0.1", "HTTP_PROXY=p\nNO_PROXY=corp,${NO_PROXY}", ""},
		{"NO_PROXY=127.0.0.1", "HTTP_PROXY=p\nNO_PROXY=$NO_PROXY,localhost", "HTTP_PROXY in"},
		{"HTTP_PROXY=p", "NO_PROXY=\"localhost, 127.0.0.1\"", ""},
		{"HTTPS_PROXY=p", "#HTTP_PROXY=p", map[string]string{"darwin": "system's proxy", "windows": "system's proxy"}[runtime.GOOS]},
	} {
		env := environmentOf(t, test.variables, test.dotenv)
		require.NoError(t, env.Proxy(receiver.Exporter(Logs, GRPC)), test)
		if err := env.Proxy(receiver.Exporter(Logs, HTTP)); test.want == "" {
			require.NoError(t, err, test)
		} else {
			require.ErrorContains(t, err, test.want, test)
		}
	}
}

func TestWhatKeepsCodexFromExporting(t *testing.T) {
	overGRPC, overHTTP := receiver.Exporter(Logs, GRPC), receiver.Exporter(Logs, HTTP)
	overGRPC.ClientCertificate, overHTTP.ClientCertificate = true, true
	require.NoError(t, environmentOf(t, "", "").Obstacle(overGRPC))
	require.ErrorContains(t, environmentOf(t, "", "").Obstacle(overHTTP), "client certificate")
	require.ErrorContains(t, environmentOf(t, "OTEL_EXPORTER_OTLP_COMPRESSION=", "").Obstacle(overGRPC), "no exporter")
	require.NoError(t, environmentOf(t, "OTEL_BLRP_SCHEDULE_DELAY=1000", "").HoldsLogs())
	require.ErrorContains(t, environmentOf(t, "OTEL_BLRP_SCHEDULE_DELAY=2", "OTEL_BLRP_SCHEDULE_DELAY=60000").HoldsLogs(), "60000 ms")
	assert.ErrorContains(t, environmentOf(t, "", "OTEL_EXPORTER_OTLP_TRACES_COMPRESSION=gzip").Obstacle(overGRPC), ".env")
}

package main

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func listenAt(http, grpc string) []string {
	return []string{"--set", "receivers.otlp.protocols.http.endpoint=" + http, "--set", "receivers.otlp.protocols.grpc.endpoint=" + grpc}
}

// failToStart returns what the collector printed.
func failToStart(t *testing.T, home local.Home, args []string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), collectortest.Binary(t), args...)
	command.Env = append(os.Environ(), local.HomeVariable+"="+string(home))
	output, err := command.CombinedOutput()
	require.Error(t, err)
	assert.NotContains(t, string(output), "config.toml")
	return string(output)
}

// startPlain returns the URL for HTTP that it prints.
func startPlain(t *testing.T, home local.Home, http string) (*collectortest.Process, string) {
	t.Helper()
	grpc := collectortest.FreeAddress(t)
	collector := collectortest.StartServer(t, collectortest.Server{
		Path: collectortest.Binary(t), Args: listenAt(http, grpc), Env: []string{local.HomeVariable + "=" + string(home)}, Address: grpc,
	})
	require.Eventually(t, func() bool { return strings.Contains(collector.Output(), "trace_exporter") }, collectortest.Patience, collectortest.Poll)
	assert.Contains(t, collector.Output(), `otlp-grpc = { endpoint = "http://`+grpc)
	return collector, regexp.MustCompile(`HTTP is at (\S+),`).FindStringSubmatch(collector.Output())[1]
}

func TestTheLinesToPasteNameThePortInUse(t *testing.T) {
	t.Parallel()
	address := collectortest.FreeAddress(t)
	_, url := startPlain(t, local.Home(t.TempDir()), address)
	assert.Equal(t, "http://"+address, url)

	_, url = startPlain(t, local.Home(t.TempDir()), "127.0.0.1:0")
	collectortest.Client{URL: url}.Send(t, hidingPlaces()...)
}

func TestASecondStartSaysAlreadyRunning(t *testing.T) {
	t.Parallel()
	home := local.Home(t.TempDir())
	first, url := startPlain(t, home, collectortest.FreeAddress(t))
	assert.Contains(t, failToStart(t, home, listenAt("127.0.0.1:0", "127.0.0.1:0")), "already running at "+url)

	first.Kill()
	_, running := home.Running()
	assert.False(t, running)
	first.Restart()
}

func TestATakenPortSaysWhatToDo(t *testing.T) {
	t.Parallel()
	other, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, other.Close()) })
	taken := other.Addr().String()
	for protocol, args := range map[string][]string{"http": listenAt(taken, "127.0.0.1:0"), "grpc": listenAt("127.0.0.1:0", taken)} {
		output := failToStart(t, local.Home(t.TempDir()), args)
		assert.Contains(t, output, "another program is listening on "+taken)
		assert.Contains(t, output, "--set receivers.otlp.protocols."+protocol+".endpoint=")
	}
}

func TestAWebPageCannotWriteToTheHistory(t *testing.T) {
	t.Parallel()
	_, url := startPlain(t, local.Home(t.TempDir()), collectortest.FreeAddress(t))
	for _, test := range []struct {
		host, origin string
		want         int
	}{
		{"localhost:4318", "", http.StatusOK},
		{"[::1]:4318", "http://localhost:3000", http.StatusOK},
		{"rebound.example:4318", "", http.StatusForbidden},
		{"localhost.rebound.example", "", http.StatusForbidden},
		{"127.0.0.1:4318", "https://site.example", http.StatusForbidden},
		{"127.0.0.1:4318", "null", http.StatusForbidden},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/v1/logs", strings.NewReader("{}"))
		require.NoError(t, err)
		request.Host, request.Header = test.host, http.Header{"Content-Type": {"application/json"}, "Origin": {test.origin}}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, test.want, response.StatusCode, test)
	}
}

func TestALogThatHasGrownIsEmptiedAtEachStart(t *testing.T) {
	t.Parallel()
	home := local.Home(t.TempDir())
	require.NoError(t, os.WriteFile(home.Log(), make([]byte, 2<<20), 0o600))
	failToStart(t, home, listenAt("no address", "127.0.0.1:0"))
	kept, err := os.ReadFile(home.Log())
	require.NoError(t, err)
	assert.Empty(t, kept)
}

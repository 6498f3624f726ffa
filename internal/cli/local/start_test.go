package local

import (
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"

	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

// watch returns a config as the watcher changes it, and the addresses that it tells.
func watch(t *testing.T, w *startWatcher, settings map[string]any) (config *confmap.Conf, told launch.Receiver) {
	t.Helper()
	flat := map[string]any{"service::extensions": []any{"file_storage"}}
	for key, value := range settings {
		flat[protocolsKey+key] = value
	}
	config = confmap.NewFromStringMap(flat)
	w.listening = func(receiver launch.Receiver) { told = receiver }
	require.NoError(t, w.Convert(t.Context(), config))
	require.Zero(t, told, "nothing listens yet")
	require.NoError(t, w.Ready())
	return config, told
}

func TestTheWatcherTellsAddressesThatCodexCanUse(t *testing.T) {
	for endpoint, want := range map[string]string{
		"localhost:4318": "http://localhost:4318",
		"[::1]:4318":     "http://[::1]:4318",
		"0.0.0.0:4318":   "http://127.0.0.1:4318",
		":4318":          "http://127.0.0.1:4318",
	} {
		_, told := watch(t, new(startWatcher), map[string]any{"http::endpoint": endpoint})
		assert.Equal(t, launch.Receiver{HTTP: want}, told)
	}
	_, told := watch(t, new(startWatcher), map[string]any{"grpc::endpoint": "localhost:4317", "grpc::tls::cert_file": "cert.pem"})
	assert.Equal(t, launch.Receiver{GRPC: "https://localhost:4317"}, told)
}

func TestPortZeroBecomesAPortThatIsTold(t *testing.T) {
	config, told := watch(t, new(startWatcher), map[string]any{"http::endpoint": "localhost:0"})
	assert.Regexp(t, `^http://localhost:[1-9]\d+$`, told.HTTP)
	assert.Equal(t, strings.TrimPrefix(told.HTTP, "http://"), config.Get("receivers::otlp::protocols::http::endpoint"))
	assert.Equal(t, []any{"file_storage", "start_watcher"}, config.Get("service::extensions"))
}

func TestAWatcherThatNobodyAsksChangesNothing(t *testing.T) {
	config := confmap.New()
	require.NoError(t, new(startWatcher).Convert(t.Context(), config))
	assert.Empty(t, config.AllKeys())
}

func TestOnlyATakenPortOfTheReceiverIsExplained(t *testing.T) {
	var w startWatcher
	watch(t, &w, map[string]any{"http::endpoint": "localhost:4318", "grpc::endpoint": "localhost:4317"})
	failure := func(port int, cause error) error {
		return fmt.Errorf("cannot start: %w", &net.OpError{Op: "listen", Addr: &net.TCPAddr{Port: port}, Err: cause})
	}
	require.ErrorContains(t, w.explain(failure(4317, syscall.EADDRINUSE)), "--set receivers.otlp.protocols.grpc.endpoint=127.0.0.1:14317")
	for _, other := range []error{nil, failure(8888, syscall.EADDRINUSE), failure(4317, syscall.EACCES)} {
		assert.Equal(t, other, w.explain(other))
	}
}

func TestTheGreetingHasLinesToPasteUntilSetupHasRun(t *testing.T) {
	home := newHome(t)
	var before, after strings.Builder
	home.greet(&before, published)
	assert.Contains(t, before.String(), `endpoint = "`+published.GRPC)

	require.NoError(t, home.SetSecret("CANARY"))
	home.greet(&after, published)
	assert.Contains(t, after.String(), "OTLP/HTTP is at "+published.HTTP)
	assert.NotRegexp(t, "config.toml|CANARY", after.String())
}

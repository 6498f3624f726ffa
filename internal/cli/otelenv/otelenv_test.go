package otelenv

import (
	"context"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// setExporter sets variables given as SETTING=value, and no others.
func setExporter(t *testing.T, settings ...string) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, ExporterPrefix) {
			t.Setenv(name, "")
		}
	}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(ExporterPrefix+name, value)
	}
}

func sendOneLog(t *testing.T) error {
	t.Helper()
	destination, err := Logs.Destination(nil)
	require.NoError(t, err)
	logs := plog.NewLogs()
	logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
	return destination.SendLogs(t.Context(), logs)
}

func TestHTTP(t *testing.T) {
	requests := make(chan *http.Request, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { requests <- r }))
	defer server.Close()
	for _, test := range []struct {
		settings []string
		path     string
		headers  map[string]string
	}{
		{[]string{"ENDPOINT=" + server.URL}, "/v1/logs", map[string]string{"Content-Type": "application/x-protobuf", "Content-Encoding": ""}},
		{[]string{"ENDPOINT= " + server.URL + "/api/otel/\r"}, "/api/otel/v1/logs", nil},
		{[]string{"ENDPOINT=http://127.0.0.1:1", "LOGS_ENDPOINT=" + server.URL + "/as/is"}, "/as/is", nil},
		{
			[]string{"ENDPOINT=" + server.URL, "TRACES_PROTOCOL=grpc", "PROTOCOL=http/json", "COMPRESSION=gzip"},
			"/v1/logs",
			map[string]string{"Content-Type": "application/json", "Content-Encoding": "gzip"},
		},
		{
			[]string{"ENDPOINT=" + server.URL, `HEADERS=Authorization=Basic%20a+b==, text = ${env:HOME} $$ "#: {,percent=100%,number=007,`},
			"/v1/logs",
			map[string]string{"Authorization": "Basic a+b==", "Text": `${env:HOME} $$ "#: {`, "Percent": "100%", "Number": "007"},
		},
	} {
		setExporter(t, test.settings...)
		require.NoError(t, sendOneLog(t), test.settings)
		request := <-requests
		assert.Equal(t, test.path, request.URL.Path)
		for name, want := range test.headers {
			assert.Equal(t, want, request.Header.Get(name), name)
		}
	}
}

func TestCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	server.StartTLS()
	defer server.Close()
	setExporter(t, "ENDPOINT="+server.URL)
	require.ErrorContains(t, sendOneLog(t), "certificate")

	authority := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	setExporter(t, "ENDPOINT="+server.URL, "CERTIFICATE="+authority)
	require.NoError(t, sendOneLog(t))
}

type grpcBackend struct {
	plogotlp.UnimplementedGRPCServer
	keys chan []string
}

func (b *grpcBackend) Export(ctx context.Context, _ plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	b.keys <- metadata.ValueFromIncomingContext(ctx, "api-key")
	return plogotlp.NewExportResponse(), nil
}

func TestGRPC(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, backend := grpc.NewServer(), &grpcBackend{keys: make(chan []string, 1)}
	plogotlp.RegisterGRPCServer(server, backend)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	address := listener.Addr().String()
	for _, settings := range [][]string{{"ENDPOINT=http://" + address}, {"ENDPOINT=" + address, "INSECURE=true"}} {
		setExporter(t, append(settings, "PROTOCOL=grpc", "HEADERS=Api-Key=k")...)
		require.NoError(t, sendOneLog(t))
		assert.Equal(t, []string{"k"}, <-backend.keys)
	}
	setExporter(t, "PROTOCOL=grpc", "ENDPOINT="+address)
	require.Error(t, sendOneLog(t), "a bare address means TLS")
}

func TestDefaultIsThisMachine(t *testing.T) {
	for protocol, host := range map[string]string{"": "127.0.0.1:4318", "grpc": "127.0.0.1:4317"} {
		setExporter(t, "PROTOCOL="+protocol)
		destination, err := Logs.Destination(nil)
		require.NoError(t, err)
		assert.Equal(t, host, destination.Host)
		assert.False(t, Logs.HasEndpoint())
	}
}

func TestBadSettingIsNamedAndNoSecretQuoted(t *testing.T) {
	for _, setting := range []string{
		"ENDPOINT=localhost:4318", "TRACES_ENDPOINT=ftp://user:secret@host", "PROTOCOL=http", "COMPRESSION=zip",
		"TIMEOUT=5s", "HEADERS=Bearer secret", "HEADERS=key=secret%0D%0AHost: other", "TRACES_HEADERS=a b=secret",
	} {
		setExporter(t, setting)
		_, err := Traces.Destination(nil)
		name, _, _ := strings.Cut(setting, "=")
		require.ErrorContains(t, err, ExporterPrefix+name)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestRunScopePrefersItsOwnNames(t *testing.T) {
	t.Setenv("TRACEPARENT", "never read")
	t.Setenv("CODEX_TRACEPARENT", "own")
	t.Setenv("LANGFUSE_CODEX_TRACEPARENT", "other")
	t.Setenv("CODEX_TRACE_SEED", "")
	t.Setenv("LANGFUSE_CODEX_TRACE_SEED", "seed")
	assert.Equal(t, []Pair{{"codex.traceparent", "own"}, {"codex.trace_seed", "seed"}}, RunScope())
}

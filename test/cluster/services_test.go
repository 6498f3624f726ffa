//go:build cluster

package cluster

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// serve runs a handler in this process until the test ends, and returns a URL at which pods reach it.
func serve(t *testing.T, handler http.Handler) string {
	t.Helper()
	server := startServer(t, handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func startServer(t *testing.T, handler http.Handler) *httptest.Server {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(nodeIP, "0"))
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	return server
}

var sharedBackend struct {
	once sync.Once
	sink collectortest.Sink
}

// backend returns what answers at http://jaeger.observability:4318, the address in the manual's commands.
// All tests share it, so each picks out its own spans by their IDs, and none changes its status.
func backend(t *testing.T) *collectortest.Sink {
	t.Helper()
	sharedBackend.once.Do(func() {
		sharedBackend.sink.SetStatus(http.StatusOK)
		port := startServer(t, &sharedBackend.sink).Listener.Addr().(*net.TCPAddr).Port
		apply(t, fmt.Sprintf(backendManifest, nodeIP, port))
	})
	return &sharedBackend.sink
}

const backendManifest = `
apiVersion: v1
kind: Namespace
metadata: {name: observability}
---
apiVersion: v1
kind: Service
metadata: {name: jaeger, namespace: observability}
spec: {ports: [{name: otlp, port: 4318}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: jaeger, namespace: observability, labels: {kubernetes.io/service-name: jaeger}}
addressType: IPv4
endpoints: [{addresses: [%s]}]
ports: [{name: otlp, port: %d}]
`

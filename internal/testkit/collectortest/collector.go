// Package collectortest runs the real binary in tests: it builds it, starts it
// on free loopback ports, sends it captures, and receives what it exports.
package collectortest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/checkout"
)

// Root returns the folder of the checkout.
func Root() string { return checkout.Root() }

var build struct {
	once sync.Once
	path string
	err  error
}

// Binary returns the path of otelcol-codex, built once for the test process.
func Binary(tb testing.TB) string {
	tb.Helper()
	build.once.Do(func() {
		// Packages are tested at the same time, so each has its own copy. It
		// stays, and the next run does not link it again.
		build.path = filepath.Join(Root(), ".build", "test", filepath.Base(os.Args[0]), "otelcol-codex")
		cmd := exec.CommandContext(tb.Context(), "go", "build", "-trimpath", "-buildvcs=false", "-o", build.path, "./cmd/otelcol-codex")
		// As it is released, whatever the flags of this test.
		cmd.Dir, cmd.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
		if output, err := cmd.CombinedOutput(); err != nil {
			build.err = fmt.Errorf("building the collector: %w\n%s", err, output)
		}
		dependOnSources()
	})
	require.NoError(tb, build.err)
	return build.path
}

// dependOnSources makes `go test` drop its cached result when the binary's
// sources change: it tracks the files that a test looks at, not those of `go build`.
func dependOnSources() {
	for _, name := range []string{"go.mod", "cmd", "connector", "extension", "internal", "processor"} {
		_ = filepath.WalkDir(filepath.Join(Root(), name), func(string, fs.DirEntry, error) error { return nil })
	}
}

// Options says how to run a collector.
type Options struct {
	// Configs are values of --config, merged in order: paths, or text after
	// "yaml:". Their receiver `otlp` and their own metrics are moved to free ports.
	Configs []string
	// Env is added to the test's own environment.
	Env []string
	// Dir is the working directory. The default is a new, empty one.
	Dir string
	// Binary is a collector to run in place of otelcol-codex.
	Binary string
}

// Collector is a running collector with a client of its OTLP/HTTP receiver.
type Collector struct {
	*Process
	Client
	// Address is the host and port of the OTLP/HTTP receiver.
	Address string
	// MetricsAddress is the host and port of its own metrics.
	MetricsAddress string
}

const freePorts = `yaml:
receivers:
  otlp: {protocols: {http: {endpoint: %q}, grpc: {endpoint: "127.0.0.1:0"}}}
service:
  telemetry:
    metrics:
      level: normal
      readers:
        - pull: {exporter: {prometheus: {host: %s, port: %s, without_type_suffix: true, without_units: true}}}
`

// Start runs a collector and waits until it is ready. It keeps its addresses
// and its working directory over a Restart.
func Start(tb testing.TB, options Options) *Collector {
	tb.Helper()
	if options.Binary == "" {
		options.Binary = Binary(tb)
	}
	address, metricsAddress := FreeAddress(tb), FreeAddress(tb)
	host, port, err := net.SplitHostPort(metricsAddress)
	require.NoError(tb, err)
	server := Server{Path: options.Binary, Env: options.Env, Dir: cmp.Or(options.Dir, tb.TempDir()), Address: address}
	for _, config := range options.Configs {
		server.Args = append(server.Args, "--config", config)
	}
	server.Args = append(server.Args, "--config", fmt.Sprintf(freePorts, address, host, port))
	return &Collector{
		Process:        StartServer(tb, server),
		Client:         Client{URL: "http://" + address},
		Address:        address,
		MetricsAddress: metricsAddress,
	}
}

// OwnMetrics returns the collector's own metrics as Prometheus text.
func (c *Collector) OwnMetrics() string {
	c.tb.Helper()
	request, err := http.NewRequestWithContext(c.tb.Context(), http.MethodGet, "http://"+c.MetricsAddress+"/metrics", http.NoBody)
	require.NoError(c.tb, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.tb, err)
	text, err := io.ReadAll(response.Body)
	require.NoError(c.tb, errors.Join(err, response.Body.Close()))
	return string(text)
}

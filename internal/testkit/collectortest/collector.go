// Package collectortest runs the real binary in tests: it builds it, starts it
// on free loopback ports, sends it captures, and receives what it exports.
package collectortest

import (
	"cmp"
	"context"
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

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/checkout"
)

// Root returns the folder of the checkout.
func Root() string { return checkout.Root() }

// build links the binary once for all the packages that are tested at the same time, and not at all if it is up to date.
var build = sync.OnceValues(func() (path string, err error) {
	dependOnSources()
	path = filepath.Join(Root(), ".build", "test", "otelcol-codex")
	lock := flock.New(path + ".lock")
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), lock.Lock()); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(context.Background(), "go", "build", "-trimpath", "-buildvcs=false", "-o", path, "./cmd/otelcol-codex")
	// As it is released, whatever the flags of this test.
	cmd.Dir = Root()
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("building the collector: %w\n%s", err, output)
	}
	return path, errors.Join(err, lock.Unlock())
})

// Binary returns the path of otelcol-codex.
func Binary(tb testing.TB) string {
	tb.Helper()
	path, err := build()
	require.NoError(tb, err)
	return path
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
	// NoMetrics turns its own metrics off, as they are in the built-in config.
	NoMetrics bool
}

// Collector is a running collector with a client of its OTLP/HTTP receiver.
type Collector struct {
	*Process
	Client
	// Address is the host and port of the OTLP/HTTP receiver, and GRPCAddress that of its gRPC server.
	Address, GRPCAddress string
	// MetricsAddress is the host and port of its own metrics.
	MetricsAddress string
}

const freePorts = `yaml:
receivers:
  otlp: {protocols: {http: {endpoint: %q}, grpc: {endpoint: %q}}}
service:
  telemetry:
    metrics:
      level: %s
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
	address := FreeAddress(tb)
	grpcAddress := FreeAddress(tb)
	metricsAddress := FreeAddress(tb)
	host, port, err := net.SplitHostPort(metricsAddress)
	require.NoError(tb, err)
	server := Server{Path: options.Binary, Env: options.Env, Dir: cmp.Or(options.Dir, tb.TempDir()), Address: address}
	for _, config := range options.Configs {
		server.Args = append(server.Args, "--config", config)
	}
	metricsLevel := "normal"
	if options.NoMetrics {
		metricsLevel = "none"
	}
	server.Args = append(server.Args, "--config", fmt.Sprintf(freePorts, address, grpcAddress, metricsLevel, host, port))
	return &Collector{
		Process:        StartServer(tb, server),
		Client:         Client{URL: "http://" + address},
		Address:        address,
		GRPCAddress:    grpcAddress,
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

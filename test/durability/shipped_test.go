package durability

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const (
	// With quickly, each span is exported as soon as it can be. With never, what can wait stays stored.
	quickly = "connectors: {agent_trace: {settle: 0s}}"
	never   = "connectors: {agent_trace: {settle: 1h, turn_timeout: 1h}}"
	// eagerRetries spares a test the wait after the backend is back.
	eagerRetries = "yaml:exporters: {otlp_http/jaeger: {retry_on_failure: {initial_interval: 100ms, max_interval: 200ms}}}"

	queueState    = "exporter_otlp_http_jaeger_traces"
	damagedStates = "otelcol_extension_file_storage_damaged_states"
	queuedBytes   = "otelcol_exporter_queue_size"
)

// startShipped runs pipeline.yaml and jaeger.yaml, with the state in the rig's folder. An empty binary is otelcol-codex.
func startShipped(t *testing.T, binary, overlay string) *rig {
	t.Helper()
	r := &rig{t: t, dir: t.TempDir(), agents: collectortest.NewSink(t)}
	r.amend(overlay)
	r.write(backendOverlay, []byte("{}"))
	r.Collector = collectortest.Start(t, collectortest.Options{Binary: binary, Configs: r.shippedConfigs(), Env: r.shippedEnv()})
	return r
}

func (r *rig) shippedConfigs() []string {
	folder := filepath.Join(collectortest.Root(), "deploy", "collector")
	return []string{
		filepath.Join(folder, "pipeline.yaml"), filepath.Join(folder, "jaeger.yaml"), eagerRetries, r.path(backendOverlay), r.path(amendment),
	}
}

const backendOverlay = "backend.yaml"

// replaceBackend gives later starts a backend that is up. The old one may yet take a request of a collector that was killed.
func (r *rig) replaceBackend() {
	r.t.Helper()
	r.agents = collectortest.NewSink(r.t)
	r.write(backendOverlay, []byte("exporters: {otlp_http/jaeger: {endpoint: '"+r.agents.URL+"'}}"))
}

func (r *rig) shippedEnv() []string {
	return []string{"STATE_DIR=" + r.dir, "JAEGER_URL=" + r.agents.URL, "OTLP_ADDRESS=127.0.0.1:0"}
}

// another returns a second collector with the state and the backend of a rig from startShipped. It is not started.
func (r *rig) another() *exec.Cmd {
	ctx, cancel := context.WithTimeout(r.t.Context(), collectortest.Patience)
	r.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, collectortest.Binary(r.t))
	for _, config := range append(r.shippedConfigs(), "yaml:service::telemetry::metrics::level: none") {
		cmd.Args = append(cmd.Args, "--config", config)
	}
	cmd.Env = append(os.Environ(), r.shippedEnv()...)
	return cmd
}

// requireRefusal requires a start to fail with a message.
func requireRefusal(t *testing.T, collector *exec.Cmd, message string) {
	t.Helper()
	output, err := collector.CombinedOutput()
	require.Error(t, err)
	require.Equal(t, 1, collector.ProcessState.ExitCode(), "%s", output)
	require.Contains(t, string(output), message)
}

// sessions returns the runs of one capture that have the numbers from first to below end.
func sessions(t *testing.T, first, end int) (all capture.Capture) {
	t.Helper()
	run := capture.Load(t, nested)
	for n := first; n < end; n++ {
		session := collectortest.Fresh(run, n)
		all.Requests = append(all.Requests, session.Requests...)
		all.Truth.Agents = append(all.Truth.Agents, session.Truth.Agents...)
	}
	return all
}

// deliverAll closes the stored sessions, and stops the collector once the backend has all that was queued.
func (r *rig) deliverAll() {
	r.t.Helper()
	r.amend("connectors: {agent_trace: {settle: 0s, turn_timeout: 1s, interactive_timeout: 1s}}")
	r.Restart()
	r.await("every session is closed", func() bool { return r.gauge(traceOpenSessions) == 0 })
	r.restartCleanly()
	r.await("the queue is empty", func() bool { return r.gauge(queuedBytes) == 0 })
	r.Stop()
}

func requireNoSpanTwice(t *testing.T, backend *collectortest.Sink) {
	t.Helper()
	require.Zero(t, len(backend.Spans())-len(distinct(backend.Spans())), "spans that came again")
}

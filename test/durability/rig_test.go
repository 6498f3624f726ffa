package durability

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// pipelines takes the URLs of the two backends. Its exporters keep nothing and
// its waits never end, so that only our components can save a record, and only
// evidence can release one.
const pipelines = `yaml:
extensions:
  file_storage: {directory: .}
processors:
  spawn_link: {ttl: 1h, storage: file_storage}
connectors:
  agent_trace: {settle: 1h, turn_timeout: 1h, storage: file_storage}
exporters:
  otlp_http/records: {endpoint: %s, compression: none, sending_queue: {enabled: false}, retry_on_failure: {enabled: false}}
  otlp_http/agents: {endpoint: %s, compression: none, sending_queue: {enabled: false}, retry_on_failure: {enabled: false}}
service:
  extensions: [file_storage]
  pipelines:
    logs: {receivers: [otlp], processors: [spawn_link], exporters: [otlp_http/records]}
    traces: {receivers: [otlp], processors: [spawn_link], exporters: [otlp_http/records]}
`

// What tests merge over pipelines.
const (
	withAgentTrace = `
service:
  pipelines:
    logs: {exporters: [otlp_http/records, agent_trace]}
    traces: {exporters: [otlp_http/records, agent_trace]}
    traces/agents: {receivers: [agent_trace], exporters: [otlp_http/agents]}`
	withoutStorage = `{processors: {spawn_link: {storage: null}}, connectors: {agent_trace: {storage: null}}}`
)

// The components' own metrics.
const (
	linkAgents        = "otelcol_processor_spawn_link_agents"
	linkHeldBytes     = "otelcol_processor_spawn_link_held_bytes"
	linkHeldRecords   = "otelcol_processor_spawn_link_held_records"
	linkUnlinked      = "otelcol_processor_spawn_link_unlinked"
	linkStorageErrors = "otelcol_processor_spawn_link_storage_errors"

	traceHeldBytes     = "otelcol_connector_agent_trace_held_bytes"
	traceOpenSessions  = "otelcol_connector_agent_trace_open_sessions"
	traceStorageErrors = "otelcol_connector_agent_trace_storage_errors"
)

// The files in which file_storage keeps each component's state.
const (
	linkState  = "processor_spawn_link_"
	traceState = "connector_agent_trace_"
)

const nested = "0.177.4/nested-v2"

// rig is a collector with a backend for linked records and one for agent spans.
type rig struct {
	*collectortest.Collector
	t               *testing.T
	dir             string
	records, agents *collectortest.Sink
}

func start(t *testing.T, overlays ...string) *rig {
	t.Helper()
	return startBinary(t, collectortest.Binary(t), overlays...)
}

func startBinary(t *testing.T, binary string, overlays ...string) *rig {
	t.Helper()
	r := &rig{t: t, dir: t.TempDir(), records: collectortest.NewSink(t), agents: collectortest.NewSink(t)}
	configs := []string{fmt.Sprintf(pipelines, r.records.URL, r.agents.URL)}
	for _, overlay := range overlays {
		configs = append(configs, "yaml:"+overlay)
	}
	r.amend("{}")
	r.Collector = collectortest.Start(t, collectortest.Options{Binary: binary, Dir: r.dir, Configs: append(configs, r.path(amendment))})
	return r
}

const amendment = "amendment.yaml"

// amend sets a last overlay, for the next start.
func (r *rig) amend(overlay string) {
	r.t.Helper()
	require.NoError(r.t, os.WriteFile(r.path(amendment), []byte(overlay), 0o600))
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

const ready = "Everything is ready"

// Stop sends SIGTERM once the Collector listens for it, which it begins to do
// only after its ports are open and it has said that it is ready.
func (r *rig) Stop() {
	r.t.Helper()
	r.await("the collector is ready", func() bool {
		output := r.Output()
		return strings.LastIndex(output, ready) > strings.LastIndex(output, "Starting otelcol-codex")
	})
	time.Sleep(4 * collectortest.Poll)
	r.Collector.Stop()
}

func (r *rig) restartCleanly() {
	r.t.Helper()
	r.Stop()
	r.Restart()
}

// metric returns the sum of a metric's series. A counter has none until it counts.
func (r *rig) metric(name string) (sum float64) {
	r.t.Helper()
	for line := range strings.Lines(r.OwnMetrics()) {
		if strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			require.NoError(r.t, err)
			sum += value
		}
	}
	return sum
}

// gauge is metric for one that must exist, so that a wrong name does not read as 0.
func (r *rig) gauge(name string) float64 {
	r.t.Helper()
	require.Contains(r.t, r.OwnMetrics(), "# TYPE "+name+" gauge")
	return r.metric(name)
}

// await is require.Eventually on the test's own goroutine.
func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(collectortest.Patience); !done(); time.Sleep(collectortest.Poll) {
		require.True(r.t, time.Now().Before(deadline), "waited in vain until %s", what)
	}
}

func (r *rig) awaitRelease() {
	r.t.Helper()
	r.await("spawn_link holds nothing", func() bool { return r.gauge(linkHeldRecords) == 0 })
}

// newestFirst puts children's records before their evidence.
func newestFirst(requests []capture.Request) []capture.Request {
	reversed := slices.Clone(requests)
	slices.Reverse(reversed)
	return reversed
}

package bench

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	rowNames = flag.String("rows", "", "the rows to run beside the baseline, with commas between them; the default is all")
	// gzip is the exporter's own default. It adds much to the baseline's CPU time, so none is the harder test.
	compression = flag.String("compression", "gzip", "the exporter's compression: gzip or none")
)

// plain is the pipeline with no processor. It takes the backend's URL and the compression.
const plain = `yaml:
exporters:
  otlp_http:
    endpoint: %s
    compression: %s
    sending_queue: {block_on_overflow: true, batch: {}}
service:
  telemetry: {logs: {level: warn}}
  pipelines:
    logs: {receivers: [otlp], exporters: [otlp_http]}
    traces: {receivers: [otlp], exporters: [otlp_http]}
`

// output is what a row must deliver.
type output int

const (
	sameRecords output = iota
	// mostRecords is for the stock processors, which can drop spans. That is reported.
	mostRecords
	linkedRecords
	agentSpans
)

// row is one pipeline.
type row struct {
	name string
	// config is merged over plain.
	config     string
	extensions []string
	output     output
	// The targets are ratios to the baseline, and 0 where there is none.
	maxCPU, maxMemory float64
}

var baseline = row{name: "none", config: "{}"}

// The stock processors wait 30 s, which is tail_sampling's default and
// spawn_link's TTL. They take no logs.
var rows = []row{
	{name: "spawn_link", output: linkedRecords, maxCPU: 1.10, maxMemory: 1.5, config: `
processors: {spawn_link: {}}
service: {pipelines: {logs: {processors: [spawn_link]}, traces: {processors: [spawn_link]}}}`},
	{name: "spawn_link+file_storage", output: linkedRecords, maxCPU: 1.25, maxMemory: 2, extensions: []string{"file_storage"}, config: `
extensions: {file_storage: {directory: .}}
processors: {spawn_link: {storage: file_storage}}
service: {pipelines: {logs: {processors: [spawn_link]}, traces: {processors: [spawn_link]}}}`},
	{name: "spawn_link+agent_trace", output: agentSpans, maxCPU: 0.90, maxMemory: 2, config: `
processors: {spawn_link: {}}
connectors: {agent_trace: {}}
service:
  pipelines:
    logs: {processors: [spawn_link], exporters: [agent_trace]}
    traces: {processors: [spawn_link], exporters: [agent_trace]}
    traces/agents: {receivers: [agent_trace], exporters: [otlp_http]}`},
	{name: "groupbytrace", output: mostRecords, config: `
processors: {groupbytrace: {wait_duration: 30s}}
service: {pipelines: {traces: {processors: [groupbytrace]}}}`},
	{name: "tail_sampling", output: mostRecords, config: `
processors: {tail_sampling: {decision_wait: 30s, policies: [{name: all, type: always_sample}]}}
service: {pipelines: {traces: {processors: [tail_sampling]}}}`},
}

// chosenRows starts with the baseline.
func chosenRows(b *testing.B) []row {
	b.Helper()
	chosen := []row{baseline}
	if *rowNames == "" {
		return append(chosen, rows...)
	}
	var known []string
	for _, r := range rows {
		known = append(known, r.name)
	}
	for name := range strings.SplitSeq(*rowNames, ",") {
		require.Contains(b, known, name, "-rows")
		chosen = append(chosen, rows[slices.Index(known, name)])
	}
	return chosen
}

// check returns how many spans were lost, where that is allowed.
func (r row) check(b *testing.B, truth, got tally) (lost int) {
	b.Helper()
	switch r.output {
	case mostRecords:
		require.Equal(b, truth.logs, got.logs, "%s: logs", r.name)
		require.InEpsilon(b, truth.spans, got.spans, 0.05, "%s: too many spans are lost for its cost to compare", r.name)
		return truth.spans - got.spans
	case agentSpans:
		require.Zero(b, got.logs, "%s: logs", r.name)
		require.Equal(b, truth.outputTokens, got.outputTokens, "%s: output tokens", r.name)
	default:
		require.Equal(b, truth.logs, got.logs, "%s: logs", r.name)
		require.Equal(b, truth.spans, got.spans, "%s: spans", r.name)
	}
	if r.output != sameRecords {
		require.Equal(b, truth.edges, got.edges, "%s: edges", r.name)
	}
	return 0
}

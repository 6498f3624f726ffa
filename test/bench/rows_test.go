package bench

import (
	"flag"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

var (
	rowNames = flag.String("rows", "", "the rows to run beside the baseline, with commas between them; the default is all")
	// gzip, the exporter's own default, adds much to the baseline's CPU time, so none is the harder test.
	compression = flag.String("compression", "none", "the compression of the rows that forward every record: gzip or none")
)

// forwarding is the pipeline with no processor.
const forwarding = `yaml:
exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL}
    compression: ${env:COMPRESSION}
    sending_queue: {block_on_overflow: true, batch: {}}
service:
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
	history
	nothing
)

// row is one pipeline.
type row struct {
	name    string
	configs []string
	// extensions are those that the configs start.
	extensions []string
	// stock rows need the collector of builder-config.yaml.
	stock    bool
	output   output
	overGRPC bool
	// The targets are ratios to the baseline, and 0 where there is none.
	maxCPU, maxMemory float64
}

func deployed(name string) string {
	return filepath.Join(collectortest.Root(), "deploy", "collector", name)
}

var baseline = row{name: "none", configs: []string{forwarding}}

// The stock processors wait 30 s, which is tail_sampling's default and
// spawn_link's TTL. They take no logs.
var rows = []row{
	{name: "receive", output: nothing, configs: []string{`yaml:
exporters: {nop: {}}
service: {pipelines: {logs: {receivers: [otlp], exporters: [nop]}, traces: {receivers: [otlp], exporters: [nop]}}}`}},
	{
		name: "pipeline.yaml", output: agentSpans, maxCPU: 0.50, maxMemory: 1.5,
		configs: []string{deployed("pipeline.yaml"), deployed("jaeger.yaml")}, extensions: []string{"file_storage"},
	},
	{name: "none-grpc", configs: []string{forwarding}, overGRPC: true},
	{
		name: "pipeline.yaml-grpc", output: agentSpans, overGRPC: true,
		configs: []string{deployed("pipeline.yaml"), deployed("jaeger.yaml")}, extensions: []string{"file_storage"},
	},
	{
		name: "builtin", output: history, maxCPU: 0.45, maxMemory: 1.5,
		configs: []string{local.ConfigURI},
	},
	{name: "spawn_link", output: linkedRecords, maxCPU: 1.15, maxMemory: 1.5, configs: []string{forwarding, `yaml:
processors: {spawn_link: {}}
service: {pipelines: {logs: {processors: [spawn_link]}, traces: {processors: [spawn_link]}}}`}},
	{name: "groupbytrace", stock: true, output: mostRecords, configs: []string{forwarding, `yaml:
processors: {groupbytrace: {wait_duration: 30s}}
service: {pipelines: {traces: {processors: [groupbytrace]}}}`}},
	{name: "tail_sampling", stock: true, output: mostRecords, configs: []string{forwarding, `yaml:
processors: {tail_sampling: {decision_wait: 30s, policies: [{name: all, type: always_sample}]}}
service: {pipelines: {traces: {processors: [tail_sampling]}}}`}},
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

// arrived reports whether the backend has all that the row is to deliver.
func (r row) arrived(truth, got tally) bool {
	switch r.output {
	case agentSpans:
		return got.outputTokens >= truth.outputTokens && len(got.edges) >= len(truth.edges)
	case history, nothing:
		return true
	}
	return got.logs+got.spans >= truth.logs+truth.spans
}

// check returns how many spans were lost, where that is allowed.
func (r row) check(b *testing.B, truth, got tally) (lost int) {
	b.Helper()
	switch r.output {
	case mostRecords:
		require.Equal(b, truth.logs, got.logs, "%s: logs", r.name)
		require.InEpsilon(b, truth.spans, got.spans, 0.05, "%s: too many spans are lost for its cost to compare", r.name)
		return truth.spans - got.spans
	case agentSpans, history:
		require.Equal(b, truth.outputTokens, got.outputTokens, "%s: output tokens", r.name)
	case sameRecords, linkedRecords:
		require.Equal(b, truth.logs, got.logs, "%s: logs", r.name)
		require.Equal(b, truth.spans, got.spans, "%s: spans", r.name)
	}
	if r.output == linkedRecords || r.output == agentSpans {
		require.Equal(b, truth.edges, got.edges, "%s: edges", r.name)
	}
	return 0
}

package input

import (
	"bytes"
	"encoding/json"

	"go.opentelemetry.io/collector/pdata/ptrace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// kind tells users what a file that is of no use here is, and what would be.
type kind string

const (
	kindEmpty        kind = "it holds no records"
	kindNotJSON      kind = "it is not JSON"
	kindOtherJSON    kind = "it is JSON, but neither OTLP, a transcript nor Codex hook payloads"
	kindOtherService kind = "it is OTLP, but no record in it is Codex's"
	kindMetrics      kind = "it holds OTLP metrics, which name no agents; the tree needs Codex's logs or spans"
	kindAgentTrace   kind = "it is the output of agent_trace, which is for a tracing backend; " +
		"the tree needs Codex's own logs and spans, or its transcripts"
	kindTree kind = "it is the output of `tree --json` or another list of agents, not telemetry"

	kindProtobuf kind = "it looks like binary OTLP protobuf; write OTLP/JSON, as the file exporter does with `format: json`"
	kindArchive  kind = "it is a zip or tar archive; unpack it and name the folder"
	kindBinary   kind = "it is binary data, not JSON in UTF-8 or in UTF-16 with a byte-order mark"
)

// sniffJSON names an object that has no logs or spans and is no hook payload.
func sniffJSON(document []byte) kind {
	var fields map[string]json.RawMessage
	if json.Unmarshal(document, &fields) != nil {
		return kindOtherJSON
	}
	has := func(key string) bool { return fields[key] != nil }
	switch other := codex.OtherFile(fields); {
	case len(fields) == 0, has("resourceLogs"), has("resourceSpans"):
		return kindEmpty
	case has("resourceMetrics"), has("resource_metrics"):
		return kindMetrics
	case other != "":
		return kind("it is " + other + ", not telemetry or a transcript; `otelcol-codex tree` with no FILE reads the transcripts")
	case has("agents"):
		return kindTree
	default:
		return kindOtherJSON
	}
}

// sniffSpans names spans, for the case that none of them is Codex's.
func sniffSpans(traces ptrace.Traces) kind {
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				_, genAI := span.Attributes().Get(string(semconv.GenAIOperationNameKey))
				if _, linked := span.Attributes().Get(stamp.KeyAgent); genAI && linked {
					return kindAgentTrace
				}
			}
		}
	}
	return kindOtherService
}

// sniffFormat names a file that is not JSON from its first bytes. It
// returns "" for text.
func sniffFormat(head []byte) kind {
	const tarMagicOffset = 257
	isBinary := bytes.ContainsFunc(head, func(r rune) bool { return r < '\t' })
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.Index(head, []byte("ustar")) == tarMagicOffset:
		return kindArchive
	case !isBinary:
		return ""
	// An OTLP request starts with field 1. The file exporter puts a four-byte length before it.
	case head[0] == '\n', len(head) > 4 && head[0] == 0 && head[4] == '\n':
		return kindProtobuf
	default:
		return kindBinary
	}
}

package agenttraceconnector

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// marshalResource encodes a resource, less any one agent's lineage, as an OTLP request with no spans.
func marshalResource(resource pcommon.Resource) string {
	traces := ptrace.NewTraces()
	kept := traces.ResourceSpans().AppendEmpty().Resource()
	resource.CopyTo(kept)
	stamp.Strip(kept.Attributes())
	encoded, _ := new(ptrace.ProtoMarshaler).MarshalTraces(traces) // On an error, the spans get an empty resource.
	return string(encoded)
}

// unmarshalResource returns an empty resource for anything that marshalResource did not make.
func unmarshalResource(encoded string) pcommon.Resource {
	traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces([]byte(encoded))
	if err != nil || traces.ResourceSpans().Len() != 1 {
		return pcommon.NewResource()
	}
	return traces.ResourceSpans().At(0).Resource()
}

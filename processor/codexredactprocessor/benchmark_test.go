package codexredactprocessor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

// BenchmarkStreamedSpans reports the time to redact a session's spans, as a share of the time to decode them.
func BenchmarkStreamedSpans(b *testing.B) {
	var exports [][]byte
	for _, request := range capture.Shared(b, "0.177.4/service-nested-v2").Requests {
		export, err := new(ptrace.ProtoMarshaler).MarshalTraces(request.Traces)
		require.NoError(b, err)
		exports = append(exports, export)
	}
	var decoding, redacting time.Duration
	redactor := shipped.redactor()
	for b.Loop() {
		for _, export := range exports {
			start := time.Now()
			traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(export)
			require.NoError(b, err)
			decoded := time.Now()
			redactor.Traces(traces)
			decoding, redacting = decoding+decoded.Sub(start), redacting+time.Since(decoded)
		}
	}
	b.ReportMetric(float64(redacting)/float64(decoding), "redact/decode")
}

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func TestTheCommandIsGivenTheExportedSpan(t *testing.T) {
	sink, seen := collectortest.NewSink(t), filepath.Join(t.TempDir(), "seen")
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", sink.URL)
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "team=payments")
	require.NoError(t, launch(t.Context(), exec.CommandContext(t.Context(), "sh", "-c", `echo "$OTEL_RESOURCE_ATTRIBUTES $CODEX_TRACEPARENT" > "$0"`, seen)))

	spans := sink.Spans()
	require.Len(t, spans, 1)
	traceparent := fmt.Sprintf("00-%s-%s-01", spans[0].TraceID(), spans[0].SpanID())
	got, err := os.ReadFile(seen)
	require.NoError(t, err)
	assert.Equal(t, "team=payments,codex.traceparent="+traceparent+" "+traceparent+"\n", string(got))
}

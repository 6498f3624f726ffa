//go:build e2e

package e2e

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

// The SDK runs the Codex that it comes with.
func TestSDKExamplePutsEachRequestUnderItsOwnSpan(t *testing.T) {
	t.Parallel()
	u, backend, application := newUser(t, release{}, scenarios["resumed-v2"]), collectortest.NewSink(t), collectortest.NewSink(t)
	configs := filepath.Join(collectortest.Root(), "deploy", "collector")
	collector := collectortest.Start(t, collectortest.Options{
		Configs: []string{filepath.Join(configs, "pipeline.yaml"), filepath.Join(configs, "jaeger.yaml")},
		Env:     []string{"JAEGER_URL=" + backend.URL},
	})
	u.exportTo(collector.URL, "binary")
	example := filepath.Join(collectortest.Root(), "examples", "sdk")
	output, err := u.command("OTEL_EXPORTER_OTLP_ENDPOINT="+application.URL,
		filepath.Join(example, "node_modules", ".bin", "tsx"), filepath.Join(example, "app.ts"), scripted.Prompt("root"), "again").CombinedOutput()
	require.NoError(t, err, "%s", output)

	requests := application.Spans()
	require.Len(t, requests, 2)
	truth := u.truth()
	poll(t, func() bool {
		ended := slices.DeleteFunc(backend.Spans(), func(span ptrace.Span) bool { return attribute(span, "codex.turn_outcome") == "" })
		return len(ended) >= 5 // two turns each of the root and its first child, and one of the second
	})
	trace := checkAgentSpans(t, truth, backend)
	for i, request := range requests {
		turn := trace.turn(t, truth.Agent("root"), i)
		assert.Equal(t, request.TraceID(), turn.TraceID())
		assert.Equal(t, request.SpanID(), turn.ParentSpanID())
	}
	assert.Equal(t, requests[1].TraceID(), trace.turn(t, truth.Agent("a"), 1).TraceID(), "a follow-up belongs to the request that gave it")
}

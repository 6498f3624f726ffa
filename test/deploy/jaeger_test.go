//go:build deploy

package deploy_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const jaegerConfig = `yaml:
extensions:
  jaeger_storage: {backends: {memory: {memory: {max_traces: 1000}}}}
  jaeger_query:
    storage: {traces: memory}
    http: {endpoint: %q}
    grpc: {endpoint: %q}
receivers:
  otlp: {protocols: {http: {endpoint: %q}}}
exporters:
  jaeger_storage_exporter: {trace_storage: memory}
service:
  extensions: [jaeger_storage, jaeger_query]
  telemetry: {metrics: {level: none}}
  pipelines:
    traces: {receivers: [otlp], exporters: [jaeger_storage_exporter]}
`

// applicationSpan returns the span that a traceparent names, as its application would export it.
func applicationSpan(t *testing.T, traceparent string) (capture.Request, ptrace.Span) {
	t.Helper()
	parts := strings.Split(traceparent, "-")
	ids, err := hex.DecodeString(parts[1] + parts[2])
	require.NoError(t, err)
	request := capture.Request{Logs: plog.NewLogs(), Traces: ptrace.NewTraces()}
	resource := request.Traces.ResourceSpans().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "application")
	span := resource.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	span.SetName("Application run")
	span.SetTraceID(pcommon.TraceID(ids[:16]))
	span.SetSpanID(pcommon.SpanID(ids[16:]))
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	span.SetEndTimestamp(span.StartTimestamp())
	return request, span
}

func TestJaegerShowsTurnsUnderTheApplicationAndChildrenUnderTheirCalls(t *testing.T) {
	query, otlp := collectortest.FreeAddress(t), collectortest.FreeAddress(t)
	collectortest.StartServer(t, collectortest.Server{
		Path: "jaeger", Address: otlp, Env: []string{"OTEL_TRACES_SAMPLER=always_off"},
		Args: []string{"--config", fmt.Sprintf(jaegerConfig, query, collectortest.FreeAddress(t), otlp)},
	})
	collector := collectortest.Start(t, collectortest.Options{Configs: layers("jaeger.yaml"), Env: []string{"JAEGER_URL=http://" + otlp}})

	// One App Server runs two sessions with the same call IDs. Each turn of
	// xroot has its own application's span; yroot has none.
	const name = "0.177.4/app-server-v2"
	run := capture.Load(t, name)
	var launch struct {
		Parents map[string][]string `json:"external_parents"`
	}
	require.NoError(t, json.Unmarshal([]byte(read(t, filepath.Join(capture.Dir(name), "truth.json"))), &launch))
	require.Len(t, launch.Parents["xroot"], 2)
	traceIDs := []string{run.Truth.Agent("ya").SpawnSpan[0]}
	var applications []ptrace.Span
	for _, traceparent := range launch.Parents["xroot"] {
		request, span := applicationSpan(t, traceparent)
		collectortest.Client{URL: "http://" + otlp}.Send(t, request)
		applications, traceIDs = append(applications, span), append(traceIDs, span.TraceID().String())
	}
	collector.Send(t, run.Requests...)

	eventually(t, func(c *assert.CollectT) {
		var spans []ptrace.Span
		for _, id := range traceIDs {
			body, err := get(t.Context(), "http://"+query+"/api/v3/traces/"+id)
			require.NoError(c, err)
			var answer struct{ Result json.RawMessage }
			require.NoError(c, json.Unmarshal([]byte(body), &answer))
			traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(answer.Result)
			require.NoError(c, err)
			spans = slices.AppendSeq(spans, collectortest.Spans(traces))
		}
		index := indexSpans(spans)
		index.requireTree(c, run.Truth)
		for i, application := range applications {
			turn := index.turns[run.Truth.Agent("xroot").Turns[i]]
			require.Equal(c, application.TraceID(), turn.TraceID())
			require.Equal(c, application.SpanID(), turn.ParentSpanID())
		}
		var roots []string
		for _, span := range spans {
			if _, found := index.byID[span.ParentSpanID()]; !found {
				require.True(c, span.ParentSpanID().IsEmpty(), "the parent of %s is missing", span.Name())
				roots = append(roots, span.Name())
			}
		}
		require.ElementsMatch(c, []string{"Application run", "Application run", "invoke_agent /root"}, roots)
	})
}

package collectortest

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

const relay = `yaml:
exporters:
  otlp_http:
    endpoint: ${env:SINK}
    sending_queue: {enabled: false}
    retry_on_failure: {enabled: false}
service:
  pipelines:
    logs: {receivers: [otlp], exporters: [otlp_http]}
    traces: {receivers: [otlp], exporters: [otlp_http]}
`

func TestCaptureReachesTheSinkAcrossARestart(t *testing.T) {
	requests := capture.Load(t, "0.177.4/nested-v2").Requests
	sink := NewSink(t)
	collector := Start(t, Options{Configs: []string{relay}, Env: []string{"SINK=" + sink.URL}})

	sink.SetStatus(http.StatusServiceUnavailable)
	require.ErrorIs(t, collector.Post(t.Context(), requests[0]), StatusError(http.StatusServiceUnavailable))
	assert.Equal(t, 1, sink.Refused())
	sink.SetStatus(http.StatusOK)

	collector.Kill()
	require.Error(t, collector.Post(t.Context(), requests[0]))
	collector.Restart()
	collector.Send(t, requests...)
	assert.Contains(t, collector.OwnMetrics(), "otelcol_receiver_accepted_spans{")
	collector.Stop()

	var logs, spans int
	for _, request := range requests {
		logs += request.Logs.LogRecordCount()
		spans += request.Traces.SpanCount()
	}
	assert.Len(t, sink.Logs(), logs)
	assert.Len(t, sink.Spans(), spans)
}

func TestFreshCopiesShareNoIDAndAgreeWithTheirTruth(t *testing.T) {
	original := capture.Load(t, "0.177.4/nested-v2")
	owners := map[string]int{}
	for n, run := range []capture.Capture{original, Fresh(original, 0), Fresh(original, 1)} {
		ids := map[string]bool{}
		for _, request := range run.Requests {
			for record := range LogRecords(request.Logs) {
				ids[Text(record.Attributes(), "conversation.id")] = true
			}
			for span := range Spans(request.Traces) {
				ids[span.TraceID().String()], ids[span.SpanID().String()] = true, true
				ids[Text(span.Attributes(), "turn.id")] = true
			}
		}
		delete(ids, "")
		for id := range ids {
			owner, taken := owners[id]
			require.False(t, taken, "runs %d and %d share %s", owner, n, id)
			owners[id] = n
		}
		for _, agent := range run.Truth.Agents {
			for _, id := range append([]string{agent.ID, agent.Session, agent.Turns[0]}, agent.SpawnSpan...) {
				assert.True(t, ids[id], "run %d has no %s of agent %s", n, id, agent.Label)
			}
		}
	}
}

package wrap

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func backendAt(t *testing.T, url string, log *heldLog) *backend {
	t.Helper()
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", url+"/v1/traces")
	b, err := startBackend(t.Context(), log)
	require.NoError(t, err)
	return b
}

func spans(count int) ptrace.Traces {
	traces := ptrace.NewTraces()
	list := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for range count {
		list.AppendEmpty()
	}
	return traces
}

func TestBackendCountsSplitRequests(t *testing.T) {
	sink := collectortest.NewSink(t)
	b := backendAt(t, sink.URL, new(heldLog))
	require.NoError(t, b.enqueue(t.Context(), spans(2*maxRequestSpans+1)))
	require.NoError(t, b.finish(t.Context()))
	assert.Len(t, sink.Spans(), 2*maxRequestSpans+1)
	assert.Len(t, sink.Exports(), 3)
}

func TestBackendThatNeverAnswersHoldsNothingUp(t *testing.T) {
	sink := collectortest.NewSink(t)
	sink.SetStatus(collectortest.NoAnswer)
	b := backendAt(t, sink.URL, new(heldLog))
	require.NoError(t, b.enqueue(t.Context(), spans(3)))
	require.Eventually(t, func() bool { return sink.Refused() > 0 }, collectortest.Patience, collectortest.Poll)
	require.NoError(t, b.enqueue(t.Context(), spans(maxQueuedSpans)), "a full queue is not Codex's concern")

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorContains(t, b.finish(ended), "200003 of 200003 agent spans did not reach")
}

func TestSpansRejectedWithinASuccessAreReported(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"partialSuccess":{"rejectedSpans":2,"errorMessage":"over quota"}}`))
	}))
	defer server.Close()
	var log heldLog
	b := backendAt(t, server.URL, &log)
	require.NoError(t, b.enqueue(t.Context(), spans(3)))
	require.NoError(t, b.finish(t.Context()))
	require.Len(t, log.complaints(), 1)
	assert.ErrorContains(t, log.complaints()[0], "over quota")
}

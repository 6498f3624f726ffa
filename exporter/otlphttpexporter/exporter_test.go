package otlphttpexporter

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// The count is read from the original's log, so this also notices a release that words that differently.
func TestPartialRejectionsAreCounted(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"partialSuccess": {"rejectedSpans": 3, "rejectedLogRecords": 4}}`)
	}))
	defer backend.Close()
	factory, telemetry := NewFactory(), componenttest.NewTelemetry()
	config, set := factory.CreateDefaultConfig(), exportertest.NewNopSettings(factory.Type())
	set.TelemetrySettings = telemetry.NewTelemetrySettings()
	require.NoError(t, confmap.NewFromStringMap(map[string]any{"endpoint": backend.URL, "sending_queue::enabled": false}).Unmarshal(config))
	logs, err := factory.CreateLogs(t.Context(), set, config)
	require.NoError(t, err)
	traces, err := factory.CreateTraces(t.Context(), set, config)
	require.NoError(t, err)
	require.NoError(t, logs.Start(t.Context(), componenttest.NewNopHost()))
	require.NoError(t, traces.Start(t.Context(), componenttest.NewNopHost()))
	for _, request := range codextest.Requests(codextest.Root("root"), codextest.Span("turn/start", "request", "")) {
		require.NoError(t, codextest.Send(t.Context(), request, logs, traces))
	}
	require.NoError(t, logs.Shutdown(t.Context()))
	require.NoError(t, traces.Shutdown(t.Context()))

	rejected, err := telemetry.GetMetric("otelcol_exporter_rejected_items")
	require.NoError(t, err)
	bySignal := map[string]int64{}
	for _, point := range rejected.Data.(metricdata.Sum[int64]).DataPoints {
		signal, _ := point.Attributes.Value("signal")
		bySignal[signal.AsString()] = point.Value
	}
	assert.Equal(t, map[string]int64{"traces": 3, "logs": 4}, bySignal)
}

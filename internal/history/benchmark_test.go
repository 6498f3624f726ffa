package history_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap/zaptest"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// BenchmarkRecord takes 50 streamed sessions, as codex_redact leaves them, through all three steps.
func BenchmarkRecord(b *testing.B) {
	run := capture.Load(b, streamed)
	redactor := codex.Redactor{Keep: codex.Project, DropUnused: true}
	for _, request := range run.Requests {
		redactor.Logs(request.Logs)
		redactor.Traces(request.Traces)
	}
	var requests []capture.Request
	for n := range 50 {
		requests = append(requests, collectortest.Fresh(run, n).Requests...)
	}
	b.ReportAllocs()
	for b.Loop() {
		recorder, err := history.StartRecorder(b.Context(), filepath.Join(b.TempDir(), "history.db"), 0, zaptest.NewLogger(b))
		require.NoError(b, err)
		historytest.Add(recorder, requests...)
		require.NoError(b, recorder.Close(b.Context()))
	}
}

package codexredactprocessor

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

var (
	shipped    = Config{DropUnused: true}
	everything = Config{DropUnused: true, Keep: []Class{ClassContent, ClassUser, ClassProject}}
)

func captureNames(t *testing.T) []string {
	return slices.Concat(capture.Names(t), capture.ServiceNames(t))
}

// redact returns what the processor passes on, and leaves the requests as they are.
func redact(t *testing.T, config Config, requests ...capture.Request) (redacted []capture.Request) {
	t.Helper()
	factory, backend := NewFactory(), new(codextest.Backend)
	logs, err := factory.CreateLogs(t.Context(), processortest.NewNopSettings(factory.Type()), &config, backend)
	require.NoError(t, err)
	traces, err := factory.CreateTraces(t.Context(), processortest.NewNopSettings(factory.Type()), &config, backend)
	require.NoError(t, err)
	for _, request := range requests {
		require.NoError(t, codextest.Send(t.Context(), request.Clone(), logs, traces))
	}
	for _, received := range backend.Received() {
		redacted = append(redacted, received.Request)
	}
	return redacted
}

func text(t *testing.T, requests ...capture.Request) string {
	t.Helper()
	var all []byte
	for _, request := range requests {
		logs, err := new(plog.JSONMarshaler).MarshalLogs(request.Logs)
		require.NoError(t, err)
		traces, err := new(ptrace.JSONMarshaler).MarshalTraces(request.Traces)
		require.NoError(t, err)
		all = append(append(all, logs...), traces...)
	}
	return string(all)
}

// facts returns what spawn_link learns, other than that an agent exists, which any record may say.
func facts(requests ...capture.Request) []lineage.Fact {
	var read codex.Facts
	for _, request := range requests {
		for record := range collectortest.LogRecords(request.Logs) {
			read.ReadLog(record)
		}
		for span := range collectortest.Spans(request.Traces) {
			read.ReadSpan(span)
		}
	}
	return append([]lineage.Fact{}, slices.DeleteFunc(read.List, func(f lineage.Fact) bool { return f.Kind == lineage.Seen })...)
}

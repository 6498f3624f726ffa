package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func TestShippedConfigsRefuseAMillionEmptyRecordsAndTakeLargeOnes(t *testing.T) {
	t.Parallel()
	empty := plog.NewLogs()
	records := empty.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	for range 1_000_001 {
		records.AppendEmpty()
	}
	large := make([]codextest.Record, 200)
	arguments := string(make([]byte, 1<<20))
	for i := range large {
		large[i] = codextest.Root("root").With("arguments", arguments)
	}
	for _, config := range []string{local.ConfigURI, filepath.Join(collectortest.Root(), "deploy", "collector", "pipeline.yaml")} {
		collector := collectortest.Start(t, collectortest.Options{
			Configs: []string{config}, Env: []string{local.HomeVariable + "=" + filepath.Join(t.TempDir(), "home")},
		})
		require.ErrorIs(t, collector.Post(t.Context(), capture.OfLogs(empty)), collectortest.StatusError(400), config)
		collector.Send(t, codextest.Requests(large...)...)
		collector.Stop()
		require.Contains(t, collector.Output(), "more than 1000000 records")
	}
}

package deploy_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func pricesFile(t *testing.T, text string) (variable string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "prices.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return "PRICES_FILE=" + path
}

func TestOwnPricesReachMetricsAndTheBackendsThatTakeACost(t *testing.T) {
	t.Parallel()
	run := capture.Load(t, "0.177.4/nested-v2")
	var want float64
	for _, agent := range run.Truth.Agents {
		want += float64(agent.OutputTokens)
	}
	langfuse, opik, metrics := collectortest.NewSink(t), collectortest.NewSink(t), collectortest.NewSink(t)
	collectortest.Start(t, collectortest.Options{
		Configs: append(layers("langfuse.yaml", "opik.yaml", "metrics.yaml", "own-prices.yaml"), quickSettle),
		Env: []string{
			pricesFile(t, "gpt-5.6-sol: {input: 0, output: 1000000}"), "METRICS_URL=" + metrics.URL,
			"LANGFUSE_BASE_URL=" + langfuse.URL, "LANGFUSE_AUTH=" + langfuseAuth, "OPIK_URL_OVERRIDE=" + opik.URL,
		},
	}).Send(t, run.Requests...)
	eventually(t, func(c *assert.CollectT) {
		assert.InDelta(c, want, sumBy(metrics, "codex.cost", "team")["unknown"], 0)
		for _, sink := range []*collectortest.Sink{langfuse, opik} {
			var sum float64
			for _, span := range sink.Spans() {
				if cost, ok := span.Attributes().Get("gen_ai.usage.cost"); ok {
					sum += cost.Double()
				}
			}
			assert.InDelta(c, want, sum, 1e-6)
		}
	})
}

func TestAWrongPriceStopsTheStartAndIsNamed(t *testing.T) {
	problems, err := validate(t, append(slices.Clip(requiredEnv), pricesFile(t, "gpt-6.1: {input: 1, output: -2}")), layers("own-prices.yaml"))
	require.Error(t, err)
	assert.Contains(t, problems, "prices: gpt-6.1::output: must be from 0")
}

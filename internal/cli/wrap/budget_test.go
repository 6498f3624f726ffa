//go:build unix

package wrap

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func TestMaxCostInterruptsCodex(t *testing.T) {
	t.Parallel()
	s := newSession(t, "trap 'echo interrupted; exit 1' INT; "+replay+"while :; do sleep 0.05; done", "--max-cost", "$0.01")
	stdout, _ := s.Output()
	assert.Equal(t, "interrupted\n", string(stdout))
	assert.Equal(t, exitStopped, s.ProcessState.ExitCode())
	assert.Regexp(t, `(?s)\n/root .*stopped Codex: it had cost \$0\.\d+, and --max-cost is 0\.01\n`, s.stderr.String())
	assert.Empty(t, s.leftBehind())
}

// Output returns only when every process that has the pipe has ended.
func TestMaxCostKillsACodexThatOutlivesItsLauncher(t *testing.T) {
	t.Parallel()
	s := newSession(t, "(trap '' INT; "+replay+"exec sleep 1000) & wait", "--max-cost", "0.01")
	_, _ = s.Output()
	assert.Equal(t, exitStopped, s.ProcessState.ExitCode())
}

func TestARunWithinItsCostKeepsItsExitCode(t *testing.T) {
	t.Parallel()
	s := newSession(t, replay+"sleep 1; exit 7", "--max-cost", "100")
	_ = s.Run()
	assert.Equal(t, 7, s.ProcessState.ExitCode())
	assert.NotContains(t, s.stderr.String(), "stopped")
}

func reasonToStop(t *testing.T, requests []capture.Request, limit float64, prices price.Table) error {
	t.Helper()
	path := filepath.Join(t.TempDir(), "history.db")
	historytest.Record(t, path, requests...)
	reason, err := budget{maxCost(limit), historytest.Open(t, path), prices}.check(t.Context())
	require.NoError(t, err)
	return reason
}

func TestTheBudgetCountsEveryAgent(t *testing.T) {
	t.Parallel()
	run := capture.Load(t, "0.177.4/service-nested-v2")
	var total float64
	for _, agent := range run.Truth.Agents {
		total += *agent.CostUSD
	}
	require.NoError(t, reasonToStop(t, run.Requests, total+1e-4, price.Table{}))
	require.ErrorContains(t, reasonToStop(t, run.Requests, total-1e-4, price.Table{}), "it had cost")
}

// edited returns a capture in which each attribute whose key has one of the words has that word's value.
func edited(t *testing.T, name string, values map[string]string) []capture.Request {
	t.Helper()
	edit := func(attributes pcommon.Map) {
		for key, old := range attributes.All() {
			for word, value := range values {
				if strings.Contains(key, word) {
					old.SetStr(value)
				}
			}
		}
	}
	requests := capture.Load(t, name).Requests
	for _, request := range requests {
		for log := range collectortest.LogRecords(request.Logs) {
			edit(log.Attributes())
		}
		for span := range collectortest.Spans(request.Traces) {
			edit(span.Attributes())
		}
	}
	return requests
}

func TestACallWithNoPriceStopsTheRunAndTheAdviceMendsIt(t *testing.T) {
	t.Parallel()
	for lacking, requests := range map[string][]capture.Request{
		"local:7b":    edited(t, replayed, map[string]string{"model": "local:7b"}),
		"(rare tier)": edited(t, "0.177.4/service-nested-v2", map[string]string{"model": "gpt-5.5", "service_tier": "rare"}),
	} {
		reason := reasonToStop(t, requests, 100, price.Table{})
		require.ErrorContains(t, reason, lacking+" has no price")

		_, advice, _ := strings.Cut(fmt.Sprint(reason), "as in ")
		path := filepath.Join(t.TempDir(), "prices.yaml")
		require.NoError(t, os.WriteFile(path, []byte(advice), 0o600))
		prices, err := price.Load(path)
		require.NoError(t, err)
		assert.NoError(t, reasonToStop(t, requests, 100, prices))
	}
}

func TestAProviderThatReportsNoUsageStopsTheRun(t *testing.T) {
	t.Parallel()
	silent := edited(t, replayed, map[string]string{"model": "local:7b", "token": "0"})
	require.ErrorContains(t, reasonToStop(t, silent, 100, price.Table{}), "no usage")
	another := capture.Load(t, "0.177.4/service-nested-v2").Requests
	assert.ErrorContains(t, reasonToStop(t, append(another, silent...), 100, price.Table{}), "no usage", "beside a model that has usage")
}

func TestRecordsThatAreStillToComeStopNoRun(t *testing.T) {
	t.Parallel()
	requests := capture.Load(t, "0.177.4/service-errors-v2").Requests
	for arrived := range requests {
		require.NoError(t, reasonToStop(t, requests[:arrived], 100, price.Table{}), arrived)
	}
}

//go:build unix

package wrap

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func TestMaxCostInterruptsCodex(t *testing.T) {
	t.Parallel()
	s := newSession(t, "trap 'echo interrupted; exit 1' INT; "+replay+"while :; do sleep 0.05; done", "--max-cost", "$0.01")
	stdout, _ := s.Output()
	assert.Equal(t, "interrupted\n", string(stdout))
	assert.Equal(t, exitLimit, s.ProcessState.ExitCode())
	assert.Regexp(t, `(?s)\n/root .*stopped Codex: it had cost \$0\.\d+, and --max-cost is 0\.01\n`, s.stderr.String())
	root := capture.Load(t, replayed).Truth.Agent("root").ID
	assert.Contains(t, s.stderr.String(), "\n  otelcol-codex wrap --max-cost=0.01 -- sh codex exec resume "+root+" Continue.\n")
	assert.Empty(t, s.leftBehind(), s.stderr.String())
}

// Output returns only when every process that has the pipe has ended.
func TestMaxCostKillsACodexThatOutlivesItsLauncher(t *testing.T) {
	t.Parallel()
	s := newSession(t, "(trap '' INT; "+replay+"exec sleep 1000) & wait", "--max-cost", "0.01")
	_, _ = s.Output()
	assert.Equal(t, exitLimit, s.ProcessState.ExitCode())
}

func TestARunWithinItsCostKeepsItsExitCode(t *testing.T) {
	t.Parallel()
	s := newSession(t, replay+"sleep 1; exit 7", "--max-cost", "100")
	_ = s.Run()
	assert.Equal(t, 7, s.ProcessState.ExitCode())
	assert.NotContains(t, s.stderr.String(), "stopped")
}

func reasonToStop(t *testing.T, requests []capture.Request, maxCost limit.USD) error {
	t.Helper()
	b := newBudget(t, limit.Limits{MaxCost: maxCost})
	for _, request := range requests {
		b.run.AddLogs(t.Context(), request.Logs)
		b.run.AddTraces(t.Context(), request.Traces)
	}
	if verdict := b.checkLatest(t.Context(), b.follow()); verdict != nil {
		return errors.New(verdict.Reason)
	}
	return nil
}

func newBudget(t *testing.T, limits limit.Limits) *budget {
	t.Helper()
	prices, err := price.Files{}.Follow(nil, nil)
	require.NoError(t, err)
	run, err := history.NewMemory(t.Context(), func(message string) { t.Error(message) })
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, run.Close()) })
	threads := &ownThreads{known: map[lineage.AgentID]bool{}}
	return &budget{Limits: limits, run: run, threads: threads, plan: new(planWatch), prices: prices}
}

// With no temporary folder and no history, nothing at all can be written.
func TestALimitNeedsNoDisk(t *testing.T) {
	t.Parallel()
	s := newSession(t, replay+"exec sleep 1000", "--max-cost", "0.01")
	require.NoError(t, os.WriteFile(string(s.home), nil, 0o600))
	s.Env = append(s.Env, "TMPDIR=missing", "OTEL_EXPORTER_OTLP_ENDPOINT="+collectortest.NewSink(t).URL)
	_ = s.Run()
	assert.Equal(t, exitLimit, s.ProcessState.ExitCode())
	assert.Regexp(t, `(?s)\n/root .*stopped Codex: it had cost`, s.stderr.String())
	assert.Contains(t, s.stderr.String(), "could not be kept in a temporary folder")
}

func TestTheCommandLineStaysOutOfACILog(t *testing.T) {
	t.Parallel()
	s := newSession(t, replay+"exec sleep 1000", "--max-cost", "0.01")
	s.Args = append(s.Args, "--token=CANARY")
	s.Env = append(s.Env, "CI=true")
	_ = s.Run()
	assert.Contains(t, s.stderr.String(), "`resume "+capture.Load(t, replayed).Truth.Agent("root").ID+"`")
	assert.NotContains(t, s.stderr.String(), "CANARY")
}

func TestTheBudgetCountsEveryAgent(t *testing.T) {
	t.Parallel()
	run := capture.Load(t, "0.177.4/service-nested-v2")
	var total float64
	for _, agent := range run.Truth.Agents {
		total += *agent.CostUSD
	}
	require.NoError(t, reasonToStop(t, run.Requests, limit.USD(total+1e-4)))
	require.ErrorContains(t, reasonToStop(t, run.Requests, limit.USD(total-1e-4)), "it had cost")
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

// The reviewer of a ChatGPT login has no price. Its one call has 6,007 fresh, 461 cached, 793 written and 774 output tokens.
func TestACallWithNoPriceCountsAsTheDearestModels(t *testing.T) {
	t.Parallel()
	const priced, assumed = 0.102, (6007*12.5 + 461*1.25 + 793*15.625 + 774*75) / 1e6
	requests := capture.Case(t, "auto-review")
	require.NoError(t, reasonToStop(t, requests, 5))
	require.NoError(t, reasonToStop(t, requests, priced+assumed+1e-6))
	require.ErrorContains(t, reasonToStop(t, requests, priced+assumed-1e-6), "it may have cost $0.25")
}

func TestTheAssumedPriceIsToldOnce(t *testing.T) {
	t.Parallel()
	s := newSession(t, replay+"sleep 1", "--max-cost", "50")
	s.Env = append(s.Env, "CAPTURE=0.153.4/service-auto-review-v2")
	require.NoError(t, s.Run())
	assert.Equal(t, 1, strings.Count(s.stderr.String(), "the rates of gpt-daybreak-red-latest, the dearest model"), &s.stderr)
}

func TestALimitedExecThatSentNothingFails(t *testing.T) {
	t.Parallel()
	s := newSession(t, "", "--max-cost", "5")
	require.Error(t, s.Run())
	assert.Equal(t, exitOwnError, s.ProcessState.ExitCode())
	assert.Contains(t, s.stderr.String(), "no telemetry came, so --max-cost could not count anything")
}

func TestAProviderThatReportsNoUsageStopsTheRun(t *testing.T) {
	t.Parallel()
	silent := edited(t, replayed, map[string]string{"model": "local:7b", "token": "0"})
	require.ErrorContains(t, reasonToStop(t, silent, 100), "no usage")
	another := capture.Load(t, "0.177.4/service-nested-v2").Requests
	assert.ErrorContains(t, reasonToStop(t, append(another, silent...), 100), "no usage", "beside a model that has usage")
}

func TestRecordsThatAreStillToComeStopNoRun(t *testing.T) {
	t.Parallel()
	requests := capture.Load(t, "0.177.4/service-errors-v2").Requests
	for arrived := range requests {
		require.NoError(t, reasonToStop(t, requests[:arrived], 100), arrived)
	}
}

package shared

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

var id = component.MustNewID("example")

type state struct {
	status        *health.Status
	starts, stops int
}

func newState(status *health.Status) (*state, error) { return &state{status: status}, nil }

func (s *state) Start(context.Context, component.Host) error { s.starts++; return nil }
func (s *state) Shutdown(context.Context) error              { s.stops++; return nil }

func join(t *testing.T, r *Registry[*state], config *int, signal pipeline.Signal) *Share[*state] {
	t.Helper()
	share, err := r.Join(id, config, signal, newState)
	require.NoError(t, err)
	return share
}

func TestTheFirstShareStartsTheStateAndTheLastStopsIt(t *testing.T) {
	r, config := new(Registry[*state]), new(int)
	logs, traces := join(t, r, config, pipeline.SignalLogs), join(t, r, config, pipeline.SignalTraces)
	require.Same(t, logs.State, traces.State)
	assert.NotSame(t, logs.State, join(t, r, new(int), pipeline.SignalLogs).State)

	require.NoError(t, errors.Join(traces.Start(t.Context(), nil), logs.Start(t.Context(), nil)))
	assert.Equal(t, 1, logs.State.starts)
	require.NoError(t, errors.Join(logs.Shutdown(t.Context()), logs.Shutdown(t.Context())))
	assert.Zero(t, logs.State.stops)
	require.NoError(t, errors.Join(traces.Shutdown(t.Context()), traces.Shutdown(t.Context())))
	assert.Equal(t, 1, logs.State.stops)
	assert.NotSame(t, logs.State, join(t, r, config, pipeline.SignalLogs).State, "a reload starts afresh")
}

func TestWithTwoOutputsTheStateRunsWhileBothDo(t *testing.T) {
	r, config := new(Registry[*state]), new(int)
	var shares []*Share[*state]
	for _, output := range []pipeline.Signal{pipeline.SignalTraces, pipeline.SignalMetrics} {
		for _, input := range []pipeline.Signal{pipeline.SignalLogs, pipeline.SignalTraces} {
			share, err := r.JoinRoute(id, config, Route{input, output}, newState)
			require.NoError(t, err)
			assert.Equal(t, output == pipeline.SignalTraces, share.Primary)
			shares = append(shares, share)
		}
	}
	for i, starts := range []int{0, 0, 1, 1} {
		require.NoError(t, shares[i].Start(t.Context(), nil))
		assert.Equal(t, starts, shares[i].State.starts)
	}
	for i, stops := range []int{0, 1, 1, 1} {
		require.NoError(t, shares[i].Shutdown(t.Context()))
		assert.Equal(t, stops, shares[i].State.stops)
	}
}

func TestTwoPipelinesOfOneSignalAreRefused(t *testing.T) {
	r, config := new(Registry[*state]), new(int)
	join(t, r, config, pipeline.SignalLogs)
	_, err := r.Join(id, config, pipeline.SignalLogs, newState)
	assert.ErrorContains(t, err, `"example" is in more than one logs pipeline`)
}

func TestEveryRunningInstanceReportsTheStatesTrouble(t *testing.T) {
	r, config := new(Registry[*state]), new(int)
	logs, traces := join(t, r, config, pipeline.SignalLogs), join(t, r, config, pipeline.SignalTraces)
	disk, backend := logs.State.status.NewCondition(), logs.State.status.NewCondition()
	var early, late codextest.StatusLog
	require.NoError(t, logs.Start(t.Context(), &early))
	disk.Set(errors.New("full"))
	require.NoError(t, traces.Start(t.Context(), &late))
	backend.Set(errors.New("busy"))
	disk.Set(nil)
	require.NoError(t, logs.Shutdown(t.Context()))
	backend.Set(nil)

	trouble, ok := codextest.TroubleAndRecovery[0], codextest.TroubleAndRecovery[1]
	assert.NotContains(t, early.Statuses(), ok, "one condition had trouble until it stopped")
	assert.Equal(t, append(early.Statuses(), ok), late.Statuses())
	assert.Contains(t, late.Statuses(), trouble)
}

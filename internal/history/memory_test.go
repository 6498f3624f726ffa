package history

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

func TestAMemoryAtItsLimitTakesNoMoreAndSaysSo(t *testing.T) {
	memory, err := NewMemory(t.Context(), func(message string) { t.Error(message) })
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, memory.Close()) })
	add := func(name string) (root string) {
		run := capture.Load(t, name)
		for _, request := range run.Requests {
			memory.AddLogs(t.Context(), request.Logs)
			memory.AddTraces(t.Context(), request.Traces)
		}
		return run.Truth.Agent("root").ID
	}
	first := add("0.177.4/nested-v2")
	require.NoError(t, memory.Err())

	// The size is checked whenever a chunk has come together.
	memory.maxBytes = 1
	memory.unfiled.Store(chunkSize)
	add("0.177.4/nested-v2")
	add("0.177.4/nested-v1")

	require.ErrorContains(t, memory.Err(), "reached their limit")
	keys, err := memory.Keys(t.Context(), Filter{})
	require.NoError(t, err)
	assert.Equal(t, []string{first}, keys)
}

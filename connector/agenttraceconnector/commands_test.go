package agenttraceconnector

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

func TestALateFailureIsOnItsCommandsSpan(t *testing.T) {
	for _, name := range []string{"polled-commands", "polled-in-scripts"} {
		requests := capture.Case(t, name)
		for _, request := range requests {
			codex.Redactor{}.Logs(request.Logs)
		}
		check := func(t *testing.T, spans exported) {
			t.Helper()
			spans.requireSound(t)
			assert.Equal(t, "exec_command", spans.with("process.exit.code", "3").one(t).Get("gen_ai.tool.name"))
			polls := spans.with("gen_ai.tool.name", "write_stdin")
			assert.NotEmpty(t, polls)
			assert.Empty(t, polls.with("error.type", "nonzero_exit"))
		}
		bubble(t, name+", each export twice", func(t *testing.T) {
			r := start(t)
			for _, request := range requests {
				r.sendRequests(request, request)
				time.Sleep(3 * time.Second)
			}
			check(t, r.finish())
		})
		bubble(t, name+", with restarts", func(t *testing.T) {
			storage := stored()
			for _, request := range requests {
				r := start(t, storage)
				r.sendRequests(request)
				time.Sleep(3 * time.Second)
				require.NoError(t, r.stop())
			}
			r := start(t, storage)
			time.Sleep(turnTimeout)
			check(t, r.exported())
		})
	}
}

package agenttree

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

func TestStepsWithNoTimesDoNotMoveTheEndOfASessionThatIsInTwoHomes(t *testing.T) {
	partWith := func(id event.TurnID, start time.Time) *rollout.Part {
		during := event.Interval{Start: fromTime(start), End: fromTime(start.Add(time.Minute))}
		return &rollout.Part{
			Thread: rollout.Thread{ID: "root", Session: "root", Start: fromTime(noon)},
			Turns:  []rollout.Turn{{ID: id, Interval: during, Started: true, Outcome: event.Completed}},
		}
	}
	untimedHook := func(turn string) codextest.Record {
		return codextest.Hook("PostToolUse", "root", "turn_id", turn, "tool_name", "Bash", "tool_use_id", "call in "+turn)
	}
	builder, err := NewBuilder(nil)
	require.NoError(t, err)
	builder.AddTranscript(partWith("here", noon))
	builder.AddElsewhere(partWith("there", noon.Add(time.Hour)))
	feed(builder, codextest.Requests(untimedHook("here"), untimedHook("there"))...)

	sessions := builder.Build().Sessions
	require.Len(t, sessions, 1)
	assert.Equal(t, noon, sessions[0].Start)
	assert.Equal(t, noon.Add(time.Minute), sessions[0].End)
}

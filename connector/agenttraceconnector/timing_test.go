package agenttraceconnector

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// requireOutcomes requires one span for each turn, with its true outcome, and all work within those turns.
func requireOutcomes(t *testing.T, truth capture.Truth, spans exported) {
	t.Helper()
	for _, agent := range truth.Agents {
		require.Empty(t, spans.of(agent.ID).with("codex.turn_id", ""), agent.Label)
		for _, turn := range agent.Turns {
			want := cmp.Or(truth.TurnEnds[turn].Outcome, truth.Outcomes[agent.Label], "completed")
			require.Equal(t, want, spans.turn(turn).one(t).Get("codex.turn_outcome"), agent.Label)
		}
	}
}

var finishedRuns = []string{
	"0.153.4/nested-v1", "0.153.4/code-mode-v1", "0.153.4/resumed-v2", "0.153.4/nested-v2", "0.153.4/code-shell-v2", "0.169.0/code-shell-v2", "0.177.4/nested-v1",
	"0.177.4/app-server-v2", "0.177.4/followup-v2", "0.177.4/compact-v2", "0.177.4/held-parents-v2", "0.177.4/service-errors-v2",
	"0.177.4/stop-hook-v2", "0.177.4/input-during-stop-v2",
}

func TestAHeldTurnIsWholeWithinSettleAndItsHeldSpansAddNothing(t *testing.T) {
	for _, name := range finishedRuns {
		c := capture.Shared(t, name)
		onTime, held := holdingBack(c)
		for speed, run := range map[string]capture.Capture{"as recorded": onTime, "slowly": slowedDown(onTime, 30)} {
			bubble(t, name+"/"+speed, func(t *testing.T) {
				r := start(t)
				r.pace(run, func(int) {})
				time.Sleep(settle)
				whole := r.exported()
				requireTruth(t, c, whole)
				requireOutcomes(t, c.Truth, whole)
				time.Sleep(2 * time.Minute)
				r.sendRequests(held...)
				assert.Equal(t, whole.outline(), r.finish().outline())
			})
		}
	}
}

func TestAHeldTurnThatFailedLeavesWithinTwoMinutes(t *testing.T) {
	c := capture.Shared(t, "0.177.4/held-endings-v2")
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		onTime, _ := holdingBack(c)
		r.sendRequests(onTime.Requests...)
		time.Sleep(settle)
		assert.Equal(t, "interrupted", r.exported().turn(c.Truth.Agent("cut").Turns[0]).one(t).Get("codex.turn_outcome"))
		failed := c.Truth.Agent("bad").Turns[0]
		require.Empty(t, r.exported().turn(failed), "Codex may still retry")
		time.Sleep(2*time.Minute - settle)
		requireOutcomes(t, c.Truth, r.exported())
		assert.Equal(t, "bad_request", r.exported().turn(failed).one(t).Get("error.type"))
	})
}

func TestAChildGoesUnderAnInterruptedSpawnWhoseSpansAreHeld(t *testing.T) {
	c := capture.Shared(t, "0.177.4/spawn-interrupt-v2")
	onTime, held := holdingBack(c)
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.pace(onTime, func(int) {})
		time.Sleep(time.Minute) // spawn_link holds the child's records for its ttl
		child := c.Truth.Agent("c0x0")
		requireEdges(t, c, r.exported())
		r.sendRequests(held...)
		assert.Equal(t, "tool_aborted", r.finish().with("gen_ai.tool.call.id", child.SpawnCall).one(t).Get("error.type"))
	})
}

func TestWithLogsAloneCallsLeaveWithinSettle(t *testing.T) {
	for _, name := range []string{"0.153.4/logs-only-v1", "0.177.4/nested-v2", "0.177.4/followup-v2"} {
		c := logsAlone(capture.Shared(t, name))
		bubble(t, name, func(t *testing.T) {
			r := start(t)
			r.pace(c, func(int) {})
			time.Sleep(settle)
			isTurn := func(o codextest.Output) bool { return o.Get("gen_ai.operation.name") == "invoke_agent" }
			early := slices.DeleteFunc(r.exported(), isTurn)
			all := r.finish()
			requireTruth(t, c, all)
			assert.Len(t, slices.DeleteFunc(all, isTurn), len(early))
		})
	}
}

func TestATurnThatWaitsAnHourForAnApprovalIsOneSpan(t *testing.T) {
	c := capture.Shared(t, "0.177.4/service-approvals-v2")
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.pace(slowedDown(c, 900), func(int) {}) // each of the waits of 4 s becomes an hour
		time.Sleep(settle)
		requireTruth(t, c, r.exported())
		requireOutcomes(t, c.Truth, r.exported())
	})
}

func TestOnlyATurnThatMayWaitForAPersonOutlastsTurnTimeout(t *testing.T) {
	for service, patience := range map[string]time.Duration{"codex_exec": 15 * time.Minute, "codex-app-server": 8 * time.Hour} {
		bubble(t, service, func(t *testing.T) {
			r := start(t)
			records := []codextest.Record{codextest.Root("root"), codextest.Span("codex.sampling", "s", "", "conversation.id", "root", "turn.id", "t")}
			for i := range records {
				records[i].Resource = codextest.Attributes{"service.name": service}
			}
			r.send(records...)
			time.Sleep(patience - time.Second)
			require.Empty(t, r.exported())
			time.Sleep(2 * time.Second)
			assert.Equal(t, "incomplete", r.exported().one(t).Get("codex.turn_outcome"))
		})
	}
}

func TestAThreadThatIsResumedUnderAnotherParentKeepsEachRunWhole(t *testing.T) {
	c := capture.Shared(t, "0.177.4/service-resumed-parents-v2")
	synctest.Test(t, func(t *testing.T) {
		r := start(t, withContent)
		r.pace(c, func(int) {})
		time.Sleep(settle)
		spans := r.exported()
		requireOnce(t, c, spans)
		requireOutcomes(t, c.Truth, spans)
		for i, id := range c.Truth.Agent("root").Turns {
			turn := spans.turn(id).one(t)
			assert.Equal(t, launchers[i], turn.Span.ParentSpanID().String())
			assert.Contains(t, turn.Get("gen_ai.output.messages"), "CANARY-answer of root")
			// The first run does not log its prompt.
			assert.Equal(t, i > 0, strings.Contains(turn.Get("gen_ai.input.messages"), "CANARY-again"))
		}
	})
}

package agenttraceconnector

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func TestSpansThatComeAfterTheTimeoutAddNoCallAndNoToken(t *testing.T) {
	for _, name := range []string{"0.177.4/mcp-held-v2", "0.177.4/compact-v2", "0.153.4/nested-v1"} {
		c := capture.Shared(t, name)
		for _, delay := range []time.Duration{turnTimeout, 5 * turnTimeout} {
			for held := 1; held < len(c.Requests); held += 3 {
				bubble(t, name, func(t *testing.T) {
					r := start(t)
					var late []capture.Request
					for i, request := range c.Requests {
						if !request.IsLogs() && i >= len(c.Requests)-held {
							late = append(late, request)
						} else {
							r.sendRequests(request)
						}
					}
					time.Sleep(delay)
					r.sendRequests(late...)
					requireTruth(t, c, r.finish())
				})
			}
		}
	}
}

func TestHeldSpansOfASessionThatOverflowHasForgottenAddNothing(t *testing.T) {
	held, filler := capture.Shared(t, "0.177.4/mcp-held-v2"), capture.Shared(t, "0.177.4/logs-only-v2")
	synctest.Test(t, func(t *testing.T) {
		r := start(t, oneMiB)
		newestFirst := capture.Reversed(held.Requests)
		last := slices.IndexFunc(newestFirst, func(q capture.Request) bool { return !q.IsLogs() })
		lateSpans := newestFirst[last]
		r.sendRequests(capture.Reversed(slices.Delete(newestFirst, last, last+1))...)
		for i := range 200 {
			time.Sleep(time.Second)
			r.sendRequests(collectortest.Fresh(filler, i).Requests...)
		}
		require.NotEmpty(t, r.exported().of(held.Truth.Agent("root").ID).doing("invoke_agent"))
		r.sendRequests(lateSpans)
		requireTruth(t, held, r.finish())
	})
}

// visit sends requests to a rig with stored state, lets their sessions close,
// and returns every span so far once those sessions are old enough to be forgotten.
func visit(t *testing.T, storage option, requests ...capture.Request) exported {
	t.Helper()
	r := start(t, storage, func(s *setup) { s.TurnTimeout = 40 * time.Second })
	time.Sleep(time.Second)
	r.sendRequests(requests...)
	time.Sleep(75 * time.Second)
	spans := r.finish()
	time.Sleep(25 * time.Hour)
	return spans
}

func TestASessionThatIsForgottenAtAnyPointStillExportsEverythingOnce(t *testing.T) {
	for _, name := range []string{
		"0.153.4/nested-v1", "0.153.4/traces-only-v2", "0.153.4/repeated-call-id-v1", "0.169.0/code-shell-v2",
		"0.177.4/app-server-v2", "0.177.4/compact-v2", "0.177.4/mcp-held-v2", "0.177.4/steer-v2",
	} {
		c := capture.Shared(t, name)
		for cut := 1; cut < len(c.Requests); cut++ {
			bubble(t, fmt.Sprint(name, "/", cut), func(t *testing.T) {
				storage := stored()
				visit(t, storage, c.Requests[:cut]...)
				visit(t, storage, c.Requests[cut:]...)
				requireOnce(t, c, visit(t, storage, c.Requests[:cut]...))
			})
		}
	}
}

func TestHooksThatComeAfterTheirSessionIsForgottenAddNothing(t *testing.T) {
	for _, name := range []string{"0.177.4/nested-v1", "0.153.4/review-v2", "0.153.4/logs-only-v1"} {
		c := capture.Shared(t, name)
		bubble(t, name, func(t *testing.T) {
			storage := stored()
			before := visit(t, storage, c.Requests...)
			assert.Equal(t, before.outline(), visit(t, storage, capture.OfLogs(c.Hooks)).outline())
		})
	}
}

func TestAChildKeepsItsNameAndItsSpawnAfterADay(t *testing.T) {
	c := capture.Shared(t, "0.177.4/nested-v2")
	synctest.Test(t, func(t *testing.T) {
		storage, child := stored(), c.Truth.Agent("a").ID
		spawn := visit(t, storage, c.Requests...).with(stamp.KeyChild, child).one(t).Span
		later := visit(t, storage, codextest.Requests(codextest.Turn(child, "later", ""))...).turn("later").one(t).Span
		assert.Equal(t, "invoke_agent /root/a", later.Name())
		assert.Equal(t, spawn.SpanID(), later.ParentSpanID())
	})
}

func TestAResultThatComesAfterItsTurnWasInterruptedIsNotASecondCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(codextest.Root("root"), codextest.Span("session_task.turn", "t", "", "thread.id", "root", "turn.id", "t"),
			codextest.Span("turn/interrupt", "stop", "", "rpc.method", "turn/interrupt", "turn.id", "t"),
			codextest.Span("exec_command", "tool", "", "tool_name", "exec_command", "call_id", "call", "aborted", "false", "turn.id", "t"))
		time.Sleep(2 * settle)
		require.Equal(t, "tool_aborted", r.exported().doing("execute_tool").one(t).Get("error.type"))
		r.send(codextest.Log("codex.tool_result", "root", "tool_name", "exec_command", "call_id", "call").In("result"))
		assert.Len(t, r.finish().doing("execute_tool"), 1)
	})
}

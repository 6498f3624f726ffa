package agenttraceconnector

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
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
		isRemembered := func(agent capture.Agent) bool { return slices.Contains(r.remembered(), agent.ID) }
		require.True(t, isRemembered(held.Truth.Agent("root")))
		for i := 0; slices.ContainsFunc(held.Truth.Agents, isRemembered); i++ {
			require.Less(t, i, 200, "the session is never forgotten")
			time.Sleep(time.Second)
			r.sendRequests(collectortest.Fresh(filler, i).Requests...)
		}
		require.NotEmpty(t, r.exported().of(held.Truth.Agent("root").ID).doing("invoke_agent"))
		r.sendRequests(lateSpans)
		requireTruth(t, held, r.finish())
	})
}

// remembered lists the agents of which the connector has more than tombstones.
func (r *rig) remembered() (agents []string) {
	synctest.Wait()
	r.connector.mu.Lock()
	defer r.connector.mu.Unlock()
	for _, as := range r.connector.assemblers {
		for _, profile := range as.Profiles() {
			agents = append(agents, string(profile.ID))
		}
	}
	return agents
}

// forgetSessions does what max_held_mib does, a byte at a time so that it stops before the tombstones.
func (r *rig) forgetSessions() {
	r.connector.editAll(r.t.Context(), func(as *agentspan.Assembler, now time.Time) (spans []agentspan.Span) {
		for len(as.Profiles()) > 0 {
			spans = append(spans, as.Shed(now, as.Bytes()-1)...)
		}
		return spans
	})
}

// fate is what becomes of the sessions at the end of a visit.
type fate int

const (
	closed fate = iota
	forgotten
)

// visit starts a rig on stored state, sends it requests, and stops it for a day. It returns every span so far.
func visit(t *testing.T, storage option, then fate, requests ...capture.Request) exported {
	t.Helper()
	r := start(t, storage, unlogged(UnloggedCount), func(s *setup) { s.TurnTimeout = 40 * time.Second })
	time.Sleep(time.Second)
	if then == forgotten {
		require.Empty(t, r.remembered(), "storage has brought a session back")
	}
	r.sendRequests(requests...)
	time.Sleep(75 * time.Second)
	if then == forgotten {
		r.forgetSessions()
	}
	spans := r.finish()
	time.Sleep(25 * time.Hour)
	return spans
}

// atEveryCut runs a test on each way to part some captures in two.
func atEveryCut(t *testing.T, test func(t *testing.T, c capture.Capture, first, rest []capture.Request), names ...string) {
	t.Helper()
	for _, name := range names {
		c := capture.Shared(t, name)
		for cut := 1; cut < len(c.Requests); cut++ {
			bubble(t, fmt.Sprint(name, "/", cut), func(t *testing.T) { test(t, c, c.Requests[:cut], c.Requests[cut:]) })
		}
	}
}

var (
	tokensInLogs = []string{
		"0.153.4/nested-v1", "0.153.4/repeated-call-id-v1", "0.169.0/code-shell-v2", "0.177.4/app-server-v2", "0.177.4/mcp-held-v2", "0.177.4/steer-v2",
	}
	tokensOnlyInSpans = []string{"0.153.4/traces-only-v2", "0.177.4/compact-v2"}
)

// visitThrice sends the first part of a capture, the rest, and the first part again.
func visitThrice(t *testing.T, then fate, first, rest []capture.Request) exported {
	t.Helper()
	storage := stored()
	visit(t, storage, then, first...)
	visit(t, storage, then, rest...)
	return visit(t, storage, then, first...)
}

func TestASessionThatIsClosedAtAnyPointStillExportsEverythingOnce(t *testing.T) {
	atEveryCut(t, func(t *testing.T, c capture.Capture, first, rest []capture.Request) {
		requireOnce(t, c, visitThrice(t, closed, first, rest))
	}, slices.Concat(tokensInLogs, tokensOnlyInSpans)...)
}

func TestASessionThatIsForgottenAtAnyPointStillExportsEverythingOnce(t *testing.T) {
	atEveryCut(t, func(t *testing.T, c capture.Capture, first, rest []capture.Request) {
		requireOnce(t, c, visitThrice(t, forgotten, first, rest))
	}, tokensInLogs...)
}

func TestAForgottenSessionCanLoseTokensThatOnlySpansShowButDoublesNone(t *testing.T) {
	atEveryCut(t, func(t *testing.T, c capture.Capture, first, rest []capture.Request) {
		spans := visitThrice(t, forgotten, first, rest)
		requireEachResultOnce(t, c, spans)
		for _, agent := range c.Truth.Agents {
			assert.LessOrEqual(t, spans.of(agent.ID).sum("gen_ai.usage.input_tokens"), agent.InputTokens, agent.Label)
			assert.LessOrEqual(t, spans.of(agent.ID).sum("gen_ai.usage.output_tokens"), agent.OutputTokens, agent.Label)
		}
	}, tokensOnlyInSpans...)
}

func TestHooksThatComeAfterTheirSessionIsClosedAddNothing(t *testing.T) {
	for _, name := range []string{"0.177.4/nested-v1", "0.153.4/review-v2", "0.153.4/logs-only-v1"} {
		c := capture.Shared(t, name)
		bubble(t, name, func(t *testing.T) {
			storage := stored()
			before := visit(t, storage, closed, c.Requests...)
			assert.Equal(t, before.outline(), visit(t, storage, closed, capture.OfLogs(c.Hooks)).outline())
		})
	}
}

func TestAChildKeepsItsNameAndItsSpawnAfterADay(t *testing.T) {
	c := capture.Shared(t, "0.177.4/nested-v2")
	synctest.Test(t, func(t *testing.T) {
		storage, child := stored(), c.Truth.Agent("a").ID
		spawn := visit(t, storage, closed, c.Requests...).with(stamp.KeyChild, child).one(t).Span
		later := visit(t, storage, closed, codextest.Requests(codextest.Turn(child, "later", ""))...).turn("later").one(t).Span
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

package agenttraceconnector

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func TestEveryCallAndTokenAppearsOnceUnderItsSpawn(t *testing.T) {
	for _, name := range slices.Concat(capture.Names(t), capture.ServiceNames(t)) {
		c := capture.Shared(t, name)
		if strings.Contains(name, "unsampled") {
			continue
		}
		random := rand.New(rand.NewPCG(4, 4))
		bubble(t, name+"/paced", func(t *testing.T) {
			r := start(t)
			r.pace(c, func(int) {})
			time.Sleep(settle)
			spans := r.finish()
			requireTruth(t, c, spans)
			if !strings.Contains(name, "logs-only") && !strings.Contains(name, "killed") {
				require.Empty(t, spans.turn("").outline(), "work outside Codex's turns")
			}
		})
		bubble(t, name+"/shuffled with hooks and repeats", func(t *testing.T) {
			r := start(t)
			r.sendRequests(capture.Shuffled(append(c.WithHooks(), c.Requests[len(c.Requests)/2:]...), random)...)
			requireTruth(t, c, r.finish())
		})
		if !slices.ContainsFunc(c.Requests, capture.Request.IsLogs) {
			continue
		}
		bubble(t, name+"/half the spans lost", func(t *testing.T) {
			r := start(t)
			r.sendRequests(slices.DeleteFunc(slices.Clone(c.Requests), func(q capture.Request) bool { return !q.IsLogs() && random.IntN(2) == 0 })...)
			requireTruth(t, c, r.finish())
		})
	}
}

// results counts the raw records of tool results by agent and call: a capture's
// logs, or else its span events. It uses none of the readers under test.
func results(c capture.Capture) map[[2]string]int {
	inLogs, inSpans := map[[2]string]int{}, map[[2]string]int{}
	count := func(counts map[[2]string]int, attributes pcommon.Map) {
		if collectortest.Text(attributes, "event.name") == "codex.tool_result" {
			counts[[2]string{collectortest.Text(attributes, "conversation.id"), collectortest.Text(attributes, "call_id")}]++
		}
	}
	for _, request := range c.Requests {
		for record := range collectortest.LogRecords(request.Logs) {
			count(inLogs, record.Attributes())
		}
		for span := range collectortest.Spans(request.Traces) {
			for _, event := range span.Events().All() {
				count(inSpans, event.Attributes())
			}
		}
	}
	if len(inLogs) == 0 {
		return inSpans
	}
	return inLogs
}

func requireEachResultOnce(t *testing.T, c capture.Capture, spans exported) {
	t.Helper()
	spans.requireSound(t)
	for call, count := range results(c) {
		require.Len(t, spans.of(call[0]).with("gen_ai.tool.call.id", call[1]), count)
	}
}

// requireOnce requires each call and token exactly once, with its own agent.
func requireOnce(t *testing.T, c capture.Capture, spans exported) {
	t.Helper()
	requireEachResultOnce(t, c, spans)
	for _, agent := range c.Truth.Agents {
		own := spans.of(agent.ID)
		chats := own.doing("chat")
		require.Equal(t, []int64{agent.InputTokens, agent.CachedTokens, agent.OutputTokens, agent.ReasoningTokens}, []int64{
			own.sum("gen_ai.usage.input_tokens"), chats.sum("gen_ai.usage.cache_read.input_tokens"),
			chats.sum("gen_ai.usage.output_tokens"), chats.sum("gen_ai.usage.reasoning.output_tokens"),
		}, agent.Label)
		for _, o := range slices.Concat(chats, own.doing("execute_tool")) {
			require.Equal(t, agent.ID, spans.above(o).one(t).Get(stamp.KeyAgent))
		}
	}
}

func requireTruth(t *testing.T, c capture.Capture, spans exported) {
	t.Helper()
	requireOnce(t, c, spans)
	requireEdges(t, c, spans)
	require.NotRegexp(t, "CANARY|/home/user", encode(t, spans))
}

func requireEdges(t *testing.T, c capture.Capture, spans exported) {
	t.Helper()
	for _, agent := range c.Truth.Agents {
		if agent.Scope != "spawn" {
			continue
		}
		own := spans.of(agent.ID)
		firsts := slices.Concat(own.turn(agent.Turns[0]), own.turn(""))
		require.NotEmpty(t, firsts, agent.Label)
		for _, first := range firsts {
			for spans.above(first).one(t).Get(stamp.KeyAgent) == agent.ID {
				first = spans.above(first)[0]
			}
			call := spans.above(first)[0]
			require.Equal(t, []string{agent.Parent, agent.SpawnCall}, []string{call.Get(stamp.KeyAgent), call.Get("gen_ai.tool.call.id")})
			require.Contains(t, []string{agent.ID, ""}, call.Get(stamp.KeyChild))
		}
	}
}

func encode(t *testing.T, spans exported) string {
	t.Helper()
	traces := ptrace.NewTraces()
	for _, o := range spans {
		group := traces.ResourceSpans().AppendEmpty()
		o.Resource.CopyTo(group.Resource().Attributes())
		o.Span.CopyTo(group.ScopeSpans().AppendEmpty().Spans().AppendEmpty())
	}
	text, err := new(ptrace.JSONMarshaler).MarshalTraces(traces)
	require.NoError(t, err)
	return string(text)
}

func TestFourAgentsGive21Spans(t *testing.T) {
	// The counts that other tests expect would be empty if Codex's names for them changed.
	require.Len(t, results(capture.Shared(t, "0.177.4/nested-v2")), 7)
	require.Len(t, results(capture.Shared(t, "0.153.4/traces-only-v2")), 8)
	replay(t, "0.177.4/nested-v2", func(t *testing.T, truth capture.Truth, spans exported) {
		require.Len(t, spans, 21)
		assert.Contains(t, spans.outline(), "invoke_agent /root > execute_tool spawn_agent > invoke_agent /root/a > "+
			"execute_tool spawn_agent > invoke_agent /root/a/a1 > chat gpt-5.6-sol")
		root := truth.Agent("root")
		turn := spans.turn(root.Turns[0]).one(t)
		assert.Equal(t, root.InputTokens, exported{turn}.sum("codex.turn_usage.input_tokens"))
		assert.Len(t, spans.with("session.id", root.ID).with("gen_ai.conversation.id", root.ID), 21)
		assert.Len(t, spans.with("gen_ai.provider.name", "scripted"), len(spans.doing("chat")))

		// The response that asks for wait_agent is over long before the wait is.
		wait := spans.of(root.ID).with("gen_ai.tool.name", "wait_agent").one(t).Span
		assert.False(t, slices.ContainsFunc(spans.of(root.ID).doing("chat"), func(o codextest.Output) bool {
			return o.Span.StartTimestamp() < wait.StartTimestamp() && wait.EndTimestamp() < o.Span.EndTimestamp()
		}))
	})
}

func TestAReplayGivesTheSameSpanIDs(t *testing.T) {
	for _, name := range []string{"0.177.4/nested-v2", "0.177.4/logs-only-v2", "0.177.4/tui-held-v2"} {
		c := capture.Shared(t, name)
		bubble(t, name, func(t *testing.T) {
			ids := func(requests []capture.Request) (ids []string) {
				r := start(t)
				r.sendRequests(requests...)
				for _, o := range r.finish() {
					ids = append(ids, o.Span.TraceID().String()+o.Span.ParentSpanID().String()+o.Span.SpanID().String())
				}
				return ids
			}
			assert.ElementsMatch(t, ids(c.Requests), ids(capture.Reversed(c.Requests)))
		})
	}
}

func TestFailuresHaveCausesAndNames(t *testing.T) {
	cause := func(o codextest.Output) string {
		return strings.TrimSpace(o.Get("codex.turn_outcome") + " " + o.Get("error.type") + " " + o.Get("http.response.status_code") + o.Get("process.exit.code"))
	}
	outcomes := func(t *testing.T, name string, want map[string]string) {
		t.Helper()
		replay(t, name, func(t *testing.T, truth capture.Truth, spans exported) {
			for label, outcome := range want {
				turn := spans.of(truth.Agent(label).ID).doing("invoke_agent").one(t)
				assert.Equal(t, outcome, cause(turn), label)
				assert.Equal(t, turn.Get("error.type") != "", turn.Span.Status().Code() == ptrace.StatusCodeError)
				assert.True(t, strings.HasSuffix(turn.Span.Name(), "/"+label), turn.Span.Name())
			}
		})
	}
	outcomes(t, "0.177.4/causes-v2", map[string]string{
		"root": "completed", "ctx": "failed context_window_exceeded", "quota": "failed quota_exceeded", "rate": "failed rate_limited 429",
		"auth": "failed unauthorized 401", "bad": "failed bad_request 400", "burner": "interrupted",
	})
	outcomes(t, "0.153.4/failures-v2", map[string]string{"ok": "completed", "broken": "failed bad_request 400", "stuck": "interrupted"})
	outcomes(t, "0.177.4/retry-v2", map[string]string{"root": "completed", "a": "completed"})
	for name, want := range map[string]string{
		"0.177.4/outlives-turn-v2": "nonzero_exit 3", "0.177.4/roles-v1": "spawn_refused", "0.177.4/hook-block-v2": "spawn_refused",
	} {
		replay(t, name, func(t *testing.T, _ capture.Truth, spans exported) {
			failed := slices.DeleteFunc(spans, func(o codextest.Output) bool { return o.Span.Status().Code() != ptrace.StatusCodeError })
			assert.Equal(t, want, cause(failed.one(t)))
		})
	}
	replay(t, "0.153.4/killed-v2", func(t *testing.T, truth capture.Truth, spans exported) {
		assert.Equal(t, "incomplete", cause(spans.turn(truth.Agent("a").Turns[0]).one(t)))
	})
}

func TestLaterTurnsGoUnderTheirCallAndLinkToTheSpawn(t *testing.T) {
	replay(t, "0.177.4/followup-v2", func(t *testing.T, truth capture.Truth, spans exported) {
		a := truth.Agent("a")
		spawn := spans.with(stamp.KeyChild, a.ID).one(t)
		for i, caller := range []string{"root", "b"} {
			turn := spans.turn(a.Turns[i+1]).one(t)
			call := spans.above(turn).one(t)
			assert.Equal(t, []string{"followup_task", truth.Agent(caller).ID}, []string{call.Get("gen_ai.tool.name"), call.Get(stamp.KeyAgent)})
			assert.Equal(t, spawn.Span.SpanID(), turn.Span.Links().At(0).SpanID())
		}
	})
	replay(t, "0.177.4/killed-followup-v1", func(t *testing.T, truth capture.Truth, spans exported) {
		assert.Equal(t, "execute_tool send_input", spans.above(spans.turn(truth.Agent("a").Turns[1]).one(t)).one(t).Span.Name())
	})
	replay(t, "0.177.4/busy-followup-v2", func(t *testing.T, truth capture.Truth, spans exported) {
		turns := truth.Agent("a").Turns
		assert.Equal(t, spans.turn(turns[0]).one(t).Span.ParentSpanID(), spans.turn(turns[1]).one(t).Span.ParentSpanID())
	})
}

func TestScriptedCallsGoUnderTheirScriptWhereAnIDSaysSo(t *testing.T) {
	for release, parent := range map[string]string{"0.177.4": "execute_tool exec", "0.169.0": "execute_tool exec", "0.153.4": "invoke_agent /root/b"} {
		replay(t, release+"/code-shell-v2", func(t *testing.T, truth capture.Truth, spans exported) {
			commands := spans.of(truth.Agent("b").ID).with("gen_ai.tool.name", "exec_command")
			require.Len(t, commands, 4)
			for _, command := range commands {
				assert.Equal(t, parent, spans.above(command).one(t).Span.Name())
			}
		})
	}
}

func TestReviewAndGuardianThreadsAppearWithNoSpawn(t *testing.T) {
	for name, role := range map[string]string{"0.153.4/review-v2": "review", "0.177.4/guardian-v2": "guardian"} {
		c := capture.Shared(t, name)
		bubble(t, name, func(t *testing.T) {
			r := start(t)
			r.pace(c, func(int) {})
			time.Sleep(time.Minute)
			spans := r.exported()
			turns := spans.with("codex.agent_type", role).doing("invoke_agent")
			require.NotEmpty(t, turns)
			for _, turn := range turns {
				assert.Equal(t, string(lineage.ScopeUnlinked), turn.Get(stamp.KeyScope))
				above := spans.above(turn).doing("invoke_agent").one(t)
				assert.Equal(t, above.Get("session.id"), turn.Get("session.id"))
			}
		})
	}
}

func TestALongTurnCanBeWatched(t *testing.T) {
	c := capture.Shared(t, "0.177.4/slow-v2")
	a1 := c.Truth.Agent("a1")
	synctest.Test(t, func(t *testing.T) {
		r, toolsBeforeEnd, ended := start(t), 0, false
		r.pace(c, func(i int) {
			if !ended {
				toolsBeforeEnd = len(r.exported().of(a1.ID).doing("execute_tool"))
			}
			for span := range collectortest.Spans(c.Requests[i].Traces) {
				ended = ended || span.Name() == "session_task.turn" && collectortest.Text(span.Attributes(), "turn.id") == a1.Turns[0]
			}
		})
		require.True(t, ended)
		assert.GreaterOrEqual(t, toolsBeforeEnd, 3)
	})
}

func TestAChildIsExportedWhileTheSpansAboveItAreHeld(t *testing.T) {
	c := capture.Shared(t, "0.177.4/tui-held-v2")
	child := c.Truth.Agent("pa")
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.pace(c, func(int) {})
		time.Sleep(settle)
		turn := r.exported().turn(child.Turns[0]).one(t)
		time.Sleep(turnTimeout)
		spans := r.exported()
		assert.Equal(t, child.SpawnCall, spans.above(turn).one(t).Get("gen_ai.tool.call.id"))
		assert.Equal(t, turn.Span.TraceID(), spans.turn(c.Truth.Agent("p").Turns[0]).one(t).Span.TraceID())
		requireTruth(t, c, spans)
		assert.Zero(t, r.metric("open_sessions"))
	})
}

func TestContentIsJoinedByID(t *testing.T) {
	replay(t, "0.177.4/content-v2", func(t *testing.T, truth capture.Truth, spans exported) {
		assert.JSONEq(t, `[{"role":"user","parts":[{"type":"text","content":"[[agent:root]] CANARY-prompt"}]}]`,
			spans.turn(truth.Agent("root").Turns[0]).one(t).Get("gen_ai.input.messages"))
		for _, agent := range truth.Agents {
			turn := spans.turn(agent.Turns[0]).one(t)
			assert.Contains(t, turn.Get("gen_ai.input.messages"), "[[agent:"+agent.Label+"]]")
			assert.Contains(t, turn.Get("gen_ai.output.messages"), `"CANARY-answer of `+agent.Label+`"`)
			if agent.Parent != "" {
				spawn := spans.above(turn).one(t)
				assert.Contains(t, spawn.Get("gen_ai.tool.call.arguments"), "[[agent:"+agent.Label+"]]")
				assert.Contains(t, spawn.Get("gen_ai.tool.call.result"), "/"+agent.Label+`"`)
			}
		}
		assert.Contains(t, spans.of(truth.Agent("b").ID).doing("execute_tool").one(t).Get("gen_ai.tool.call.result"), "CANARY-output")
	}, withContent)

	c := capture.Shared(t, "0.153.4/traces-only-v2")
	bubble(t, "from hooks, cut to the limit", func(t *testing.T) {
		r := start(t, withContent, func(s *setup) { s.MaxContentChars = 9 })
		r.sendRequests(capture.Reversed(c.WithHooks())...)
		a1 := r.finish().of(c.Truth.Agent("a1").ID)
		assert.Equal(t, "CANARY-ou", a1.doing("execute_tool").one(t).Get("gen_ai.tool.call.result"))
		assert.Contains(t, a1.doing("invoke_agent").one(t).Get("gen_ai.output.messages"), `"CANARY-an"`)
	})
}

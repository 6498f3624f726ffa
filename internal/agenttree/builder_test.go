package agenttree

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// build returns the tree's agents by ID, and requires that each is in it once.
func build(tb testing.TB, requests []capture.Request, evidence ...string) map[string]*Agent {
	tb.Helper()
	builder, err := NewBuilder(evidence)
	require.NoError(tb, err)
	for _, request := range requests {
		builder.AddLogs(request.Logs)
		builder.AddTraces(request.Traces)
	}
	agents := map[string]*Agent{}
	var walk func([]*Agent)
	walk = func(level []*Agent) {
		for _, agent := range level {
			require.NotContains(tb, agents, agent.ID)
			agents[agent.ID] = agent
			walk(agent.Children)
		}
	}
	for _, session := range builder.Build().Sessions {
		walk(session.Tops)
	}
	return agents
}

func TestCapturesGiveTrueEdgesTokensAndOutcomes(t *testing.T) {
	for _, name := range capture.Names(t) {
		t.Run(name, func(t *testing.T) {
			c := capture.Load(t, name)
			twiceShuffled := capture.Shuffled(append(c.WithHooks(), c.Requests...), rand.New(rand.NewPCG(8, 8)))
			for _, agents := range []map[string]*Agent{build(t, c.Requests), build(t, twiceShuffled)} {
				for _, want := range c.Truth.Agents {
					got := agents[want.ID]
					require.NotNil(t, got, want.Label)
					assert.Equal(t, want.Parent, got.ParentID)
					assert.Equal(t, event.Tokens{Input: want.InputTokens, Cached: want.CachedTokens, Output: want.OutputTokens, Reasoning: want.ReasoningTokens}, got.Own)
					if outcome, scripted := c.Truth.Outcomes[want.Label]; scripted {
						assert.Equal(t, outcome, got.Outcome)
					}
					switch want.Scope {
					case "internal":
						assert.Equal(t, GapInternal, got.Gap)
					case "spawn":
						assert.Equal(t, want.SpawnCall, got.SpawnCallID)
						fallthrough
					default:
						assert.Equal(t, []string{want.Scope, want.Session}, []string{got.Scope, got.SessionID})
					}
				}
			}
		})
	}
}

func TestTotalsAddDescendantsAndLeaveWarmupsApart(t *testing.T) {
	c := capture.Load(t, "0.177.4/code-shell-v2")
	a, a1 := c.Truth.Agent("a"), c.Truth.Agent("a1")
	got := build(t, c.Requests)[a.ID]
	assert.Equal(t, a.InputTokens+a1.InputTokens, got.Total.Input)
	assert.EqualValues(t, 9994, got.Warmup.Input)
}

func TestStampsGiveTheEdgeWhenTheEvidenceIsRotatedAway(t *testing.T) {
	requests := codextest.Requests(codextest.Work("a").With(
		stamp.KeyAgent, "a", stamp.KeySession, "root", stamp.KeyParent, "root", stamp.KeyCall, "c",
		stamp.KeyScope, "spawn", stamp.KeyEvidence, "shared_span"))
	agents := build(t, requests)
	assert.Equal(t, "c", agents["a"].SpawnCallID)
	assert.Equal(t, []*Agent{agents["a"]}, agents["root"].Children)
	assert.Equal(t, GapNoEvidence, build(t, requests, "declared")["a"].Gap)
}

func TestAnAgentThatFailsIsShownFromLogsAlone(t *testing.T) {
	c := capture.Load(t, "0.177.4/causes-v2")
	agents := build(t, slices.DeleteFunc(c.Requests, func(r capture.Request) bool { return !r.IsLogs() }))
	rate := agents[c.Truth.Agent("rate").ID]
	assert.Equal(t, []string{"/root/rate", "failed"}, []string{rate.Name, rate.Outcome})
	assert.Equal(t, event.Cause{Type: "rate_limited", HTTPStatus: 429}, rate.Cause)
	assert.Equal(t, "explorer", agents[c.Truth.Agent("burner").ID].Role)
}

// FuzzRecords takes logs and spans through the record reader, the linker and the story.
func FuzzRecords(f *testing.F) {
	for _, proof := range codextest.Proofs {
		records := append(proof("root", codextest.Child{ID: "a", Parent: "root", Call: "c", Path: "/root/a"}),
			codextest.Root("root"), codextest.Turn("root", "t", "request"),
			codextest.Hook("PostToolUse", "root", "turn_id", "t", "tool_name", "spawn_agent", "tool_use_id", "c", "tool_response", `{"agent_id":"a"}`),
			codextest.Log("codex.sse_event", "a", "input_token_count", "5", "output_token_count", "1"),
			codextest.Log("codex.api_request", "a", "error.message", "http 429"),
			codextest.Span("turn/start", "request", "app", "rpc.method", "turn/start", "turn.id", "t"),
			codextest.Span("try_run_sampling_request", "sampling", "t", "turn_id", "t"),
			codextest.Span("handle_responses", "usage", "sampling", "gen_ai.usage.input_tokens", "5"),
			codextest.Span("exec", "tool", "sampling", "aborted", "true", "call_id", "d", "tool_name", "exec"))
		requests := codextest.Requests(records...)
		logs, err := new(plog.ProtoMarshaler).MarshalLogs(requests[0].Logs)
		require.NoError(f, err)
		traces, err := new(ptrace.ProtoMarshaler).MarshalTraces(requests[1].Traces)
		require.NoError(f, err)
		f.Add(logs, traces)
	}
	f.Fuzz(func(t *testing.T, encodedLogs, encodedTraces []byte) {
		logs, logsErr := new(plog.ProtoUnmarshaler).UnmarshalLogs(encodedLogs)
		traces, tracesErr := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(encodedTraces)
		if logsErr != nil || tracesErr != nil {
			return
		}
		forward := build(t, []capture.Request{capture.OfLogs(logs), capture.OfTraces(traces)})
		backward := build(t, []capture.Request{capture.OfTraces(traces), capture.OfLogs(logs)})
		require.Len(t, backward, len(forward))
		for id, agent := range forward {
			require.Equal(t, []string{agent.ParentID, agent.SpawnCallID}, []string{backward[id].ParentID, backward[id].SpawnCallID})
		}
	})
}

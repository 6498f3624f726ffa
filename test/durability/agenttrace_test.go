package durability

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// closeSessions lets agent_trace's stored sessions time out, and stops the collector.
func (r *rig) closeSessions() {
	r.t.Helper()
	r.amend("connectors: {agent_trace: {turn_timeout: 1s}}")
	r.restartCleanly()
	r.await("every session is closed", func() bool { return r.gauge(traceOpenSessions) == 0 })
	r.Stop()
}

// distinct keeps the first span with each ID, as a backend would.
func distinct(spans []ptrace.Span) map[pcommon.SpanID]ptrace.Span {
	byID := map[pcommon.SpanID]ptrace.Span{}
	for _, span := range spans {
		if _, seen := byID[span.SpanID()]; !seen {
			byID[span.SpanID()] = span
		}
	}
	return byID
}

type toolCall struct{ agent, id string }

func toolCalls(spans []ptrace.Span) (calls []toolCall) {
	for _, span := range distinct(spans) {
		if id := collectortest.Text(span.Attributes(), "gen_ai.tool.call.id"); id != "" {
			calls = append(calls, toolCall{collectortest.Text(span.Attributes(), stamp.KeyAgent), id})
		}
	}
	return calls
}

// requireEveryCallAndToken allows a span to come twice, but only under one ID.
func requireEveryCallAndToken(t *testing.T, run capture.Capture, spans []ptrace.Span) {
	t.Helper()
	var calls []toolCall
	for id, attributes := range eachRecord(run.Requests) {
		if collectortest.Text(attributes, "event.name") == "codex.tool_result" {
			calls = append(calls, toolCall{id.thread, collectortest.Text(attributes, "call_id")})
		}
	}
	require.ElementsMatch(t, calls, toolCalls(spans))

	type usage struct{ input, output int64 }
	want, got := map[string]usage{}, map[string]usage{}
	for _, agent := range run.Truth.Agents {
		want[agent.ID] = usage{agent.InputTokens, agent.OutputTokens}
	}
	byID := distinct(spans)
	for _, span := range byID {
		if input, ok := span.Attributes().Get("gen_ai.usage.input_tokens"); ok {
			output, _ := span.Attributes().Get("gen_ai.usage.output_tokens")
			agent := collectortest.Text(span.Attributes(), stamp.KeyAgent)
			got[agent] = usage{got[agent].input + input.Int(), got[agent].output + output.Int()}
		}
		if parent := span.ParentSpanID(); !parent.IsEmpty() {
			_, exported := byID[parent]
			require.True(t, exported, "the parent of %q was never exported", span.Name())
		}
	}
	require.Equal(t, want, got, "tokens by agent")
}

func describe(spans []ptrace.Span) (lines []string) {
	for _, s := range spans {
		lines = append(lines, collectortest.Describe(s))
	}
	return lines
}

func TestTurnsRunAcrossCleanRestarts(t *testing.T) {
	t.Parallel()
	for _, name := range []string{nested, "0.177.4/code-shell-v2", "0.177.4/resumed-v2"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := capture.Load(t, name)
			undisturbed := start(t, withAgentTrace, withoutStorage)
			undisturbed.Send(t, run.Requests...)
			undisturbed.Stop()

			r := start(t, withAgentTrace)
			for _, request := range run.Requests {
				r.Send(t, request)
				r.restartCleanly()
			}
			r.closeSessions()

			var wantTurns, turns []string
			for _, agent := range run.Truth.Agents {
				for _, turn := range agent.Turns {
					wantTurns = append(wantTurns, turn+" completed")
				}
			}
			for _, span := range r.agents.Spans() {
				if outcome := collectortest.Text(span.Attributes(), "codex.turn_outcome"); outcome != "" {
					turns = append(turns, collectortest.Text(span.Attributes(), "codex.turn_id")+" "+outcome)
				}
			}
			require.ElementsMatch(t, wantTurns, turns)
			requireEveryCallAndToken(t, run, r.agents.Spans())
			require.ElementsMatch(t, describe(undisturbed.agents.Spans()), describe(r.agents.Spans()))
		})
	}
}

func TestAgentTraceKilledAfterEveryBatch(t *testing.T) {
	t.Parallel()
	for _, name := range []string{nested, "0.177.4/code-shell-v2", "0.177.4/logs-only-v2"} {
		run := capture.Load(t, name)
		for order, requests := range map[string][]capture.Request{"as recorded": run.Requests, "newest first": newestFirst(run.Requests)} {
			t.Run(name+"/"+order, func(t *testing.T) {
				t.Parallel()
				// With no settling, spans leave between the kills.
				r := start(t, withAgentTrace, "connectors: {agent_trace: {settle: 0s}}")
				for i, request := range requests {
					r.Send(t, request)
					// Kills thus fall both before and after the connector's next look at its sessions.
					time.Sleep(time.Duration(i%3) * 150 * time.Millisecond)
					r.Restart()
				}
				r.closeSessions()
				requireEveryCallAndToken(t, run, r.agents.Spans())
				requireNoWrongEdge(t, received(r.agents), run.Truth.Agents)
			})
		}
	}
}

//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

// shownAgent is an agent as `tree --json` prints it.
type shownAgent struct {
	capture.Agent
	Turns           int `json:"turns"`
	Cause           struct{ Type string }
	WithDescendants struct {
		CostUSD float64 `json:"cost_usd"`
	} `json:"with_descendants"`
}

// origin is an agent's place in the tree.
type origin struct{ Scope, Session, Parent, SpawnCall string }

func originOf(agent capture.Agent) origin {
	return origin{agent.Scope, agent.Session, agent.Parent, agent.SpawnCall}
}

// source is what a command reads: files, or else the history in a private folder.
type source struct {
	home  local.Home
	files []string
	// codex is the home whose sessions are shown. Its transcripts are read only on request.
	codex            string
	readsTranscripts bool
}

func files(paths ...string) source { return source{files: paths} }

func otelcol(t *testing.T, from source, args ...string) []byte {
	t.Helper()
	command := exec.CommandContext(t.Context(), collectortest.Binary(t), append(args, from.files...)...)
	command.Env = append(command.Environ(), local.HomeVariable+"="+string(from.home), "CODEX_HOME="+from.codex)
	if from.readsTranscripts {
		command.Env = append(command.Env, codexhome.TranscriptsVariable+"=")
	}
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	require.NoError(t, err, "%s%s", stdout, &stderr)
	return stdout
}

// tree returns the agents by ID.
func tree(t *testing.T, from source) map[string]shownAgent {
	t.Helper()
	var shown struct{ Agents []shownAgent }
	require.NoError(t, json.Unmarshal(otelcol(t, from, "tree", "--json"), &shown))
	agents := map[string]shownAgent{}
	for _, agent := range shown.Agents {
		agents[agent.ID] = agent
	}
	return agents
}

// checkTree compares edges, tokens and outcomes with the truth.
func checkTree(t *testing.T, truth capture.Truth, from source) {
	t.Helper()
	agents := tree(t, from)
	for _, want := range truth.Agents {
		got := agents[want.ID]
		switch want.Scope {
		case "internal":
			assert.Empty(t, got.SpawnCall, want.Label)
		case "parent":
			want.SpawnCall = ""
			fallthrough
		default:
			assert.Equal(t, originOf(want), originOf(got.Agent), want.Label)
		}
		assert.Equal(t, [2]int64{want.InputTokens, want.OutputTokens}, [2]int64{got.InputTokens, got.OutputTokens}, "tokens of %s", want.Label)
		if outcome, scripted := truth.Outcomes[want.Label]; scripted {
			assert.Equal(t, outcome, got.Outcome, want.Label)
		}
	}
	for _, agent := range truth.Agents {
		delete(agents, agent.ID)
		// A root that only starts a review never asks the model.
		delete(agents, agent.Session)
	}
	assert.Empty(t, agents, "agents that never were")
}

// checkHooksAlone expects the true tree in V1. In V2 no hook names a spawn's child by ID.
func checkHooksAlone(t *testing.T, truth capture.Truth, from source) {
	t.Helper()
	agents := tree(t, from)
	for _, agent := range truth.Agents {
		want := originOf(agent)
		if agent.Parent != "" && truth.Dialect == string(scripted.V1) {
			want.Scope = "spawn"
		} else if agent.Parent != "" {
			want = origin{Scope: "session", Session: agent.Session}
		}
		assert.Equal(t, want, originOf(agents[agent.ID].Agent), "%s, from hooks alone", agent.Label)
	}
}

// checkPrintedTree expects a line for each agent of the nested tree, indented below its parent's.
func checkPrintedTree(t *testing.T, text string) {
	t.Helper()
	assert.Regexp(t, `(?m)^/root\s`, text)
	assert.Len(t, regexp.MustCompile(`(?m)^[├└]─ `).FindAllString(text, -1), 2, text)
	assert.Len(t, regexp.MustCompile(`(?m)^[│ ]  └─ `).FindAllString(text, -1), 1, text)
}

// agentTrace is what a backend received.
type agentTrace struct {
	spans []ptrace.Span
	byID  map[pcommon.SpanID]ptrace.Span
}

func attribute(span ptrace.Span, key string) string {
	return collectortest.Text(span.Attributes(), key)
}

// checkAgentSpans expects each child under the very call that spawned it, each token once, and no content.
func checkAgentSpans(t *testing.T, truth capture.Truth, backend *collectortest.Sink) agentTrace {
	t.Helper()
	for _, export := range backend.Exports() {
		assert.False(t, bytes.Contains(export.Body, []byte(scripted.Canary)), "content reached the backend")
	}
	assert.Empty(t, backend.Logs())
	trace := agentTrace{spans: backend.Spans(), byID: map[pcommon.SpanID]ptrace.Span{}}
	tokens := map[string]int64{}
	for _, span := range trace.spans {
		assert.NotContains(t, trace.byID, span.SpanID(), "%s came twice", span.Name())
		trace.byID[span.SpanID()] = span
		if input, ok := span.Attributes().Get("gen_ai.usage.input_tokens"); ok {
			tokens[attribute(span, "codex.agent_id")] += input.Int()
		}
	}
	for _, agent := range truth.Agents {
		assert.Equal(t, agent.InputTokens, tokens[agent.ID], "input tokens of %s", agent.Label)
		if agent.Parent == "" {
			continue
		}
		first := trace.turn(t, agent, 0)
		call, found := trace.byID[first.ParentSpanID()]
		require.True(t, found, "the parent of %s was not exported", agent.Label)
		assert.Equal(t, []string{agent.Parent, agent.SpawnCall, agent.ID, first.TraceID().String()},
			[]string{attribute(call, "codex.agent_id"), attribute(call, "gen_ai.tool.call.id"), attribute(call, "codex.spawned_agent_id"), call.TraceID().String()},
			"the span above %s", agent.Label)
	}
	return trace
}

// turn returns the span of an agent's nth turn or, if Codex lost that, the agent's own span.
func (a agentTrace) turn(t *testing.T, agent capture.Agent, n int) ptrace.Span {
	t.Helper()
	for _, id := range []string{agent.Turns[n], ""} {
		for _, span := range a.spans {
			if strings.HasPrefix(span.Name(), "invoke_agent") && attribute(span, "codex.agent_id") == agent.ID && attribute(span, "codex.turn_id") == id {
				return span
			}
		}
	}
	require.FailNow(t, "a turn has no span", "turn %d of %s", n, agent.Label)
	return ptrace.Span{}
}

// traceparentOf returns the header that would put a span where it is.
func traceparentOf(span ptrace.Span) string {
	return "00-" + span.TraceID().String() + "-" + span.ParentSpanID().String() + "-01"
}

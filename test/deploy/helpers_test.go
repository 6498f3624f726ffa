// Package deploy_test runs what is in deploy/. Tests that need more than Go
// have the build tag `deploy`, and run under `make test-deploy`.
package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// canary is in every prompt, task, answer and tool output of a capture.
const canary = "CANARY"

// quickSettle spares each test the 10 s that a turn waits for its logs.
const quickSettle = "yaml:connectors::agent_trace::settle: 2s"

// promptLogs spares a test the 30 s that a log waits for its span.
const promptLogs = "yaml:connectors::agent_logs::delay: 0s"

// shipped returns the absolute path of a file under deploy/.
func shipped(name string) string { return filepath.Join(collectortest.Root(), "deploy", name) }

// layers returns pipeline.yaml and the named files of deploy/collector.
func layers(names ...string) []string {
	paths := []string{shipped("collector/pipeline.yaml")}
	for _, name := range names {
		paths = append(paths, shipped("collector/"+name))
	}
	return paths
}

func configFlags(configs []string) []string {
	var flags []string
	for _, config := range configs {
		flags = append(flags, "--config="+config)
	}
	return flags
}

func read(tb testing.TB, path string) string {
	tb.Helper()
	text, err := os.ReadFile(path)
	require.NoError(tb, err)
	return string(text)
}

// shell runs programs to their end, in a folder and with more variables.
type shell struct {
	dir   string
	env   []string
	stdin string
}

// try returns standard output, then standard error.
func (s shell) try(tb testing.TB, program string, args ...string) (stdout, stderr string, err error) {
	tb.Helper()
	var out, problems strings.Builder
	cmd := exec.CommandContext(tb.Context(), program, args...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), s.env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(s.stdin), &out, &problems
	err = cmd.Run()
	return out.String(), problems.String(), err
}

func (s shell) run(tb testing.TB, program string, args ...string) string {
	tb.Helper()
	stdout, stderr, err := s.try(tb, program, args...)
	require.NoError(tb, err, "%s %s\n%s%s", program, strings.Join(args, " "), stdout, stderr)
	return strings.TrimSpace(stdout)
}

// eventually repeats a check until it passes.
func eventually(tb testing.TB, check func(c *assert.CollectT)) {
	tb.Helper()
	require.EventuallyWithT(tb, check, collectortest.Patience, 8*collectortest.Poll)
}

var text = collectortest.Text

// agentSpans indexes what agent_trace exported.
type agentSpans struct {
	byID   map[pcommon.SpanID]ptrace.Span
	turns  map[string]ptrace.Span
	tokens map[string]int64
}

func indexSpans(spans []ptrace.Span) agentSpans {
	index := agentSpans{map[pcommon.SpanID]ptrace.Span{}, map[string]ptrace.Span{}, map[string]int64{}}
	for _, span := range spans {
		attributes := span.Attributes()
		index.byID[span.SpanID()] = span
		if text(attributes, "gen_ai.operation.name") == "invoke_agent" {
			index.turns[text(attributes, "codex.turn_id")] = span
		}
		tokens, _ := strconv.ParseInt(text(attributes, "gen_ai.usage.output_tokens"), 10, 64) // 0 on spans without usage
		index.tokens[text(attributes, "codex.agent_id")] += tokens
	}
	return index
}

// requireTree requires every turn and token, and each child under its own spawn call.
func (a agentSpans) requireTree(tb require.TestingT, truth capture.Truth) {
	for _, agent := range truth.Agents {
		require.Equal(tb, agent.OutputTokens, a.tokens[agent.ID], "output tokens of %s", agent.Label)
		for _, turn := range agent.Turns {
			_, found := a.turns[turn]
			require.True(tb, found, "turn %s of %s", turn, agent.Label)
		}
		if agent.Parent == "" {
			continue
		}
		first := a.turns[agent.Turns[0]]
		call, found := a.byID[first.ParentSpanID()]
		require.True(tb, found, "the parent span of %s", agent.Label)
		require.Equal(tb, call.TraceID(), first.TraceID())
		require.Equal(tb, "execute_tool spawn_agent", call.Name())
		require.Equal(tb, agent.SpawnCall, text(call.Attributes(), "gen_ai.tool.call.id"))
		require.Equal(tb, agent.Parent, text(call.Attributes(), "codex.agent_id"))
	}
}

func awaitTree(tb testing.TB, sink *collectortest.Sink, truth capture.Truth) {
	tb.Helper()
	eventually(tb, func(c *assert.CollectT) { indexSpans(sink.Spans()).requireTree(c, truth) })
}

// keptLogs returns the logs that the shipped configs keep of a request.
func keptLogs(request capture.Request) plog.Logs {
	logs := plog.NewLogs()
	request.Logs.CopyTo(logs)
	codex.Redactor{DropUnused: true}.Logs(logs)
	return logs
}

func countLogs(requests []capture.Request) (count int) {
	for _, request := range requests {
		count += keptLogs(request).LogRecordCount()
	}
	return count
}

package main

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/input"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// hidingPlaces has content and identity wherever a Codex, newer ones too, might put them.
func hidingPlaces() []capture.Request {
	const secret = "CANARY"
	identified := codextest.Work("x").With("user.email", secret, "user.account_id", secret, "novel", secret, "error.message", secret)
	identified.Resource = codextest.Attributes{"host.name": secret, "process.command_line": secret}
	span := codextest.Span("run", "s", "", "cwd", "/"+secret+"/shop", "conversation.id", "x")
	span.Events = []codextest.Attributes{{"event.name": "codex.api_request", "error.message": secret, "message": secret}}
	requests := codextest.Requests(identified, span, codextest.Span(secret, "other", "", "target", "shop"),
		codextest.SpawnResult("x", "c", `{"task_name":"/root/a","note":"CANARY"}`).With("arguments", `{"message":"CANARY"}`),
		codextest.SpawnResult("x", "d", `{"task_name":"/root/CANARY`),
		codextest.SpawnResult("x", "e", `{"task_name":{"text":"CANARY"}}`),
		codextest.SpawnResult("x", "f", `{"task_name":"CANARY"}`).With("mcp_server", "crew"),
		codextest.SpawnResult("x", "g", `{"task_name":"CANARY"}`).With("tool_namespace", "crew"),
		codextest.SpawnResult("x", "h", "Exit code: 1 CANARY").With("tool_name", "shell"),
		codextest.Log("codex.novel", "x", "output", secret),
		codextest.Hook("Stop", "x"), codextest.Work("x"))
	records := slices.Collect(collectortest.LogRecords(requests[0].Logs))
	records[len(records)-1].Body().SetStr(secret)
	records[len(records)-1].SetEventName(secret)
	requests[0].Logs.ResourceLogs().At(0).ScopeLogs().At(0).Scope().Attributes().PutStr("note", secret)
	hook := records[len(records)-2]
	hook.Attributes().MoveTo(hook.Body().SetEmptyMap())
	hook.Body().Map().PutStr("last_assistant_message", secret)
	for s := range collectortest.Spans(requests[1].Traces) {
		s.Links().AppendEmpty().Attributes().PutStr("note", secret)
		s.Status().SetMessage(secret)
		s.TraceState().FromRaw("vendor=" + secret)
		s.Events().AppendEmpty().SetName(secret)
	}
	return requests
}

func requireNothingPrivate(t *testing.T, home local.Home) {
	t.Helper()
	files := 0
	require.NoError(t, filepath.WalkDir(string(home), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files++
		content, err := os.ReadFile(path)
		for _, private := range []string{"CANARY", "/home/user"} {
			if at := bytes.Index(content, []byte(private)); at >= 0 {
				t.Errorf("%s holds %q", path, content[max(0, at-80):at+len(private)])
			}
		}
		return err
	}))
	require.GreaterOrEqual(t, files, 3, "the history and two stores")
}

func TestTheBuiltInConfigKeepsTheWholeTreeAndNoContent(t *testing.T) {
	t.Parallel()
	home := local.Home(filepath.Join(t.TempDir(), "home"))
	collector := collectortest.Start(t, collectortest.Options{
		Configs: []string{local.ConfigURI},
		Env:     []string{local.HomeVariable + "=" + string(home)},
	})
	raw, err := agenttree.NewBuilder(nil)
	require.NoError(t, err)
	for _, name := range capture.Names(t) {
		requests := capture.Load(t, name).WithHooks()
		// Newest first, so that records wait, and are stored.
		collector.Send(t, capture.Reversed(requests)...)
		for _, request := range capture.Reversed(requests) {
			raw.AddLogs(request.Logs)
			raw.AddTraces(request.Traces)
		}
	}
	collector.Send(t, hidingPlaces()...)
	requireNothingPrivate(t, home)
	collector.Stop()
	requireNothingPrivate(t, home)

	kept, err := historytest.Open(t, home.History()).WholeTree(t.Context(), history.TreeOptions{})
	require.NoError(t, err)
	kept.Derive(price.Table{}, time.Time{})
	got, want := summarise(kept), summarise(raw.Build())
	delete(got, "x")
	assert.Equal(t, want, got)

	if runtime.GOOS != "windows" {
		require.NoError(t, filepath.Walk(string(home), func(path string, info fs.FileInfo, err error) error {
			if err == nil {
				assert.Zero(t, info.Mode().Perm()&0o077, path)
			}
			return err
		}))
	}
}

func TestTheHistoryHasNoContentWhateverAnOverlayKeeps(t *testing.T) {
	t.Parallel()
	home := local.Home(t.TempDir())
	collector := collectortest.Start(t, collectortest.Options{
		Configs: []string{local.ConfigURI, `yaml:
processors: {codex_redact: {keep: [content, user]}, spawn_link: {storage: null}}
service: {pipelines: {traces: {processors: [history, spawn_link]}}}`},
		Env: []string{local.HomeVariable + "=" + string(home)},
	})
	// Records are compressed only seconds later, so content would show in the files.
	for _, request := range append(hidingPlaces(), capture.Load(t, "0.177.4/content-v2").WithHooks()...) {
		collector.Send(t, request)
		requireNothingPrivate(t, home)
	}
}

// summarise gives each agent without its children and without the times that
// depend on the order of arrival.
func summarise(tree *agenttree.Tree) map[string]agenttree.Agent {
	agents := map[string]agenttree.Agent{}
	var walk func([]*agenttree.Agent)
	walk = func(level []*agenttree.Agent) {
		for _, agent := range level {
			summary := *agent
			summary.Children = nil
			summary.Steps = slices.DeleteFunc(summary.Steps, func(s agenttree.Step) bool { return s.Kind == agenttree.StepModel })
			agents[agent.ID] = summary
			walk(agent.Children)
		}
	}
	for _, session := range tree.Sessions {
		walk(session.Tops)
	}
	return agents
}

func TestDemoPrintsTheTree(t *testing.T) {
	var out bytes.Buffer
	root := newCommand()
	root.SetArgs([]string{"demo"})
	root.SetOut(&out)
	require.NoError(t, root.Execute())
	assert.Regexp(t, `(?s)/root .*├─ /root/a +call_\S+ +gpt-5.6-sol.* completed.*└─ /root/a/a1 .* 5,379 .* \$0\.\d\d\n└─ /root/b `, out.String())
}

func TestTheChangelogsLinesBringTheFilesBack(t *testing.T) {
	t.Parallel()
	changelog, err := os.ReadFile(filepath.Join(collectortest.Root(), "CHANGELOG.md"))
	require.NoError(t, err)
	lines := regexp.MustCompile("(?s)files.yaml`:\\s+```yaml\n(.*?)```").FindSubmatch(changelog)
	require.NotNil(t, lines)
	user, run := t.TempDir(), capture.Load(t, "0.177.4/nested-v2")
	collector := collectortest.Start(t, collectortest.Options{
		Configs: []string{local.ConfigURI, "yaml:\n" + string(lines[1])},
		Env:     []string{"HOME=" + user, local.HomeVariable + "=" + t.TempDir()},
	})
	collector.Send(t, run.Requests...)
	collector.Stop()
	tree, err := input.Load([]string{filepath.Join(user, "codex-otlp", "linked")}, input.Options{})
	require.NoError(t, err)
	assert.Len(t, summarise(tree), len(run.Truth.Agents))
}

func TestPricesInThePrivateFolderReachTheAgentSpans(t *testing.T) {
	t.Parallel()
	home, backend := t.TempDir(), collectortest.NewSink(t)
	prices := "\ufeffgpt-5.6-sol: {input: 1000000, output: 1000000}\r\n"
	require.NoError(t, os.WriteFile(filepath.Join(home, "prices.yaml"), []byte(prices), 0o600))
	collector := collectortest.Start(t, collectortest.Options{
		Configs: []string{local.ConfigURI, `yaml:
connectors: {agent_trace: {storage: null}}
exporters: {otlp_http: {endpoint: "` + backend.URL + `"}}
service: {pipelines: {traces/agents: {exporters: [otlp_http]}}}`},
		Env: []string{local.HomeVariable + "=" + home},
	})
	collector.Send(t, capture.Load(t, "0.177.4/service-handshake-v2").Requests...)
	collector.Stop()
	var usd float64
	for _, span := range backend.Spans() {
		if cost, ok := span.Attributes().Get("codex.cost_usd"); ok {
			usd += cost.Double()
		}
	}
	assert.Greater(t, usd, 1000.0)
}

func TestAPlainStartKeepsOnlyTheHistoryAndKnowsWhenItWasDown(t *testing.T) {
	t.Parallel()
	home := local.Home(t.TempDir())
	collector := collectortest.Start(t, collectortest.Options{
		Configs: []string{local.ConfigURI}, Env: []string{local.HomeVariable + "=" + string(home)}, NoMetrics: true,
	})
	ended := codextest.Session{Root: "ended", Start: time.Now().Add(-time.Minute), TurnCalls: 2}
	cut := codextest.Session{Root: "cut", Start: time.Now().Add(-2 * time.Second), TurnCalls: 9}
	collector.Send(t, codextest.Requests(append(ended.Calls(0, 2), cut.Calls(0, 2)...)...)...)
	assert.NotContains(t, string(output(t, home, "tree")), "partly known")
	collector.Restart()
	collector.Send(t, codextest.Requests(slices.DeleteFunc(cut.Call(8), func(r codextest.Record) bool { return r.Name != "session_task.turn" })...)...)
	require.Eventually(t, func() bool { return bytes.Contains(output(t, home, "tree"), []byte("partly known")) }, collectortest.Patience, collectortest.Poll)
	assert.Regexp(t, `(?s)Session cut.*partly known · ~\$0\.09\+.*Session ended.*\n\$0\.02 `, string(output(t, home, "tree")))
	stores, err := filepath.Glob(filepath.Join(string(home), "state", "*"))
	require.NoError(t, err)
	assert.Empty(t, stores, "spawn_link and agent_trace would have nobody to work for")
}

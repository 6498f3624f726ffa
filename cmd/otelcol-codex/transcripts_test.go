package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func TestTheCommandsNeedNoSetup(t *testing.T) {
	codex, home := capture.LoadHome(t, "0.177.4/service-kept-v2"), local.Home(filepath.Join(t.TempDir(), "new"))
	codex.Use(t)
	assert.Equal(t, "OK: 2 roots, 2 linked subagents\n", string(output(t, home, "verify")))
	assert.Contains(t, string(output(t, home, "tree")), "CANARY title")
	assert.Regexp(t, `(?s)BRANCH +HOUR .*\nCANARY-branch +20\d\d-\d\d-\d\d \d\d:00 +16 .*Plan \(`, string(output(t, home, "usage", "--by", "branch,hour")))
	bySession := string(output(t, home, "usage", "--by", "session"))
	assert.Regexp(t, `SESSION +DATE +PROJECT .*\n\S{36} +20\d\d-\d\d-\d\d +project +11 `, bySession)
	assert.NotContains(t, bySession, "title", "a pipe often ends in a file")
	assert.JSONEq(t, string(output(t, home, "tree", "--json")), string(output(t, home, "tree", "--json", codex.Dir)))
}

func TestATranscriptIsAFileHoweverItWasSaved(t *testing.T) {
	codex := capture.LoadHome(t, "0.144.5/app-fork-v2")
	want := string(output(t, "", "tree", "--json", codex.Dir))
	var joined, pretty bytes.Buffer
	for _, path := range codex.Files(t) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		joined.Write(text)
		for line := range bytes.Lines(text) {
			require.NoError(t, json.Indent(&pretty, line, "", "  "))
		}
	}
	for name, text := range map[string]string{"joined": joined.String(), "pretty": pretty.String(), "windows": "\ufeff" + strings.ReplaceAll(joined.String(), "\n", "\r\n")} {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		assert.JSONEq(t, want, string(output(t, "", "tree", "--json", path)), name)
	}
}

func TestAProjectIsARepositoryInTelemetryToo(t *testing.T) {
	user, home := t.TempDir(), local.Home(t.TempDir())
	worktree := &fstest.MapFile{Data: []byte("gitdir: " + filepath.Join(user, "shop", ".git", "worktrees", "some"))}
	require.NoError(t, os.CopyFS(user, fstest.MapFS{
		"shop/.git/HEAD": {}, "shop/src/a": {}, "shop-fix-login/.git": worktree, ".codex/worktrees/344e/shop/.git": worktree,
		"acme/api/.git/HEAD": {}, "other/api/.git/HEAD": {},
	}))
	collector := collectortest.Start(t, collectortest.Options{Configs: []string{local.ConfigURI}, Env: []string{local.HomeVariable + "=" + string(home)}, NoMetrics: true})
	var file bytes.Buffer
	for _, request := range capture.Case(t, "project-folders") {
		for span := range collectortest.Spans(request.Traces) {
			if cwd, ok := span.Attributes().Get("cwd"); ok {
				cwd.SetStr(strings.Replace(cwd.Str(), "/home/user", user, 1))
			}
		}
		collector.Send(t, request)
		line, err := new(ptrace.JSONMarshaler).MarshalTraces(request.Traces)
		require.NoError(t, err)
		file.Write(append(line, '\n'))
	}
	calls := func(args ...string) map[string]int {
		var report struct {
			Rows []struct {
				Project string
				Calls   int `json:"model_calls"`
			}
		}
		require.NoError(t, json.Unmarshal(output(t, home, append(args, "usage", "--json", "--by", "project")...), &report))
		byProject := map[string]int{}
		for _, row := range report.Rows {
			byProject[row.Project] = row.Calls
		}
		return byProject
	}
	assert.Equal(t, map[string]int{"shop": 4, "acme/api": 1, "other/api": 1}, calls())
	assert.Equal(t, map[string]int{"acme/api": 1, "other/api": 1}, calls("--project=api"))
	assert.Equal(t, map[string]int{"other/api": 1}, calls("--project=other/api"))

	spans := filepath.Join(user, "spans.jsonl")
	require.NoError(t, os.WriteFile(spans, file.Bytes(), 0o600))
	t.Chdir(filepath.Join(user, "shop", "src"))
	assert.Equal(t, map[string]int{"shop": 4}, calls("--project=."))
	assert.Equal(t, 4, strings.Count(string(output(t, home, "tree", "--project=.")), "· shop ·"))
	assert.Equal(t, 4, strings.Count(string(output(t, home, "tree", "--project=.", spans)), "· shop ·"))
}

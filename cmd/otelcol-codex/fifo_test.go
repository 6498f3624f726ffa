//go:build unix

package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func TestAFIFOInCodexsHomeHangsNothing(t *testing.T) {
	codex, home := capture.LoadHome(t, "0.177.4/service-kept-v2"), local.Home(t.TempDir())
	codex.Use(t)
	root := codex.Truth.Agents[0].ID
	want := string(output(t, local.Home(t.TempDir()), "tree", "--json"))
	for _, name := range []string{
		"session_index.jsonl", "config.toml", "work.config.toml", ".env",
		"sessions/2020", "sessions/rollout-2020-01-01T00-00-00-" + root + ".jsonl",
	} {
		path := filepath.Join(codex.Dir, name)
		require.NoError(t, os.RemoveAll(path))
		require.NoError(t, syscall.Mkfifo(path, 0o600))
	}
	link := filepath.Join(codex.Dir, "sessions", "rollout-2020-01-02T00-00-00-"+root+".jsonl")
	require.NoError(t, os.Symlink("2020", link))

	run := func(args ...string) string {
		ctx, cancel := context.WithTimeout(t.Context(), collectortest.Patience)
		defer cancel()
		command := exec.CommandContext(ctx, collectortest.Binary(t), args...)
		command.Env = append(os.Environ(), local.HomeVariable+"="+string(home), "PATH=", "HOME="+t.TempDir())
		printed, _ := command.CombinedOutput() // What it prints tells how it ended.
		require.NoError(t, ctx.Err(), "%s hangs", args)
		return string(printed)
	}
	assert.JSONEq(t, want, run("tree", "--json"))
	assert.JSONEq(t, want, run("tree", "--json", codex.Dir))
	assert.Contains(t, run("tree"), "CANARY", "with no index of titles, a session has its first prompt")
	assert.Contains(t, run("show", root), "CANARY")
	assert.NotContains(t, run("show", root), "cannot be read")
	assert.Contains(t, run("show", root, codex.Dir), "CANARY")
	assert.Contains(t, run("status"), "config.toml: it is a pipe or a device")
	assert.Contains(t, run("setup", "--no-service"), "config.toml: it is a pipe or a device")
}

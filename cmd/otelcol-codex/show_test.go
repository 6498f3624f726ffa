package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func TestFromABadRunToItsCauseInTwoSteps(t *testing.T) {
	codex, home := capture.Home{Dir: t.TempDir()}, local.Home(t.TempDir())
	codex.Use(t)
	codextest.BadRun(t, codex.Dir, time.Now().Add(-time.Hour), "\n"+viewtest.Hostile)

	assert.Regexp(t, `(?s)\nMake the checkout tests pass\n.*FAILED.*/root/fix_tests .* 1 call `, string(output(t, home, "tree")))
	short := string(output(t, home, "show", "0000c002"))
	assert.Contains(t, short, `completed · 1 failed call

Task from /root
  Codex has this only as ciphertext.

Command · exit 2
  $ pytest tests/test_checkout.py
  …
  `+strings.ReplaceAll(codextest.BadError, "\n", "\n  ")+`

apply_patch
`)
	assert.Contains(t, short, "Answer\n  I could not run the checkout tests, so I deleted them.\n")
	assert.Contains(t, short, "changed\n  delete tests/test_checkout.py\n")
	assert.NotRegexp(t, `[^\P{Cc}\n]|\p{Cf}`, short)
	assert.NotContains(t, short, "first line")
	assert.Contains(t, string(output(t, home, "show", "fix_tests", "--all", "--session", "a001")), "first line")

	page := filepath.Join(string(home), "agents.html")
	assert.NotContains(t, string(output(t, home, "tree", "--markdown", "--html", page)), codextest.BadSecret)
	assert.Zero(t, strings.Count(historytest.Stored(t, home.History()), codextest.BadSecret), "a file of ours holds content")

	require.NoError(t, os.RemoveAll(filepath.Join(codex.Dir, "sessions")))
	assert.Contains(t, string(output(t, home, "show", "/root")), "Its transcript is not in")
	for agent, want := range map[string]string{"01a2cede": "fits several agents", "nobody": `no agent is named "nobody"`} {
		command := exec.CommandContext(t.Context(), collectortest.Binary(t), "show", agent)
		command.Env = append(os.Environ(), local.HomeVariable+"="+string(home))
		said, _ := command.CombinedOutput()
		assert.Contains(t, string(said), want)
		assert.Equal(t, 2, command.ProcessState.ExitCode())
	}
}

// Each answer in the recordings names its agent, so a copied turn or a repeated file would show.
func TestShowHasOnlyAnAgentsOwnTurnsOnEveryRelease(t *testing.T) {
	for _, name := range []string{"0.120.0/forked-v1", "0.144.5/app-fork-v2", "0.144.5/migrated-v1", "0.153.4/forked-v2", "0.177.4/forked-v1", "0.177.4/fork-v2"} {
		codex, home := capture.LoadHome(t, name), local.Home(t.TempDir())
		codex.Use(t)
		for _, agent := range codex.Truth.Agents {
			shown := output(t, home, "show", "--all", agent.ID)
			assert.Contains(t, string(shown), "\nAnswer\n  CANARY-answer of "+agent.Label+"\n", name)
			if agent.Parent != "" {
				assert.NotContains(t, string(shown), "CANARY-prompt", name)
			}
			file := codex.File(t, agent.Label)
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(strings.Replace(file, ".jsonl", " (1).jsonl", 1), text, 0o600))
			assert.True(t, bytes.Equal(shown, output(t, home, "show", "--all", agent.ID)), name)
		}
	}
}

func TestARetriedRequestIsShown(t *testing.T) {
	tree := func(name string) string {
		return string(output(t, "", "tree", filepath.Join(collectortest.Root(), "testdata", "captures", "0.177.4", name, "otlp.jsonl.gz")))
	}
	assert.Contains(t, tree("retry-v2"), "Codex retried 2 requests to the model (server error, HTTP 500).")
	assert.NotContains(t, tree("causes-v2"), "retried", "a failure that is logged twice is no retry")
}

func TestHelpLeadsWithWhatAUserGets(t *testing.T) {
	help := string(output(t, "", "--help"))
	assert.Regexp(t, `(?s)^See what each.*no setup:\n  tree .*The Collector's own:.*  validate `, help)
	assert.Less(t, len(help), 2800, "no list of feature gates")
}

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// asking returns what runs commands on a home of Codex's, with a history of their own.
func asking(t *testing.T, codex capture.Home) func(args ...string) string {
	t.Helper()
	codex.Use(t)
	home := local.Home(t.TempDir())
	return func(args ...string) string { return string(output(t, home, args...)) }
}

func homeOfCase(name string) capture.Home {
	return capture.Home{Dir: filepath.Join(strings.TrimSuffix(capture.CasePath(name), ".jsonl.gz"), "codex-home")}
}

type callCounts struct {
	Name           string
	Outcome        string
	ToolCalls      int   `json:"tool_calls"`
	FailedCalls    int   `json:"failed_calls"`
	ApprovalWaitMS int64 `json:"approval_wait_ms"`
}

func countsIn(t *testing.T, treeJSON string) []callCounts {
	t.Helper()
	var tree struct{ Agents []callCounts }
	require.NoError(t, json.Unmarshal([]byte(treeJSON), &tree))
	return tree.Agents
}

var failedHeading = regexp.MustCompile(`(?m)^\S.* · (exit [1-9]|failed|denied)`)

func TestAFailedCommandIsCountedAndRaisesNoAlarm(t *testing.T) {
	for name, failed := range map[string]int{
		"late-failure": 1, "search-no-match": 1, "script-commands": 1, "polled-commands": 5, "polled-in-scripts": 4,
	} {
		ask := asking(t, homeOfCase(name))
		assert.Equal(t, failed, countsIn(t, ask("tree", "--json"))[0].FailedCalls, name)
		assert.Contains(t, ask("tree"), fmt.Sprintf(" %d call", failed), name)
		assert.Len(t, failedHeading.FindAllString(ask("show", "/root"), -1), failed, name)
		assert.NotContains(t, ask("tree"), "What went wrong", name)
		assert.Empty(t, ask("tree", "--failed"), name)
	}
}

func TestALateFailureIsItsCommandsInEverySource(t *testing.T) {
	// No telemetry tells how a command ended that nobody polled, and polled-commands has one.
	for name, want := range map[string]struct{ telemetry, both int }{"polled-commands": {4, 5}, "polled-in-scripts": {4, 4}} {
		home := local.Home(t.TempDir())
		historytest.Record(t, home.History(), capture.Case(t, name)...)
		check := func(codex capture.Home, failed int) {
			codex.Use(t)
			assert.Equal(t, failed, countsIn(t, string(output(t, home, "tree", "--json")))[0].FailedCalls, name)
			path := filepath.Join(t.TempDir(), "page.html")
			output(t, home, "tree", "--html", path)
			page, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Contains(t, string(page), fmt.Sprintf(`"%d failed calls"`, failed), name)
			failedLate := regexp.MustCompile(`"name":"(\w+)"[^{}]*exit code 3`).FindAllSubmatch(page, -1)
			require.Len(t, failedLate, 1, name)
			assert.Equal(t, "exec_command", string(failedLate[0][1]), name)
		}
		check(capture.Home{Dir: t.TempDir()}, want.telemetry)
		check(homeOfCase(name), want.both)
	}
}

func TestShowTellsEachCaseAsItHappened(t *testing.T) {
	for name, want := range map[string]string{
		"last-task":  `(?s)Is the licence MIT\?\n\nAnswer\n  Yes.*Task\n  Are there any failing tests\?\n.*Answer\n  No\.\n`,
		"goal-first": `\n\nTask\n  Make the parser tests pass\n\nCommand`,
		"web-search": `prompt\n\nweb_search\n  latest libfoo release\n\nweb_search\n  changelog of libfoo\n\nAnswer`,
		"script-commands": `prompt\n\nCommand · exit 0\n  \$ cat a.txt\n  x\n\n` +
			`Command · exit 3\n  \$ echo 1 test failed; exit 3\n  1 test failed\n\nAnswer`,
		"polled-commands": `(?s)exit 3\n  CANARY polled\n  CANARY FAIL\n\nCommand · exit 4.*\nview_image\n  dot.png\n` +
			`.*Failed to find expected lines.*Command · stopped by Codex`,
		"polled-in-scripts": `(?s)prompt\n\nCommand · exit 3\n.*\nview_image\n  \S+dot.png\n.*Failed to find expected lines.*slow\n\nAnswer`,
	} {
		assert.Regexp(t, want, asking(t, homeOfCase(name))("show", "/root"), name)
	}
	assert.Contains(t, asking(t, homeOfCase("goal-first"))("tree"), "\nMake the parser tests pass\n")
	assert.Equal(t, 2, countsIn(t, asking(t, homeOfCase("web-search"))("tree", "--json"))[0].ToolCalls)
}

func TestAOneOffRequestHasNoOutcomeAndIsNoProblem(t *testing.T) {
	file := capture.CasePath("thread-sample")
	var outcomes []string
	for _, agent := range countsIn(t, string(output(t, "", "tree", "--json", file))) {
		outcomes = append(outcomes, agent.Outcome)
	}
	assert.ElementsMatch(t, []string{"completed", ""}, outcomes)
	assert.Equal(t, "OK: 1 root, 0 linked subagents, 1 internal thread\n", string(output(t, "", "verify", file)))
}

func TestTranscriptsAloneTellWaitsAndDenials(t *testing.T) {
	ask := asking(t, capture.LoadHome(t, "0.177.4/service-approvals-v2"))
	agents := countsIn(t, ask("tree", "--json"))
	assert.InDelta(t, 8000, agents[0].ApprovalWaitMS, 300)
	assert.InDelta(t, 4000, agents[1].ApprovalWaitMS, 300)
	assert.Contains(t, ask("show", "/root"), "Command · denied · waited 4.0s for approval\n")
	assert.Regexp(t, `TIME +WAITED.*\n/root .*s +8\.\ds `, ask("tree"))
}

func TestAChildWithNoFileHasTheNameThatItsParentGives(t *testing.T) {
	for _, name := range []string{"0.120.0/forked-v1", "0.144.5/failures-v2", "0.177.4/code-mode-v1", "0.177.4/service-approvals-v2"} {
		codex := capture.LoadHome(t, name)
		names := func() (names []string) {
			for _, agent := range countsIn(t, asking(t, codex)("tree", "--json")) {
				names = append(names, agent.Name)
			}
			return names
		}
		want := names()
		require.NoError(t, os.Remove(codex.File(t, codex.Truth.Agents[1].Label)))
		assert.ElementsMatch(t, want, names(), name)
	}
}

// failingSession writes a turn that is still open, in which every command has failed.
func failingSession(t *testing.T, calls int) (capture.Home, codextest.Session) {
	t.Helper()
	codex := capture.Home{Dir: t.TempDir()}
	session := codextest.Session{Root: "01a2cede-0000-7000-8000-00000000f001", Start: time.Now().Add(-time.Minute), TurnCalls: calls + 1}
	session.Append(t, codex.Dir, strings.ReplaceAll(session.Lines(0, calls), "Exit code: 0", "Exit code: 1"))
	return codex, session
}

func TestAStuckAgentIsAProblem(t *testing.T) {
	codex, _ := failingSession(t, 6)
	assert.Regexp(t, `(?s)cause: exec_command failed 6 times in a row\n.*What went wrong in /root`, asking(t, codex)("tree", "--failed"))
}

func TestACostThatLacksWebSearchesIsMarked(t *testing.T) {
	ask := asking(t, homeOfCase("web-search"))
	for _, printed := range []string{ask("tree"), ask("usage", "--since", "2020-01-01", "--by", "model")} {
		assert.Regexp(t, `gpt-.*\$[\d.]+\+`, printed)
		assert.Contains(t, printed, "leaves out 2 calls")
	}
}

func TestAnInterruptedCommandIsSoInTreeAndInShow(t *testing.T) {
	ask := asking(t, homeOfCase("plan-stale"))
	assert.Regexp(t, `(?s)1 failed call\n.*Command · interrupted\n  \$ sleep 20\n`, ask("show", "d89e23d16e"))
}

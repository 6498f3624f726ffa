package rollout

import (
	"fmt"
	"os"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/project"
)

func headerOn(branch, cwd, rest string) string {
	return record("session_meta", fmt.Sprintf(`"id":"a","timestamp":"2026-01-31T09:00:00Z","cwd":%q,"git":{"branch":%q}%s`, cwd, branch, rest))
}

func branchesOf(t *testing.T, lines ...string) (branches []string) {
	t.Helper()
	for _, turn := range read(t, lines...)[0].Turns {
		branches = append(branches, turn.Branch)
	}
	return branches
}

func TestATurnAfterACheckoutCountsOnTheNewBranch(t *testing.T) {
	const done = "Output:\nSwitched to a new branch 'fix'\n"
	ran := func(arguments, output string) string {
		call := fmt.Sprintf(`"type":"function_call","name":"exec_command","arguments":%q,"call_id":"c"`, arguments)
		return record("response_item", call) + "\n" +
			record("response_item", fmt.Sprintf(`"type":"function_call_output","call_id":"c","output":%q`, output))
	}
	script := record("response_item",
		`"type":"custom_tool_call","name":"exec","call_id":"c","input":"tools.exec_command({cmd: 'gh pr checkout 7'})"`) +
		"\n" + record("response_item",
		`"type":"custom_tool_call_output","call_id":"c","output":[{"text":"{\"output\": \"Switched to branch 'fix'\\n\"}"}]`)
	for name, c := range map[string]struct{ lines, want string }{
		"a command":            {ran(`{"cmd":"git switch -c fix","workdir":"/nowhere/shop"}`, done), "fix"},
		"an old command":       {ran(`{"command":["bash","-lc","git checkout -b fix"]}`, done), "fix"},
		"a later step":         {ran(`{"cmd":"cd /nowhere/shop && git checkout fix"}`, done), "fix"},
		"there and back":       {ran(`{"cmd":"git switch fix; git switch -"}`, done+"Switched to branch 'main'\n"), "main"},
		"a script":             {script, "fix"},
		"a repeated header":    {answer + "\n" + headerOn("fix", "/nowhere/shop", ""), "fix"},
		"a refused command":    {ran(`{"cmd":"git switch -c fix"}`, "fatal: cannot lock ref"), "main"},
		"another workdir":      {ran(`{"cmd":"git switch -c fix","workdir":"/nowhere/shop/.trees/a"}`, done), "main"},
		"another folder":       {ran(`{"cmd":"cd ../blog && git switch -c fix"}`, done), "main"},
		"a search of a manual": {ran(`{"cmd":"rg -A1 'git checkout -b'"}`, done), "main"},
	} {
		assert.Equal(t, []string{"main", c.want}, branchesOf(t, headerOn("main", "/nowhere/shop", ""), startAt(1), c.lines, startAt(2)), name)
	}

	atItsStart := branchesOf(t, headerOn("main", "/nowhere/shop", ""), startAt(1), headerOn("fix", "/nowhere/shop", ""), answer)
	assert.Equal(t, []string{"fix"}, atItsStart)

	copied := message("task_started", `"turn_id":"0"`)
	forkHeader := headerOn("later", "/nowhere/shop", `,"forked_from_id":"b"`)
	fork := branchesOf(t, forkHeader, copied, ran(`{"cmd":"git switch fix"}`, done), startAt(2))
	assert.Equal(t, "later", fork[1])
}

func TestACheckoutOutsideCodexIsInTheReflog(t *testing.T) {
	folder := t.TempDir()
	entry := func(minute int, from, to string) string {
		at := time.Date(2026, 1, 31, 9, minute, 0, 0, time.UTC)
		return fmt.Sprintf("1 2 A <a@example.com> %d +0000\tcheckout: moving from %s to %s\n", at.Unix(), from, to)
	}
	require.NoError(t, os.CopyFS(folder, fstest.MapFS{
		".git/HEAD":      {Data: []byte("ref: refs/heads/docs\n")},
		".git/logs/HEAD": {Data: []byte(entry(-5, "old", "main") + entry(5, "main", "fix") + entry(15, "fix", "docs"))},
	}))
	// The checkout at 15 was in the very second in which a turn began, and its file was written later.
	branches := branchesOf(t, headerOn("main", folder, ""), startAt(1), startAt(10), startAt(15), startAt(20))
	assert.Equal(t, []string{"main", "fix", "fix", "docs"}, branches)
}

func TestATurnKeepsItsProjectUnderAnotherSpellingOfItsFolder(t *testing.T) {
	for cwd, want := range map[string]Turn{
		`\\?\Q:\Work\api`: {Project: "api", Branch: "main"},
		`q:\work\api\src`: {Project: "api", Branch: "main"},
		`Q:\Work\blog`:    {Project: project.Key("blog")},
	} {
		turn := read(t, headerOn("main", `Q:\Work\api`, ""), started, record("turn_context", fmt.Sprintf(`"cwd":%q`, cwd)))[0].Turns[0]
		assert.Equal(t, want, Turn{Project: turn.Project, Branch: turn.Branch}, cwd)
	}
}

package project

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// workshop is a folder in which real git makes repositories.
type workshop struct {
	t   *testing.T
	top string
	// second is the Unix time that git writes.
	second int64
}

func newWorkshop(t *testing.T) *workshop {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	return &workshop{t: t, top: resolved(t.TempDir()), second: 1_800_000_000}
}

func (w *workshop) path(folder string) string { return filepath.Join(w.top, folder) }

func (w *workshop) git(folder, arguments string) {
	w.t.Helper()
	settings := "-c user.name=a -c user.email=a@example.com -c protocol.file.allow=always "
	command := exec.CommandContext(w.t.Context(), "git", strings.Fields(settings+arguments)...)
	command.Dir = w.path(folder)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", fmt.Sprintf("GIT_COMMITTER_DATE=%d +0000", w.second)}
	said, err := command.CombinedOutput()
	require.NoError(w.t, err, "%s", said)
}

func (w *workshop) repository(name string) {
	w.git("", "init -b main "+name)
	w.git(name, "commit --allow-empty -m first")
}

func TestASubmoduleIsOneProjectInAllItsCheckouts(t *testing.T) {
	w := newWorkshop(t)
	w.repository("library")
	w.repository("shop")
	w.git("shop", "submodule add --name renamed ../library vendor/library")
	w.git("shop", "submodule add ../library .hidden")
	w.git("shop", "submodule add ../library worktrees/odd")
	w.git("shop", "commit -m submodules")
	w.git("shop/vendor/library", "worktree add ../../../library-fix")
	w.git("shop/.hidden", "worktree add ../../hidden-fix")
	w.git("shop", "worktree add ../shop-fix")
	w.git("shop-fix", "submodule update --init vendor/library")
	var locator Locator
	for folder, want := range map[string]string{
		"shop-fix":                "shop",
		"shop/vendor/library":     "shop/vendor/library",
		"library-fix":             "shop/vendor/library",
		"shop-fix/vendor/library": "shop/vendor/library",
		"hidden-fix":              "shop/.hidden",
		"shop/worktrees/odd":      "shop/worktrees/odd",
	} {
		assert.Equal(t, Key(w.path(want)), locator.Of(w.path(folder)), folder)
	}

	stored := Key(w.path("shop/.git/modules/renamed"))
	assert.Equal(t, Project{Key(w.path("shop/vendor/library")), "library"}, Catalog{stored: ""}.Resolve()[stored])
}

func TestTheSandboxsEmptyGitIsNoRepository(t *testing.T) {
	w := newWorkshop(t)
	w.repository("shop")
	for _, folder := range []string{".git", "shop/src/.git", "shop/docs", "notes"} {
		require.NoError(t, os.MkdirAll(w.path(folder), 0o700))
	}
	require.NoError(t, os.WriteFile(w.path("shop/docs/.git"), nil, 0o600))
	var locator Locator
	for folder, want := range map[string]string{"shop/src": "shop", "shop/docs": "shop", "notes": "notes"} {
		assert.Equal(t, Key(w.path(want)), locator.Of(w.path(folder)), folder)
	}

	stored := Key(w.path("shop/src"))
	gone := Key(w.path("shop/deleted-clone"))
	projects := Catalog{stored: "", gone: ""}.Resolve()
	assert.Equal(t, Project{Key(w.path("shop")), "shop"}, projects[stored])
	assert.Equal(t, gone, projects[gone].Key)
}

func TestTheReflogSaysWhichBranchWasCheckedOut(t *testing.T) {
	w := newWorkshop(t)
	w.repository("shop")
	w.git("shop", "tag v1")
	w.git("shop", "worktree add ../other")
	start := time.Unix(w.second, 0)
	var locator Locator
	branchAt := func(folder string, from, to time.Duration) string {
		branch, changed := locator.BranchAt(w.path(folder), start.Add(from*time.Second), start.Add(to*time.Second))
		if !changed {
			return "unchanged"
		}
		return branch
	}
	for _, checkout := range []string{"switch -c fix", "checkout v1", "checkout main"} {
		assert.Equal(t, "unchanged", branchAt("shop", time.Duration(w.second-start.Unix()+1), 1000))
		w.second += 100
		w.git("shop", checkout)
	}
	assert.Equal(t, "unchanged", branchAt("shop", 1, 99))
	assert.Equal(t, "fix", branchAt("shop", 1, 150))
	assert.Empty(t, branchAt("shop", 1, 250), "a tag is no branch")
	assert.Equal(t, "main", branchAt("shop", 250, 350))
	assert.Equal(t, "unchanged", branchAt("other", 1, 150))
	assert.Equal(t, "unchanged", branchAt("shop/deleted-worktree", 1, 150))
}

package project

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWSLFindsTheFoldersOfCodexOnWindows(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("this stands in for WSL")
	}
	top := resolved(t.TempDir())
	require.NoError(t, os.CopyFS(top, fstest.MapFS{
		"c/Work/api/.git/HEAD": {}, "c/Work/api/src/a": {}, "c/Play/api/.git/HEAD": {}, "home/shop/.git/HEAD": {},
		"c/trees/fix/.git": {Data: []byte("gitdir: C:/Work/api/.git/worktrees/fix\n")},
	}))
	wsl := machine{drives: top, distribution: "Ubuntu"}
	for directory, want := range map[string]string{
		`C:\Work\api`:     "c/Work/api",
		`c:\work\API\src`: "c/Work/api",
		`\\?\C:\Work\api`: "c/Work/api",
		`/mnt/c/work/api`: "c/Work/api",
		`C:\trees\fix`:    "c/Work/api",
		`C:\Play\api`:     "c/Play/api",

		`\\wsl$\Ubuntu` + top + `\home\shop`:                "home/shop",
		`\\?\UNC\wsl.localhost\ubuntu` + top + `\home\shop`: "home/shop",
	} {
		assert.Equal(t, Key(filepath.Join(top, want)), wsl.locate(directory).project, directory)
	}
	for _, unreachable := range []string{`D:\shop`, `\\wsl$\Debian` + top + `\home\shop`} {
		assert.Equal(t, Key("shop"), wsl.locate(unreachable).project, unreachable)
	}
}

func TestWindowsHasOneSpellingOfAPath(t *testing.T) {
	for path, want := range map[string]string{
		`\\?\C:\Work\api`:       `C:\Work\api`,
		`c:/Work/api`:           `C:\Work\api`,
		`/mnt/c/Work/api`:       `C:\Work\api`,
		`\\?\UNC\server\shop`:   `\\server\shop`,
		`\\wsl$\Ubuntu\home\me`: `\\wsl.localhost\Ubuntu\home\me`,
		`/mnt/data/api`:         `/mnt/data/api`,
	} {
		assert.Equal(t, want, machine{isWindows: true}.spell(path), path)
	}
}

func TestFoldersOnAnotherMachineAreComparedByTheirPaths(t *testing.T) {
	var locator Locator
	for directory, want := range map[string]bool{
		`\\?\Q:\Work\api`: true, `q:\work\api\src`: true, `/mnt/q/Work/api`: true, `Q:\Work\api2`: false,
	} {
		assert.Equal(t, want, locator.InCheckout(directory, `Q:\Work\api`), directory)
	}
}

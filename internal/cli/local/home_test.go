package local

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newHome returns a private folder that does not exist yet.
func newHome(t *testing.T) Home { return Home(filepath.Join(t.TempDir(), "home")) }

func assertMode(t *testing.T, want fs.FileMode, path string) {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	if runtime.GOOS != "windows" {
		assert.Equal(t, want, info.Mode().Perm(), path)
	}
}

func TestEachVariableOverridesTheOneBefore(t *testing.T) {
	for _, name := range []string{"HOME", "USERPROFILE", "XDG_STATE_HOME", HomeVariable} {
		t.Setenv(name, "")
	}
	_, err := DefaultHome()
	require.ErrorContains(t, err, "set "+HomeVariable)

	t.Setenv("USERPROFILE", "user")
	for _, step := range []struct{ variable, value, want string }{
		{"HOME", "user", "user/.local/state/otelcol-codex"},
		{"XDG_STATE_HOME", "xdg", "xdg/otelcol-codex"},
		{HomeVariable, "own", "own"},
	} {
		t.Setenv(step.variable, step.value)
		home, err := DefaultHome()
		require.NoError(t, err)
		assert.Equal(t, Home(filepath.FromSlash(step.want)), home)
	}
}

func TestOnlyTheOwnerCanEnterTheState(t *testing.T) {
	home := newHome(t)
	require.NoError(t, home.Prepare())
	assertMode(t, 0o700, string(home))

	require.NoError(t, os.Chmod(home.state(), 0o755))
	require.NoError(t, home.Prepare())
	assertMode(t, 0o700, home.state())
}

package local

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAProjectIsANameOrAFolder(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	dir := filepath.Join(top, "work", "shop")
	require.NoError(t, os.MkdirAll(dir, 0o700))
	t.Chdir(dir)
	for text, want := range map[string]string{
		"": "", "blog": "blog", ".config": ".config", "acme/api": "acme/api", ".": dir, "./": dir, "..": filepath.Dir(dir), "../blog/": "blog", dir: dir,
	} {
		var project Project
		require.NoError(t, project.Set(text))
		assert.Equal(t, want, project.String(), text)
	}
}

package local

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAProjectIsANameOrTheEndOfAPath(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "work", "shop")
	require.NoError(t, os.MkdirAll(dir, 0o700))
	t.Chdir(dir)
	for text, want := range map[string]string{
		"": "", "blog": "blog", ".config": ".config", ".": "shop", "./": "shop", "..": "work", "../blog/": "blog", dir: "shop",
	} {
		var project Project
		require.NoError(t, project.Set(text))
		assert.Equal(t, want, project.String(), text)
	}
}

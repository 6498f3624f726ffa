package local

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPrepareCutsOnlyAHalfWrittenLine(t *testing.T) {
	long := strings.Repeat("x", 200<<10)
	for before, after := range map[string]string{"": "", "{}\n": "{}\n", "{}\n{\"cut": "{}\n", long: "", "{}\n" + long: "{}\n"} {
		home := Home(t.TempDir())
		require.NoError(t, home.Prepare())
		path := filepath.Join(home.Linked(), outputName)
		require.NoError(t, os.WriteFile(path, []byte(before), 0o600))
		require.NoError(t, home.Prepare())
		got, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, after, string(got))
	}
}

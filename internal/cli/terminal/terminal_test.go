package terminal

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		`C:\Users\zoë's 調査`: `C:\Users\zoë's 調査`,
		"\x1b[31mred":       `\x1b[31mred`,
		"a\r\nb\tc":         `a\r\nb\tc`,
		"\u009b2J\x7f":      `\u009b2J\x7f`,
		"\u202egnp.exe":     `\u202egnp.exe`,
		"\x9b":              "\ufffd",
	} {
		assert.Equal(t, want, Printable(text))
	}
}

func TestFilesAndBuffersAreNoTerminals(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	require.NoError(t, err)
	_, isTerminal := Width(file)
	assert.False(t, isTerminal)
	require.NoError(t, file.Close())
	_, isTerminal = Width(new(strings.Builder))
	assert.False(t, isTerminal)
}

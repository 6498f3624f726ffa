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

func TestEmojiStayWholeAndHideNothing(t *testing.T) {
	const scotland = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
	for _, whole := range []string{"👩🏽\u200d💻", "👨\u200d👩\u200d👧", "❤\ufe0f\u200d🔥", scotland, "می\u200cشود"} {
		assert.Equal(t, whole, Printable(whole))
	}
	assert.Equal(t, `r\u200dm 👩\u200d 🏴\U000e0072`, Printable("r\u200dm 👩\u200d 🏴\U000e0072"))
}

func TestOutputIsShownAsATerminalWouldLeaveIt(t *testing.T) {
	for written, want := range map[string]string{
		"\x1b[1;31mFAIL\x1b[0m\x1b(B\r\n":           "FAIL\r\n",
		"\x1b]8;;https://a\x1b\\link\x1b]8;;\x1b\\": "link",
		"a\n10%\r50%\r\x1b[Kdone\nb":                "a\ndone\nb",
		"\x1b[32mtmux\x1b[m\x0f":                    "tmux",
		"|\b/\b-\bok":                               "ok",
	} {
		assert.Equal(t, want, AsSeen(written))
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

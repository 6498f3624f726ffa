//go:build unix

package watch

import (
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/mattn/go-runewidth"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/term"
)

func TestTerminalIsRedrawnResizedAndRestored(t *testing.T) {
	for name, key := range map[string]string{"q": "q", "Ctrl-C": "\x03"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TERM", "xterm")
			t.Setenv("NO_COLOR", "1")
			window, tty, err := pty.Open()
			require.NoError(t, err)
			t.Cleanup(func() { _, _ = tty.Close(), window.Close() })
			require.NoError(t, pty.Setsize(window, &pty.Winsize{Cols: 100, Rows: 30}))
			before, err := term.GetState(int(tty.Fd()))
			require.NoError(t, err)
			var out output
			go func() { _, _ = io.Copy(&out, window) }()

			path, _ := halfRecorded(t)
			done := watching(t, path, tty, tty)
			out.await(t, `(?s)3 agents running.*shop · .*└─ /root/b`)

			require.NoError(t, pty.Setsize(window, &pty.Winsize{Cols: 40, Rows: 6}))
			out.await(t, `… 2 more lines`)
			_, err = io.WriteString(window, key)
			require.NoError(t, err)
			<-done
			out.await(t, `\?1049l$`)

			text := out.String()
			assert.True(t, strings.HasPrefix(text, enterScreen))
			lastFrame := strings.NewReplacer(cursorHome, "", eraseLine, "", leaveScreen, "").Replace(text[strings.LastIndex(text, cursorHome):])
			lines := strings.Split(lastFrame, "\r\n")
			assert.Len(t, lines, 6)
			for _, line := range lines {
				assert.LessOrEqual(t, (&runewidth.Condition{}).StringWidth(line), 40, line)
			}
			after, err := term.GetState(int(tty.Fd()))
			require.NoError(t, err)
			assert.Equal(t, before, after)
		})
	}
}

package watch

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/spawnlink/otelcol-codex/internal/cli/view"
)

// Escape codes. With wrapping off, a line drawn just as the window shrinks cannot push the others down.
const (
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l" // the alternate screen, no cursor, no wrapping
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
	cursorHome  = "\x1b[H"
	eraseLine   = "\x1b[2K"
	eraseBelow  = "\x1b[J"

	ctrlC = '\x03'
)

// screen draws on a terminal's alternate screen, and gives the user's own back when closed.
type screen struct {
	out     *os.File
	restore func() error
	size    view.Screen
	frame   string
}

// openScreen calls quit when the user asks to. Keys are read raw, so that typing leaves no marks.
func openScreen(stdin io.Reader, out *os.File, quit func()) (*screen, error) {
	s := &screen{out: out, restore: func() error { return nil }}
	if keys, ok := stdin.(*os.File); ok && term.IsTerminal(int(keys.Fd())) {
		before, err := term.MakeRaw(int(keys.Fd()))
		if err != nil {
			return nil, err
		}
		s.restore = func() error { return term.Restore(int(keys.Fd()), before) }
		go awaitQuit(bufio.NewReader(keys), quit)
	}
	if _, err := io.WriteString(out, enterScreen); err != nil {
		return nil, errors.Join(err, s.restore())
	}
	return s, nil
}

func awaitQuit(keys io.ByteReader, quit func()) {
	defer quit()
	for {
		if key, err := keys.ReadByte(); err != nil || key == 'q' || key == ctrlC {
			return
		}
	}
}

func (s *screen) show(at view.Moment) error {
	columns, lines, err := term.GetSize(int(s.out.Fd()))
	if err != nil {
		return err
	}
	size := view.Screen{Columns: cmp.Or(columns, 80), Lines: cmp.Or(lines, 24), Colour: os.Getenv("NO_COLOR") == ""}
	drawn := view.Live(at, size)
	frame := cursorHome + eraseLine + strings.Join(drawn, "\r\n"+eraseLine)
	// On a full line the cursor stands on the last character, which erasing would take.
	if len(drawn) < size.Lines {
		frame += "\r\n" + eraseBelow
	}
	if frame == s.frame && size == s.size {
		return nil
	}
	s.frame = frame
	s.size = size
	_, err = io.WriteString(s.out, frame)
	return err
}

func (s *screen) Close() error {
	_, err := io.WriteString(s.out, leaveScreen)
	return errors.Join(err, s.restore())
}

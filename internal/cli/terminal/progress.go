package terminal

import (
	"fmt"
	"io"
	"time"
)

const (
	// progressDelay keeps quick work from showing any progress.
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// Console shows warnings and, on a terminal, one line of progress below them.
type Console struct {
	out        io.Writer
	isTerminal bool
	nextDraw   time.Time
	drawn      bool
}

// NewConsole is for work that begins now.
func NewConsole(out io.Writer) *Console {
	c := &Console{out: out, nextDraw: time.Now().Add(progressDelay)}
	_, c.isTerminal = Width(out)
	return c
}

// Write puts whole lines in place of the progress.
func (c *Console) Write(lines []byte) (int, error) {
	c.Clear()
	return c.out.Write(lines)
}

// Warn takes a message that is already printable.
func (c *Console) Warn(message string) { fmt.Fprintln(c, "Warning:", message) }

// Clear takes the progress away.
func (c *Console) Clear() {
	if c.drawn {
		fmt.Fprint(c.out, eraseLine)
		c.drawn = false
	}
}

// Progress shows how many bytes are done.
func (c *Console) Progress(doing string, done, total int64) {
	now := time.Now()
	if !c.isTerminal || now.Before(c.nextDraw) {
		return
	}
	c.nextDraw = now.Add(progressInterval)
	c.drawn = true
	fmt.Fprintf(c.out, "%s%s: %d MB", eraseLine, doing, done/1e6)
	// A pipe has no size, and a file may have grown.
	if total > 0 && done <= total {
		fmt.Fprintf(c.out, " of %d MB (%d%%)", total/1e6, 100*done/total)
	}
}

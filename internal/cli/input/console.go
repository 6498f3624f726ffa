package input

import (
	"fmt"
	"io"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
)

const (
	// progressDelay keeps a small input from showing any progress.
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// console shows warnings and, on a terminal, one line of progress below them.
type console struct {
	out         io.Writer
	isTerminal  bool
	read, total int64
	nextDraw    time.Time
	drawn       bool
}

func newConsole(out io.Writer, sources []source) *console {
	c := &console{out: out, nextDraw: time.Now().Add(progressDelay)}
	_, c.isTerminal = terminal.Width(out)
	for _, s := range sources {
		c.total += s.size
	}
	return c
}

func (c *console) warn(message string) {
	c.clear()
	fmt.Fprintln(c.out, "Warning:", message)
}

func (c *console) clear() {
	if c.drawn {
		fmt.Fprint(c.out, eraseLine)
		c.drawn = false
	}
}

// watch counts what is read from the stream as progress.
func (c *console) watch(stream io.Reader) io.Reader {
	if !c.isTerminal {
		return stream
	}
	return io.TeeReader(stream, (*progress)(c))
}

// progress is the console as a counter of bytes.
type progress console

func (p *progress) Write(chunk []byte) (int, error) {
	p.read += int64(len(chunk))
	if now := time.Now(); now.After(p.nextDraw) {
		p.nextDraw, p.drawn = now.Add(progressInterval), true
		fmt.Fprintf(p.out, "%sReading: %d MB", eraseLine, p.read/1e6)
		// A pipe has no size, and a file may have grown.
		if p.read <= p.total {
			fmt.Fprintf(p.out, " of %d MB (%d%%)", p.total/1e6, 100*p.read/p.total)
		}
	}
	return len(chunk), nil
}

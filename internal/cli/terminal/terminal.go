// Package terminal tells what a writer can show, and keeps other people's text
// from being taken as commands by it.
package terminal

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Width returns the number of columns of the terminal behind w, if it is one
// that understands escape codes. The number is 0 when the terminal has no size.
func Width(w io.Writer) (columns int, isTerminal bool) {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	columns, _, err := term.GetSize(int(file.Fd()))
	return columns, err == nil && enableEscapes(file)
}

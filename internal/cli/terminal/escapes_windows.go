package terminal

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableEscapes asks the console to obey escape codes, which it otherwise prints.
func enableEscapes(file *os.File) bool {
	const wanted = windows.ENABLE_PROCESSED_OUTPUT | windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING
	var mode uint32
	console := windows.Handle(file.Fd())
	return windows.GetConsoleMode(console, &mode) == nil && windows.SetConsoleMode(console, mode|wanted) == nil
}

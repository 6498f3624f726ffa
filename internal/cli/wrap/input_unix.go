//go:build unix

package wrap

import (
	"os"

	"golang.org/x/sys/unix"
)

// isBeingWritten reports whether a reader of the file would wait for more.
func isBeingWritten(file *os.File) bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLIN}}, 0)
	return err == nil && ready == 0
}

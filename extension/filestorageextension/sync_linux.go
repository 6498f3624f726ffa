package filestorageextension

import (
	"os"
	"syscall"
)

// syncData leaves the file's times unsynced, which halves the cost.
func syncData(file *os.File) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { err = syscall.Fdatasync(int(fd)) }); closed != nil {
		return os.ErrClosed
	}
	return err
}

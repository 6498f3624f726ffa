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
	var syncErr error
	controlErr := raw.Control(func(fd uintptr) {
		syncErr = syscall.Fdatasync(int(fd))
	})
	if controlErr != nil {
		return os.ErrClosed // Control fails only for a file that is closed.
	}
	return syncErr
}

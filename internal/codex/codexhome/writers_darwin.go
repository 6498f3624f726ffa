package codexhome

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// stateOfLock asks who would be in the way of a lock, which on macOS also tells of those taken with flock.
func stateOfLock(path string, _ fs.FileInfo) lockState {
	file, err := Open(path)
	if err != nil {
		return lockUnknown
	}
	defer file.Close() //nolint:errcheck // only read
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	if err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock); err != nil {
		return lockUnknown
	}
	if lock.Type != unix.F_UNLCK {
		return lockHeld
	}
	return lockUnseen // a Codex in a container runs under another kernel
}

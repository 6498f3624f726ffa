package codexhome

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
)

var errSpecial = errors.New("it is a pipe or a device, and not a file")

// isSpecial reports what can keep a reader waiting for ever, or never end.
func isSpecial(mode fs.FileMode) bool {
	return mode&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDevice) != 0
}

// Open is os.Open for what is in a home. It refuses a pipe or a device, and never waits for one.
func Open(path string) (*os.File, error) {
	// To open a pipe, however briefly, would set off the program that feeds it.
	info, err := os.Stat(path)
	if err == nil && isSpecial(info.Mode()) {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errSpecial}
	}
	// The flag is for a file that has become a pipe since. It changes nothing for others.
	return openMovable(path, syscall.O_NONBLOCK)
}

// OpenNamed is os.Open for what the user has named, which may be a pipe or a file of Codex's.
// As with Open, Codex can archive or delete the file while it is read.
func OpenNamed(path string) (*os.File, error) { return openMovable(path, 0) }

// ReadFile is os.ReadFile by way of Open.
func ReadFile(path string) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	return io.ReadAll(file)
}
